"""Timed workouts: a row for each."""

from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from velox_assets.readers.cells import DateOrder
from velox_assets.readers.layouts import Layout
from velox_assets.readers.result_fields import RESULTS
from velox_assets.readers.tables import NO_TEXT, open_table
from velox_assets.readers.typed_rows import typed_rows
from velox_ml.racing.workouts import WORKOUTS

MOST_ROWS = 5_000_000
_SLOWEST_M_S, _FASTEST_M_S = 6, 22
_LAYOUT = Layout(
    name="workouts",
    kind="results",
    columns={
        "date": ("date",),
        "horse": ("horse", "horse_name"),
        "horse_id": ("horse_id",),
        "course": ("course", "track"),
        "surface": ("surface",),
        "going": ("going",),
        "distance_m": ("distance_m", "distance"),
        "time_s": ("time_s", "time"),
    },
)
_KIND = replace(
    RESULTS,
    name="one file of workouts",
    fields=[each for each in RESULTS.fields if each.name in _LAYOUT.columns and each.target in WORKOUTS.names],
    schema=WORKOUTS,
    required=[["date"], ["horse", "horse_id"], ["distance_m"], ["time_s"]],
)


@dataclass(frozen=True)
class Workouts:
    rows: pa.Table
    rejects: list[tuple[int, str]]


def read_workouts(path: Path, dates: DateOrder | None = None) -> Workouts:
    rows = typed_rows(open_table(path, _LAYOUT.words), _LAYOUT, _KIND, dates, MOST_ROWS)
    speed = pc.divide(rows["distance_m"], rows["time_s"])
    faults = [
        *((rows[name].is_null(), f"{name} is empty. Every row needs it.") for name in ("date", "distance_m", "time_s")),
        (pc.coalesce(rows["horse"], rows["source_id"]).is_null(), "The horse has neither a name nor an id."),
        (
            pc.or_(pc.less(speed, _SLOWEST_M_S), pc.greater(speed, _FASTEST_M_S)),
            "No horse works at that speed. Give the distance in metres, or as 4f, and the time in seconds.",
        ),
    ]
    problem = pc.coalesce(rows["problem"], *(pc.if_else(failing, reason, NO_TEXT) for failing, reason in faults))
    rejects = zip(rows["file_row"].filter(problem.is_valid()).to_pylist(), problem.drop_null().to_pylist(), strict=True)
    return Workouts(rows.filter(problem.is_null()).drop_columns("problem"), list(rejects))
