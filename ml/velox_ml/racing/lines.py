"""Form lines: what each run was worth, from nothing later than its own day.

Later races may read all of a line. The race itself may read only `stall` and the track's biases,
whose windows end the day before.
"""

import pyarrow as pa

from velox_ml.ratings.engine import query
from velox_ml.ratings.purses import RACES_SQL, spread_sql
from velox_ml.ratings.rules import RatingRules

_TRIP = "track, distance_m"


def through(keys: str, days: int = 1500) -> str:
    """A window that ends with the row's own day."""
    return f"(partition by {keys} order by day range between {days} preceding and current row)"


def before(keys: str, days: int = 1500) -> str:
    """A window that ends the day before the row's."""
    return f"(partition by {keys} order by day range between {days} preceding and 1 preceding)"


def _shrunk(value: str, window: str, prior_races: float) -> str:
    return f"coalesce(sum({value}) over {window} / (count({value}) over {window} + {prior_races}), 0)"


# Margins are squashed, since a beaten horse is eased, and scaled to a race of 1400 m, at six lengths a second.
_RUNS = r"""
    create table runs as
    with timed as (
        select run_no, race_no, position, field, draw, public, beaten_lengths, distance_m,
            case when distance_m / time_s between 10 and 22 and position is not null then time_s end as time_s,
            regexp_extract_all(running_positions, '\d{1,2}')::int[] as calls
        from runners
    ), measured as (
        select *,
            case when position is null then null when position = 1 then 0 else
                coalesce(6 * (time_s - min(time_s) over race), beaten_lengths) end as lengths,
            -ln(1 + abs(lengths) * sqrt(1400 / coalesce(distance_m, 1400)) / 4) as squashed,
            ln((greatest(field, position) - position + 1) / position) as place_score,
            case when draw is not null then rank() over (partition by race_no order by draw nulls last) end as gate,
            case when len(calls) > 1 then least(calls[1] / field, 1) end as first_call,
            case when len(calls) > 1 then least(calls[-2] / field, 1) end as last_call
        from timed window race as (partition by race_no)
    )
    select run_no, race_no, time_s, lengths, position,
        (place_score - avg(place_score) over race) / 1.3 as finish,
        case when count(lengths) over race > field / 2 then (squashed - avg(squashed) over race) / 0.42 end as margin,
        coalesce(0.4 * finish + 0.6 * margin, finish) as merit,
        ln(public) - avg(ln(public)) over race as market,
        (gate - avg(gate) over race) / 6 as stall,
        2 * (avg(first_call) over race - first_call) as early,
        case when len(calls) > 1 then (calls[1] = 1)::int end as led,
        2 * (last_call - position / field) as closing, 2 * (first_call - last_call) as middle_move
    from measured window race as (partition by race_no);

    create table races as
    select * from (
        select race_no, min(day) as day, min(country) as country, min(track) as track, min(surface) as surface,
            min(distance_m) as distance_m, min(rail) as rail, min(going) as going, min(race_class) as race_class,
            avg(official_rating) as field_rating, avg(weight_lb) as field_weight_lb
        from runners group by race_no
    ) join (
        select race_no, 100 * ln(avg(time_s) filter (position <= 4)) as clock,
            sum(stall * merit) as stall_merit, sum(stall * stall) filter (merit is not null) as stall_spread,
            sum(stall * market) as stall_market,
            sum(early * market) as early_market,
            sum(early * merit) as early_merit, sum(early * early) filter (merit is not null) as early_spread,
            sum(market * merit) as market_merit, sum(market * market) filter (merit is not null) as market_spread
        from runs group by race_no
    ) using (race_no);"""

# In per cent of the race's time. The par is taken twice, the second time clear of the classes and goings
# that happened to be run over the trip. What a day's races still have in common is its track variant.
_TIMES = f"""
    create table times as
    with rough as (select *, clock - avg(clock) over {through(_TRIP)} as off_par from races),
    classed as (select *, {_shrunk("off_par", through("country, race_class"), 5)} as by_class from rough),
    gone as (
        select *, {_shrunk("off_par - by_class", through("country, surface, going"), 5)} as by_going,
            clock - by_class - by_going as cleared
        from classed
    ), parred as (select *, cleared - avg(cleared) over {through(_TRIP, 730)} as off_clear_par from gone),
    railed as (
        select *, off_clear_par - {_shrunk("off_clear_par", through(f"{_TRIP}, rail"), 10)} as unexplained
        from parred
    )
    select race_no, clock,
        {_shrunk("unexplained", "(partition by track, day)", 1)} - unexplained as tempo,
        tempo - by_class as race_speed
    from railed;"""


