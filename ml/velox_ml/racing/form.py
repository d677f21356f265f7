"""A runner's features from its own earlier starts, and from today's card."""

import pyarrow as pa

from velox_ml.racing.lines import before
from velox_ml.ratings.engine import query

_STARTS_READ = 14

# What is remembered of a past run `p`, with today's entry as `t`.
_REMEMBERED = {
    "merit": "p.merit",
    "unlucky": "p.margin - p.finish",
    "good_run": "(p.merit + abs(p.merit)) / 2",
    "close_up": "exp(-abs(p.lengths) / 2)",
    "fancied_flop": "p.public * (p.merit < 0)::int",
    "middle_move": "p.middle_move",
    "slow_pace_closer": "p.closing * p.tempo",
    "wide_merit": "p.merit * p.stall",
    "shape_luck": "p.early * p.pace_shape",
    "stall_shape_luck": "p.stall_shape_luck",
    "tempo_when_good": "p.tempo * (p.merit > 0.3)::int",
    "won": "p.won",
    "placed": "(coalesce(p.position, 9) <= 3)::int",
    "market": "p.market",
    "chance": "p.public",
    "speed": "p.speed",
    "figure": "p.speed_figure",
    "early": "p.early",
    "closing": "p.closing",
    "draw_help": "p.stall * p.stall_bias",
    "wide": "p.stall",
    "wide_and_forward": "p.stall * p.early",
    "stall_luck": "p.stall_luck",
    "early_luck": "p.early_luck",
    "pace_luck": "p.pace_luck",
    "tempo": "p.tempo",
    "forced_pace": "p.tempo * p.early",
    "forward_merit": "p.merit * p.early",
    "class_drop": "p.field_rating - t.field_rating",
    "purse_drop": "case when p.currency is not distinct from t.currency then p.log_purse - t.log_purse end",
    "company_drop": "p.market_company - t.market_company",
    "rating_drop": "p.official_rating - t.official_rating",
    "weight_drop": "p.weight_lb - t.weight_lb",
    "body_gain": "100 * (t.body_weight_lb / p.body_weight_lb - 1)",
    "jockey_upgrade": "t.market_jockey - p.market_jockey",
    "step_up": "t.log_distance - p.log_distance",
}
_MEMORIES = {"recent": "0.6 ** back", "usual": "0.88 ** back * exp(-days / 500)"}
_ALIKE = {
    "distance": "exp(-abs(t.log_distance - p.log_distance) / 0.08)",
    "track": "(t.track = p.track)::int",
    "surface": "(t.surface = p.surface)::int",
    "draw": "exp(-abs(t.stall - p.stall) / 0.5)",
    "season": "exp(2 * cos((t.day - p.day) * 2 * pi() / 365) - 2) * (t.day - p.day > 200)::int",
    "going": "(t.going = p.going)::int",
    "jockey": "(t.jockey = p.jockey)::int",
}


def _mean(value: str, weight: str) -> str:
    return f"sum({weight} * {value}) / sum({weight} + 0 * {value})"


_MEANS = [
    *(f"max({name}) filter (back = 1) as {name}_last" for name in _REMEMBERED),
    *(f"{_mean(name, memory)} as {name}_{memory}" for name in _REMEMBERED for memory in ("recent", "usual")),
    *(f"sum(usual * same_{name}) / sum(usual) as used_to_{name}" for name in _ALIKE),
    *(
        f"(sum(usual * same_{name} * {value}) - {value}_usual * sum(usual * same_{name} + 0 * {value}))"
        f" / (sum(usual * same_{name}) + 1) as {value}_at_{name}"
        for name in _ALIKE
        for value in ("merit", "market")
    ),
]

