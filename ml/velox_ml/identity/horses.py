"""From results, and a provider's answers, to one record for each horse."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from velox_ml.identity.evidence import Sighting
from velox_ml.identity.matches import Decision, descriptions, match_table
from velox_ml.identity.merging import merge_sightings
from velox_ml.identity.sightings import assign_starts, find_sightings
from velox_ml.ratings.answers import NO_ANSWERS
from velox_ml.ratings.engine import query
from velox_ml.ratings.seasons import SOUTHERN, sql_codes

# A value that this many sightings share is a stand-in for "unknown", and pairing them all would never end.
_LARGEST_BLOCK = 100

_BLOCKS = ("source, source_id", "name_key", "dam_key, born", "dam_key, sire_key")
_PAIRS = " union ".join(
    f"""select a.sighting_no as low, b.sighting_no as high
        from (select {block} from sightings group by all having count(*) between 2 and {_LARGEST_BLOCK})
        join sightings a using ({block}) join sightings b using ({block})
        where a.sighting_no < b.sighting_no and coalesce(abs(a.born - b.born) <= 1, true)"""
    for block in _BLOCKS
)

# An id comes from a horse's earliest sightings, so that it holds as results are added.
_HORSES = f"""
    with alone as (
        select horse_no from sightings group by all having count(*) = 1
    ),
    gathered as (
        select horse_no, source, source_id, name_key, dam_key, country, key, horse, horse_suffix, sex,
            born as birth_year, born as first_born, foaled, sire, dam
        from sightings semi join alone using (horse_no)
        union all
        select horse_no,
            arg_min(source, sighting_no), arg_min(source_id, sighting_no),
            arg_min_null(name_key, sighting_no), arg_min_null(dam_key, sighting_no),
            arg_min(country, sighting_no), arg_min(key, sighting_no),
            arg_max(horse, (starts, sighting_no)), arg_min(horse_suffix, sighting_no),
            arg_max(sex, (starts, -sighting_no)), arg_max(born, (born_exact, starts, -sighting_no)),
            arg_min_null(born, sighting_no), arg_min(foaled, sighting_no),
            arg_min(sire, sighting_no), arg_min(dam, sighting_no)
        from sightings anti join alone using (horse_no)
        group by horse_no
    ),
    named as (
        select *, coalesce(source_id, concat_ws('-', lower(name_key), first_born, left(md5(dam_key), 4)))
            as wanted_id
        from gathered
    )
    select horse_no,
        case when wanted_id <> '' and horse_no = first_holder then wanted_id
            else concat_ws('-', nullif(wanted_id, ''), lower(country), left(key, 8)) end as horse_id,
        horse, horse_suffix, sex, birth_year, foaled, sire, dam,
        coalesce(month(foaled) >= 7, coalesce(horse_suffix, country) in {sql_codes(SOUTHERN)}) as southern
    from named
    join (select wanted_id, min(horse_no) as first_holder from named group by all) using (wanted_id)"""


@dataclass(frozen=True)
class Identified:
    """`horse_no` joins these tables within one run; `horse_id` is what lasts."""

    horses: pa.Table
    sightings: pa.Table
    starts: pa.Table
    matches: pa.Table

    def sightings_by_horse(self) -> pa.Table:
        """What it takes to find a horse by any of its names, and its rows in the results."""
        return query(
            """select key, horse_no, horse_id, name_key, source, source_id, country, s.horse, s.horse_suffix,
                   s.sex, born, s.sire, s.dam, first_start, last_start
               from sightings s join horses using (horse_no)""",
            sightings=self.sightings,
            horses=self.horses,
        )


def identify_horses(
    results: pa.Table, answers: pa.Table = NO_ANSWERS, decisions: Sequence[Decision] = ()
) -> Identified:
    """Settle which horse made each start. `results` holds flat starts, as the results record has them."""
    sightings = find_sightings(results, answers)
    pairs = query(f"{_PAIRS} order by all", sightings=sightings)
    low, high = pairs["low"].to_numpy(), pairs["high"].to_numpy()

    decided = pa.array([key for d in decisions for key in (d.left, d.right)], pa.string())
    wanted = np.array(pc.is_in(sightings["key"], decided))
    wanted[low] = wanted[high] = True
    compared = dict(zip(np.flatnonzero(wanted).tolist(), descriptions(Sighting, sightings.filter(wanted)), strict=True))
    merged, matches = merge_sightings(compared, zip(low.tolist(), high.tolist(), strict=True), decisions)

    horse_no = np.arange(len(sightings), dtype=np.int32)
    horse_no[list(merged)] = list(merged.values())
    sightings = sightings.append_column("horse_no", pa.array(horse_no))
    return Identified(
        horses=query(_HORSES, sightings=sightings),
        sightings=sightings,
        starts=assign_starts(results, sightings),
        matches=match_table(matches),
    )
