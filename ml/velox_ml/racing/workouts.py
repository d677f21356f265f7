"""A runner's features from its timed workouts of the 60 days before."""

import pyarrow as pa

from velox_ml.racing.lines import through
from velox_ml.ratings.engine import query

WORKOUTS = pa.schema(
    {
        "date": pa.date32(),
        **dict.fromkeys(["horse", "source_id", "course", "surface", "going"], pa.string()),
        **dict.fromkeys(["distance_m", "time_s"], pa.float64()),
    }
)
WORKOUT_DAYS = 60

# A time means something only beside others over that distance, at that track, on that surface and going.
# An id and a name may each be another horse's, so where both sides give both, both must agree.
_FEATURES = rf"""
    create macro named(horse) as regexp_replace(strip_accents(lower(horse)), '[^\pL\pN]', '', 'g');
    create table entries as
    select run_no, day, source_id, named(horse) as name from runners where day >= {{first_day}};
    create table works as
    select source_id, named(horse) as name, day, distance_m,
        case when count(time_s) over alike >= 3 then 100 * (1 - time_s / avg(time_s) over alike) end as quickness
    from (select *, date - date '1970-01-01' as day from workouts)
    window alike as {through("lower(course), lower(surface), lower(going), round(distance_m)", 365)};

    with matched as (
        select run_no, e.day - w.day as days, distance_m, quickness from entries e join works w using (source_id)
        where e.day - w.day between 1 and {WORKOUT_DAYS} and coalesce(e.name = w.name, true)
        union all
        select run_no, e.day - w.day, distance_m, quickness from entries e join works w using (name)
        where e.day - w.day between 1 and {WORKOUT_DAYS} and (e.source_id is null or w.source_id is null)
    )
    select count(days) as works, coalesce(sum(distance_m), 0) / 1000 as works_km, ln(min(days)) as work_log_days,
        arg_min(quickness, (days, -quickness)) as work_last, avg(quickness) as work_usual, max(quickness) as work_best
    from entries left join matched using (run_no) group by run_no order by run_no"""


def workout_form(runners: pa.Table, workouts: pa.Table, first_day: int) -> pa.Table:
    """A row for each runner from `first_day` on, in order."""
    return query(_FEATURES.replace("{first_day}", str(int(first_day))), runners=runners, workouts=workouts)
