"""Results and cards as one table of runners, in an order that says nothing of how they finished."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from velox_ml.identity.horses import identify_horses
from velox_ml.identity.matches import Decision
from velox_ml.identity.sightings import with_horse_numbers
from velox_ml.ratings.engine import query

_TEXT = (
    "country course race race_key horse horse_suffix source_id source sex sire dam outcome currency race_class "
    "surface rail going number jockey trainer gear running_positions"
)
_MEASURES = "purse distance_m weight_lb body_weight_lb official_rating time_s beaten_lengths speed_figure odds"
RESULTS = pa.schema(
    {
        **dict.fromkeys(["date", "foaled"], pa.date32()),
        **dict.fromkeys(_TEXT.split(), pa.string()),
        **dict.fromkeys(["birth_year", "age", "position", "field_size", "draw"], pa.int32()),
        **dict.fromkeys(_MEASURES.split(), pa.float64()),
        "is_flat": pa.bool_(),
    }
)
"""The columns of the results record that pricing reads. A card has them too, with no `outcome`."""

# Stored models know jockeys and trainers by these keys, so they come from a hash that never changes.
# A bracket after a name holds an apprentice's claim.
_PEOPLE = r"""
    select name, (md5_number_lower(nullif(
        regexp_replace(strip_accents(lower(name)), '\(.*\)|[^\pL\pN]', '', 'g'), '')) >> 1)::bigint as key
    from (select jockey as name from starts union select trainer from starts union select sire from starts)"""

# A card must not lose its course's form by naming no surface, or one where the results name none.
_USUAL_SURFACES = """
    select venue, first(surface order by races desc, surface) as usual
    from (select venue, surface, count(*) as races from races where was_run group by all) group by venue"""

_RUNNERS = rf"""
    create macro plain(text) as coalesce(regexp_replace(lower(text), '[^\pL\pN+]', '', 'g'), '');
    create table people as {_PEOPLE};
    create table runs as
    select *, 1 / odds / count(*) over (partition by date, country, race_key, odds, entry) as backing
    from (
        select *, coalesce(nullif(regexp_extract(number, '^0*(\d+) ?[A-Za-z]?$', 1), ''), 'horse ' || horse_no) as entry
        from starts
    );
    create table races as
    select (row_number() over (order by date, country, race_key) - 1)::int as race_no, date, country, race_key,
        count(*)::int as field, bool_or(outcome is not null) as was_run, bool_and(coalesce(odds >= 1, false)) as priced,
        sum(backing order by backing) as book, max(distance_m) as distance_m, max(purse) as purse,
        plain(max(surface)) as surface, plain(max(going)) as going, plain(max(rail)) as rail,
        plain(max(race_class)) as race_class, country || plain(max(course)) as venue,
        count(*) filter (position = 1) as winners, count(gear) > 0 as geared
    from runs group by date, country, race_key;
    update races set surface = usual from ({_USUAL_SURFACES}) courses
    where not was_run and races.venue = courses.venue and '' in (surface, usual);

    select (row_number() over (order by race_no, horse_no, number, horse) - 1)::int as run_no, race_no, horse_no,
        date, date - date '1970-01-01' as day, country, course, race, number, horse, source_id, season,
        venue || races.surface as track,
        races.distance_m, races.surface, races.going, races.rail, races.race_class, races.purse, currency,
        field, field_size, was_run, sex, born, draw, weight_lb, body_weight_lb, official_rating,
        case when geared then lower(coalesce(gear, '')) end as gear,
        starts.jockey as jockey_name, starts.trainer as trainer_name,
        jockeys.key as jockey, trainers.key as trainer, sires.key as sire,
        odds, case when priced then backing / book end as public,
        position, case when position = 1 then 1 / winners else 0 end::double as won,
        running_positions, time_s, beaten_lengths, speed_figure
    from runs starts join races using (date, country, race_key)
    left join people jockeys on jockeys.name = starts.jockey
    left join people trainers on trainers.name = starts.trainer
    left join people sires on sires.name = starts.sire
    order by run_no"""


def as_results(table: pa.Table) -> pa.Table:
    """A table with exactly the columns of RESULTS. Those that it lacks are empty."""
    given = set(table.column_names)
    columns = [table[each.name] if each.name in given else pa.nulls(len(table), each.type) for each in RESULTS]
    return pa.table(columns, names=RESULTS.names).cast(RESULTS)


def list_runners(results: pa.Table, decisions: Sequence[Decision] = ()) -> pa.Table:
    """A row per flat starter, numbered by `run_no` and grouped by `race_no`, both in order of date.

    `public` is the win pool's probability, known only where every starter of the race has odds. Coupled runners,
    such as 1 and 1A at the same odds, share their entry's.
    `won` is a runner's share of the win.
    """
    results = as_results(results)
    starting = pc.not_equal(results["outcome"], "non_starter").fill_null(True)
    starts = results.filter(pc.and_(starting, results["is_flat"].fill_null(True)))
    sightings = identify_horses(starts, decisions=decisions).sightings
    return query(_RUNNERS, starts=with_horse_numbers(starts, sightings))
