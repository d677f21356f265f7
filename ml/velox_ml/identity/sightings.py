"""Sightings: the distinct ways in which sources describe a runner in a country.

Identity is settled between sightings, of which there are far fewer than starts.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from velox_ml.identity.names import name_key, split_suffix
from velox_ml.ratings.engine import query
from velox_ml.ratings.seasons import BIRTH_YEAR_EXACT_SQL, BIRTH_YEAR_SQL, SEASON_SQL

PROVIDER = "provider"

# A bare name may have passed to another horse, so it is taken one season at a time.
_DESCRIBED = f"""
    select *, hash(source, source_id, country, horse, horse_suffix, sex, born, sire, dam, era) as description
    from (
        select *, case when source_id is null and born is null and dam is null then season end as era
        from (select *, {SEASON_SQL} as season, {BIRTH_YEAR_SQL} as born from results)
    )"""

_SIGHTINGS = f"""
    with raced as (
        select source, source_id, country, horse, horse_suffix, sex, born, sire, dam, era, description,
            bool_or({BIRTH_YEAR_EXACT_SQL}) as born_exact, min(foaled) as foaled,
            min(date) as first_start, max(date) as last_start, count(*)::int as starts,
            bit_or(1::ubigint << ((year(date) * 12 + month(date)) % 64)::ubigint) as months
        from ({_DESCRIBED})
        group by source, source_id, country, horse, horse_suffix, sex, born, sire, dam, era, description
    ),
    answered as (
        select '{PROVIDER}' as source, country, horse, sex, birth_year as born, sire, dam,
            true as born_exact, last_start as first_start, last_start, starts, 0::ubigint as months,
            foal_key as answer
        from answers
    )
    select *, left(md5(coalesce(answer, concat(source, '|', source_id, '|', country, '|', horse, '|',
        horse_suffix, '|', sex, '|', born, '|', sire, '|', dam, '|', era))), 20) as key
    from (from raced union all by name from answered)"""


def find_sightings(results: pa.Table, answers: pa.Table) -> pa.Table:
    """A row per sighting, numbered by `sighting_no` from the earliest, with keys for its names."""
    sightings = query(f"{_SIGHTINGS} order by answer is not null, first_start, key", results=results, answers=answers)
    return with_name_keys(sightings).append_column("sighting_no", pa.array(np.arange(len(sightings))))


def assign_starts(results: pa.Table, sightings: pa.Table) -> pa.Table:
    """The results with each runner's description replaced by the `horse_no` of its sighting."""
    return query(
        f"""select horse_no, hash(date, r.country, race_key) as race_id, date, r.country, season,
                course, race, race_class, position, purse, currency, field_size, distance_m, official_rating
            from ({_DESCRIBED}) r join sightings using (description)""",
        results=results,
        sightings=sightings.select(["description", "horse_no"]),
    )


def with_horse_numbers(results: pa.Table, sightings: pa.Table) -> pa.Table:
    """The results whole, with each runner's `horse_no`, `season` and year `born`."""
    return query(
        f"select r.* exclude (description, era), horse_no from ({_DESCRIBED}) r join sightings using (description)",
        results=results,
        sightings=sightings.select(["description", "horse_no"]),
    )


def with_name_keys(table: pa.Table) -> pa.Table:
    """Add `name_key`, `sire_key`, `dam_key` and `dam_suffix` to a table of horses."""
    for column, source, convert in (
        ("name_key", "horse", name_key),
        ("sire_key", "sire", name_key),
        ("dam_key", "dam", name_key),
        ("dam_suffix", "dam", lambda name: split_suffix(name)[1]),
    ):
        table = table.append_column(column, _convert_distinct(table[source], convert))
    return table


def _convert_distinct(names: pa.ChunkedArray, convert: Callable[[str], str | None]) -> pa.Array:
    coded = pc.dictionary_encode(names.cast(pa.string()).combine_chunks())
    return pa.array(map(convert, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)