def _slope(of: str, window: str, prior: float, toward: str = "0") -> str:
    """The regression of merit on `of` within races, shrunk toward a wider one."""
    return (
        f"(coalesce(sum({of}_merit) over {window}, 0) + {prior} * {toward})"
        f" / (coalesce(sum({of}_spread) over {window}, 0) + {prior})"
    )


def _bias(of: str) -> str:
    """A track's bias, then its trip's and its rail's as known beforehand; then the day's, and the race's own."""
    return f"""
    create table {of}_biases as
    with by_track as (select *, {_slope(of, before("track"), 200)} as of_track from races),
    by_trip as (
        select *, {_slope(of, before(_TRIP), 200, "of_track")} as of_trip,
            {_slope(of, before("track, rail"), 600, "of_track")} - of_track as of_rail,
            {_slope(of, before("track", 30), 400, "of_track")} - of_track as {of}_bias_lately
        from by_track
    ), known as (
        select *, {_slope(of, before(f"{_TRIP}, rail"), 600, "(of_trip + of_rail)")} as {of}_bias from by_trip
    )
    select race_no, {of}_bias, {of}_bias_lately,
        sum({of}_merit - {of}_bias * {of}_spread) over meeting / (sum({of}_spread) over meeting + 30) as {of}_day,
        ({of}_merit - {of}_bias * {of}_spread) / ({of}_spread + 4) as {of}_race
    from known window meeting as (partition by track, day);"""


_LINES = f"""
    {_RUNS} {_TIMES} {_bias("stall")} {_bias("early")}
    create table markets as
    with sloped as (select *, {_slope("market", before("country"), 100, "0.5")} as market_slope from races)
    select race_no, field_rating, field_weight_lb, market_slope,
        (early_merit - market_slope * early_market) / (early_spread + 4) as pace_shape,
        (stall_merit - market_slope * stall_market) / (stall_spread + 4) as stall_shape,
        {_shrunk("stall_merit - market_slope * stall_market", before(_TRIP), 150)} / 4 as stall_unpriced
    from sloped;

    select run_no, finish, margin, merit, market, stall, early, led, closing, middle_move, lengths,
        merit - market_slope * market as surprise,
        pace_shape, stall * stall_shape as stall_shape_luck, race_speed, tempo, field_rating, field_weight_lb,
        case when time_s is not null then race_speed + greatest(clock - 100 * ln(time_s), -2.5) end as speed,
        stall_bias, stall_bias_lately, stall_unpriced, early_bias, early_bias_lately,
        stall * stall_day as stall_luck, early * early_day as early_luck, early * early_race as pace_luck
    from runs join times using (race_no) join stall_biases using (race_no) join early_biases using (race_no)
    join markets using (race_no) order by run_no"""

# Velox's rating divides by a whole season's cohort, which is not known until the season ends.
# Here the cohort's last 365 days stand in for it, and a thin cohort leans on its country.
_INDICES = f"""
    create view starts as select run_no, race_no as race_id, date, day, country, season, sex, born, position,
        purse, currency, field_size from runners where was_run;
    create table races as {RACES_SQL};
    create table norms as select distinct country, season, null::text as currency, 1 as usual_field from races;
    create table paid as
    select run_no, day, money, hash(country, currency) as nation, hash(country, currency, sex, born) as cohort
    from ({{spread}});
    with days as (select nation, cohort, day, sum(money) as money, count(money) as starts from paid group by all),
    usual as (
        select cohort, day, sum(money) over everyone / sum(starts) over everyone as of_nation,
            (sum(money) over alike + 100 * of_nation) / (sum(starts) over alike + 100) as per_start
        from days window everyone as {through("nation", 365)}, alike as {through("cohort", 365)}
    )
    select run_no, case when per_start > 0 then money / per_start end as purse_index
    from runners left join paid using (run_no, day) left join usual using (cohort, day) order by run_no"""


def form_lines(runners: pa.Table) -> pa.Table:
    """The runners, each with its line. Merit, market and pace are relative to the field, and higher is better."""
    indices = _INDICES.format(spread=spread_sql(RatingRules.purse_exponent))
    lines = runners
    for sql in (_LINES, indices):
        lines = beside(lines, query(sql, runners=runners).drop_columns("run_no"))
    return lines


def beside(left: pa.Table, right: pa.Table) -> pa.Table:
    """Two tables of the same rows, as one."""
    return pa.table([*left.columns, *right.columns], names=[*left.column_names, *right.column_names])