_FORM = f"""
    create table runs as
    select *, ln(nullif(purse, 0)) as log_purse, ln(distance_m) as log_distance,
        regexp_extract_all(gear, '[\\pL ]+') as worn,
        count(*) over career as starts, sum(won) over career as wins, avg(purse_index) over career as rating,
        min(day) over career as first_day,
        arg_max(official_rating, day) filter (won > 0) over career as winning_mark,
        row_number() over in_turn as start_no, lag(race_no) over in_turn as last_race
    from lines where horse_no in (select horse_no from lines where day >= {{first_day}})
    window career as {before("horse_no", 36500)}, in_turn as (partition by horse_no order by run_no);

    -- How the others from a horse's last race have run since.
    create table franked as
    select run_no, sum(merit_miss) over since / (count(merit_miss) over since + 3) as franked_merit,
        sum(market_miss) over since / (count(market_miss) over since + 3) as franked_market
    from (
        select run_no, day, merit_miss, market_miss,
            lag(race_no) over (partition by horse_no order by run_no) as last_race
        from lines
    ) where last_race in (select last_race from runs where day >= {{first_day}})
    window since as {before("last_race")};

    create table form as
    with entries as (
        select *, unnest(range(1, least(starts, {_STARTS_READ}) + 1)) as back from runs where day >= {{first_day}}
    ), past as (
        select t.run_no, back, t.day - p.day as days,
            {_MEMORIES["recent"]} as recent, {_MEMORIES["usual"]} as usual,
            {", ".join(f"{value} as {name}" for name, value in _REMEMBERED.items())},
            {", ".join(f"{value} as same_{name}" for name, value in _ALIKE.items())},
            (t.trainer <> p.trainer)::int as other_trainer, p.led, p.surprise, p.merit_miss, p.market_miss,
            (p.position is null)::int as failed,
            p.merit + p.merit_company - t.merit_company as level,
            case when back = 1 then len(list_filter(t.worn, lambda item: item not in p.worn)) end
                as gear_on,
            case when back = 1 then len(list_filter(p.worn, lambda item: item not in t.worn)) end
                as gear_off
        from entries t join runs p on p.horse_no = t.horse_no and p.start_no = t.starts + 1 - back
        where p.was_run
    )
    select run_no, {", ".join(_MEANS)},
        min(days) as days_off, max(days) filter (back = 2) - days_off as break_before,
        count(*) filter (days <= 60) as starts_in_60_days, count(*) filter (days <= 180) as starts_in_180_days,
        max(level) filter (back <= 3) as level_best_of_3, max(level) filter (days <= 365) as level_best,
        min(level) filter (back <= 3) as level_worst_of_3, stddev_samp(level) as level_spread,
        max(speed) filter (back <= 4) as speed_best, max(early) filter (back <= 4) as early_best,
        max(market) filter (back <= 6) as market_best,
        max(merit) filter (back = 2) as merit_second_last, max(market) filter (back = 2) as market_second_last,
        max(merit_miss) filter (back = 1) as improved_last, max(market_miss) filter (back = 1) as backed_last,
        sum(usual * surprise) / (sum(usual) + 2) as beats_market, {_mean("led", "usual")} as leads,
        max(failed) filter (back = 1) as failed_last, max(other_trainer) filter (back = 1) as new_trainer,
        {_mean("other_trainer", "usual")} as moved_stable, max(same_jockey) filter (back = 1) as same_jockey_last,
        max(same_track) filter (back = 1) as same_track_last, max(same_distance) as tried_distance,
        max(same_track) as tried_track, sum(won * same_track * same_distance) as course_and_distance_wins,
        max(gear_on) as gear_added, max(gear_off) as gear_removed
    from past group by run_no;

    select form.* exclude (run_no, days_off, break_before, gear_added, gear_removed),
        franked_merit, franked_market,
        merit_horse, merit_doubt, merit_jockey, merit_trainer,
        market_horse, market_doubt, market_jockey, market_trainer,
        (starts = 0)::int as debut, (starts = 1)::int as second_start, ln(1 + starts) as log_starts,
        (coalesce(wins, 0) + 0.4) / (starts + 5) as win_rate, ln(rating + 0.05) as velox_rating,
        coalesce(day - first_day, 0) / 365 as years_racing, season - born as age, (sex = 'female')::int as female,
        ln(days_off) as log_days_off, (days_off > 60)::int as first_up, (days_off < 12)::int as quick_return,
        coalesce(break_before > 60, false)::int as second_up,
        coalesce(gear_added, 0) as gear_added, coalesce(gear_removed, 0) as gear_removed,
        coalesce(len(worn), 0) as gear_worn, coalesce(len(regexp_extract_all(gear, '1')), 0) as gear_first_time,
        coalesce(regexp_matches(gear, '\\b[bv][12]'), false)::int as new_blinkers,
        weight_lb, body_weight_lb, official_rating, official_rating - winning_mark as above_winning_mark,
        (official_rating - field_rating) - (weight_lb - field_weight_lb) as well_in,
        abs(body_gain_last) as body_swing, body_gain_last * first_up as body_gain_first_up,
        abs(step_up_last) as trip_change, step_up_last * closing_recent as stays_on,
        (class_drop_last > 8)::int as down_in_class, (class_drop_last < -8)::int as up_in_class,
        stall, stall * stall as stall_extreme, stall * stall_bias as draw_edge,
        stall * stall_bias_lately as draw_edge_lately, stall * stall_unpriced as draw_unpriced,
        early_recent * early_bias as style_edge, early_recent * early_bias_lately as style_edge_lately,
        early_recent * stall as style_by_stall,
        early_recent * (sum(greatest(early_recent, 0) ** 2) over race - greatest(early_recent, 0) ** 2 - 0.1 * field)
            as pace_pressure,
        early_recent - max(early_recent) over race as off_the_lead,
        merit_recent / (1 + starts) as unexposed_merit, market_recent / (1 + starts) as unexposed_market,
        merit_last * first_up as stale_merit, market_last * first_up as stale_market,
        (coalesce(wins, 0) = 0)::int * ln(1 + starts) as long_maiden,
        debut * market_trainer as debut_trainer, debut * market_jockey as debut_jockey,
        debut * (weight_lb - field_weight_lb) as debut_weight,
        (draw = 1)::int as rail_draw, stall * stall * stall_bias as draw_curve,
        stall * stall * early_recent as style_by_extreme,
        coalesce(sum(greatest(early_recent, 0)) over inside, 0) as speed_inside,
        coalesce(sum(greatest(early_recent, 0)) over beside, 0) as speed_beside,
        early_recent * (speed_inside - 0.15 * draw) as must_cross,
        early_recent * stall * stall_bias as style_by_draw_edge,
        early_recent * early_recent as style_extreme, (weight_lb - field_weight_lb) ** 2 as weight_extreme,
        (weight_lb - field_weight_lb) * (log_distance - 7.2) as weight_by_trip,
        closing_recent * (log_distance - 7.2) as closing_by_trip,
        field, log_distance, field_rating
    from runs left join form using (run_no) left join franked using (run_no) where day >= {{first_day}}
    window race as (partition by race_no),
        inside as (partition by race_no order by draw range between 99 preceding and 1 preceding),
        beside as (partition by race_no order by draw range between 2 preceding and 2 following exclude group)
    order by run_no"""


def horse_form(lines: pa.Table, first_day: int) -> pa.Table:
    """A row for each runner from `first_day` on, in order."""
    return query(_FORM.replace("{first_day}", str(int(first_day))), lines=lines)
