"""The one definition of what is known about a runner before its race day, for training and for a card alike."""

import datetime as dt
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from velox_ml.racing.ability import track_ability
from velox_ml.racing.connections import connections_form
from velox_ml.racing.elo import elo_ratings
from velox_ml.racing.fields import Fields, column
from velox_ml.racing.form import horse_form
from velox_ml.racing.lines import beside, form_lines
from velox_ml.racing.rules import ELO_MODELS
from velox_ml.racing.workouts import WORKOUTS, workout_form
from velox_ml.ratings.engine import query

# Sums come out in the last bit by the order in which threads finish, and a tree could split on that.
_GRAIN = 2.0**-14

_FIRST_DAY = """
    select coalesce(min(day), $day) as day from (
        select distinct race_no, day from runners where day < $day and won > 0 and field > 1
            and field >= coalesce(field_size, 0)
        order by race_no desc limit $races)"""

_KEYS = """
    select coalesce(jockey, 0) as jockey, coalesce(trainer, 0) as trainer,
        coalesce(md5_number_lower(track || coalesce(distance_m, 0)::int || ' ' || draw) >> 1, 0)::bigint as stall
    from entries order by run_no"""


def day_number(date: dt.date) -> int:
    return (date - dt.date(1970, 1, 1)).days


def describe(
    runners: pa.Table,
    workouts: pa.Table | None = None,
    *,
    since: dt.date = dt.date.min,
    races_before: int = 0,
    models: Collection[str] = (),
) -> Fields:
    """The features of the runners from `since` on, and of at least `races_before` decided races to learn from.

    Elo ratings are added for those of `models` that need them.
    """
    first_day = day_number(since)
    if races_before:
        first_day = query(_FIRST_DAY, {"day": first_day, "races": races_before}, runners=runners)["day"][0].as_py()
    first = int(np.searchsorted(runners["day"].to_numpy(), first_day))
    lines = form_lines(runners)
    lines = beside(lines, track_ability(lines))
    tables = (
        horse_form(lines, first_day),
        connections_form(lines, first_day),
        workout_form(runners, WORKOUTS.empty_table() if workouts is None else workouts, first_day),
    )
    features = {name: column(table, name) for table in tables for name in table.column_names}
    for model in ELO_MODELS:
        if model in models:
            features |= {name: points[first:] for name, points in elo_ratings(runners, model).items()}
    entries = runners.slice(first)
    values = np.empty((len(entries), len(features)), dtype=np.float32)
    for at, feature in enumerate(features.values()):
        values[:, at] = np.where(np.abs(feature) < 1e9, np.round(feature / _GRAIN) * _GRAIN, np.nan)
    return Fields(
        run_no=entries["run_no"].to_numpy(),
        race_no=entries["race_no"].to_numpy(),
        day=entries["day"].to_numpy(),
        names=list(features),
        values=values,
        keys=np.column_stack([keys.to_numpy() for keys in query(_KEYS, entries=entries).columns]),
        **{name: column(entries, name) for name in ("odds", "public", "position")},
        # Where rows are missing, those that remain tend to be the first home, and every bet on them would look good.
        won=np.where(column(entries, "field") < column(entries, "field_size"), 0, column(entries, "won")),
    )
