"""A backtest of any span of the record. It stores nothing."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from velox_assets.errors import VeloxError
from velox_assets.progress import progress, say
from velox_assets.storage.home import Home
from velox_assets.storage.race_history import Span, held_in, history_before, read_runners, read_workouts
from velox_ml.racing.backtest import walk_forward
from velox_ml.racing.features import day_number, describe
from velox_ml.racing.fields import Fields
from velox_ml.racing.models import FEWEST_RACES

PREDICTION_COLUMNS = ("date", "course", "race", "number", "model", "probability", "horse", "country")


@dataclass(frozen=True)
class Backtest:
    runners: pa.Table
    fields: Fields
    chances: dict[str, np.ndarray]

    def predictions(self) -> Iterator[tuple[Any, ...]]:
        date, course, race, number, horse, source_id, country = (
            self.runners[name].to_pylist()
            for name in ("date", "course", "race", "number", "horse", "source_id", "country")
        )
        for model, chances in self.chances.items():
            for at in np.flatnonzero(~np.isnan(chances)):
                where = (date[at], course[at], race[at], number[at])
                yield (*where, model, float(chances[at]), horse[at] or source_id[at], country[at])


def run_backtest(home: Home, tested: Span, names: Sequence[str]) -> Backtest:
    rules, held = home.settings.racing, held_in(home.db, tested)
    if held.starts > rules.history_starts:
        raise VeloxError(
            f"Those days hold {held.starts:,} starts, and a backtest takes {rules.history_starts:,}. "
            "Give a shorter span or --country, or raise racing.history_starts in velox.toml."
        )
    earlier = history_before(home.db, tested.first, rules.history_starts, tested.countries)
    span = replace(earlier, end=tested.end)
    runners = read_runners(home.db, span) if held.races else None
    if runners is None or not len(runners) or runners["date"][-1].as_py() < tested.first:
        last = held_in(home.db, Span(dt.date.min, dt.date.max, tested.countries)).last
        cure = f"The latest result is from {last}." if last else "Import some with `velox import results`."
        raise VeloxError(f"Velox holds no flat race of those days. {cure}")
    if (known := held_in(home.db, earlier).races) < FEWEST_RACES:
        say(f"{known} races come before {tested.first}. Until {FEWEST_RACES} do, chances are the public's or equal.")
    workouts = read_workouts(home.db, span)
    fields = describe(runners, workouts, since=tested.first, races_before=rules.training_races, models=names)
    fields, chances = walk_forward(
        fields, day_number(tested.first), names, rules, lambda fits: progress(fits, "Walking forward", unit="fit")
    )
    return Backtest(runners.take(fields.run_no), fields, chances)
