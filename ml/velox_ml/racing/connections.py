"""A runner's features from the records of its jockey, trainer, sire and stall, up to the day before."""

from dataclasses import dataclass

import pyarrow as pa

from velox_ml.racing.lines import before
from velox_ml.ratings.engine import query


@dataclass(frozen=True)
class Record:
    keys: str
    days: int
    prior_runs: int
    """As many ordinary runs as this are added to the record, so that a short one says little."""


_RECORDS = {
    "jockey": Record("jockey", 730, 100),
    "jockey_lately": Record("jockey", 30, 40),
    "jockey_here": Record("jockey, track", 730, 100),
    "trainer": Record("trainer", 730, 100),
    "trainer_lately": Record("trainer", 30, 40),
    "trainer_here": Record("trainer, track", 730, 100),
    "trainer_like_this": Record("trainer, readiness", 1460, 30),
    "partnership": Record("trainer, jockey", 730, 40),
    "stall": Record("track, distance_m, draw", 2200, 200),
    "jockey_from_stall": Record("jockey, side", 1460, 200),
    "sire": Record("sire", 1460, 50),
}
_MEASURES = {
    "wins": "won - 1 / field",
    "support": "market",
    "beats_market": "surprise",
    "beats_form": "merit_miss",
    "forward": "early",
    "backed": "market_miss",
}


def _record(name: str, record: Record, first_day: int) -> str:
    totals = ", ".join(f"sum({value}) as {measure}" for measure, value in _MEASURES.items())
    rates = ", ".join(
        f"coalesce(sum({measure}) over earlier / (sum(runs) over earlier + {record.prior_runs}), 0) as {name}_{measure}"
        for measure in _MEASURES
    )
    return f"""left join (
        select {record.keys}, day, ln(1 + coalesce(sum(runs) over earlier, 0)) as {name}_runs, {rates}
        from (
            select {record.keys}, day, count(*) as runs, {totals}
            from runs semi join entries using ({record.keys})
            where was_run or day >= {first_day} group by all
        ) window earlier as {before(record.keys, record.days)}
    ) using ({record.keys}, day)"""


def connections_form(lines: pa.Table, first_day: int) -> pa.Table:
    """A row for each runner from `first_day` on, in order."""
    return query(
        f"""create table runs as
            with rested as (
                select run_no, day, was_run, jockey, trainer, sire, track, distance_m, draw, sign(stall) as side,
                    early, won, field, market, surprise, merit_miss, market_miss,
                    day - lag(day) over (partition by horse_no order by run_no) as days_off
                from lines
            )
            select *, case when days_off is null then 0 when days_off > 60 then 1 else 2 end as readiness from rested;
            create view entries as from runs where day >= {int(first_day)};
            select {", ".join(f"{name}_{measure}" for name in _RECORDS for measure in ("runs", *_MEASURES))}
            from entries {" ".join(_record(name, record, int(first_day)) for name, record in _RECORDS.items())}
            order by run_no""",
        lines=lines,
    )
