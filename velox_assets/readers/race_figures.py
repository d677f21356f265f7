"""Past speed figures, from a table with a row for each, or from a Brisnet single-file card."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from velox_assets.readers.cells import DateOrder, date_order, parse_date, parse_number
from velox_assets.readers.fields import Field
from velox_assets.readers.grids import open_grids
from velox_assets.readers.layouts import Layout
from velox_assets.readers.result_fields import RESULTS
from velox_assets.readers.spellings import MAX_FIELD
from velox_assets.readers.tables import UnreadableFile, header_key, open_table
from velox_assets.readers.typed_rows import refuse_problems, typed_rows
from velox_ml.racing.figures import Horse

MOST_ROWS = 50_000
_LARGEST_FIGURE = 300
# Brisnet's field numbers, from 1. Those of past races are each the first of ten.
_DATE, _RACE, _JOCKEY, _HORSE, _PAST_DATES, _PAST_FIGURES, _PAST_JOCKEYS = 2, 3, 33, 45, 256, 846, 1066
_PAST_RACES = 10


def _figure(text: str) -> float:
    if abs(figure := parse_number(text)) > _LARGEST_FIGURE:
        raise ValueError(
            f"is beyond {_LARGEST_FIGURE}, so it is no speed figure. Leave the cell empty if there is none"
        )
    return figure


_LAYOUT = Layout(
    name="figures",
    kind="results",
    columns={
        "horse": ("horse", "horse_name", "name"),
        "date": ("date",),
        "figure": ("figure", "speed_figure"),
        "race": ("race",),
        "jockey": ("jockey",),
    },
)
_KIND = replace(
    RESULTS,
    name="speed figures",
    fields=[
        *(Field(name, name) for name in ("horse", "jockey")),
        *(each for each in RESULTS.fields if each.target == "race"),
        Field("date", "date", parse_date, date_order),
        Field("figure", "figure", _figure),
    ],
    schema=pa.schema(
        {**dict.fromkeys(["horse", "jockey", "race"], pa.string()), "date": pa.date32(), "figure": pa.float64()}
    ),
    required=[["horse"], ["figure"]],
)


def read_figures(path: Path, dates: DateOrder | None = None) -> dict[str | None, list[Horse]]:
    """Each race's horses. A row without a figure enters a debutant, or names today's jockey."""
    if any(_is_brisnet(row) for grid in open_grids(path) for row in grid.head[:1]):
        rows = list(_brisnet_rows(path))
    else:
        typed = typed_rows(open_table(path, _LAYOUT.words), _LAYOUT, _KIND, dates, MOST_ROWS)
        refuse_problems(typed)
        rows = typed.to_pylist()
    runs: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        if not row["horse"]:
            raise UnreadableFile(f"Row {row['file_row']}: horse is empty. Every row needs it.")
        own = runs.setdefault(header_key(row["horse"]), [])
        if own and own[0]["race"] != row["race"]:
            raise UnreadableFile(
                f"Row {row['file_row']} has this horse in another race than row {own[0]['file_row']} has. "
                "The column race is for today's race: correct it, or delete it."
            )
        own.append(row)
    latest = max((row["date"] for row in rows if row["date"]), default=dt.date.min)
    races: dict[str | None, list[Horse]] = {}
    for own in runs.values():
        races.setdefault(own[0]["race"], []).append(_horse(own, latest))
    if max(map(len, races.values())) > MAX_FIELD:
        raise UnreadableFile(f"One race has over {MAX_FIELD} horses. Add a column race that says who runs in which.")
    return races


def _horse(rows: list[dict[str, Any]], latest: dt.date) -> Horse:
    past: dict[object, dict[str, Any]] = {}
    for row in rows:
        if row["figure"] is not None:
            first = past.setdefault(row["date"] or row["file_row"], row)
            if first["figure"] != row["figure"]:
                other = f"another figure than row {first['file_row']} for this horse and date"
                raise UnreadableFile(f"Row {row['file_row']} has {other}. Delete the wrong one.")
    entries = [row["jockey"] for row in rows if row["figure"] is None and row["date"] in (None, latest)]
    return Horse(
        name=rows[0]["horse"],
        figures=np.array([row["figure"] for row in past.values()], dtype=float),
        age_days=np.array([(latest - (row["date"] or latest)).days for row in past.values()], dtype=float),
        jockeys=[row["jockey"] and header_key(row["jockey"]) for row in past.values()],
        jockey=next((header_key(jockey) for jockey in entries if jockey), None),
    )


def _is_brisnet(row: Any) -> bool:
    return len(row) >= _PAST_JOCKEYS + _PAST_RACES and bool(re.fullmatch(r"\d{8}", row[_DATE - 1].strip()))


def _brisnet_rows(path: Path) -> Iterator[dict[str, Any]]:
    past = [first + back for first in (_PAST_DATES, _PAST_FIGURES, _PAST_JOCKEYS) for back in range(_PAST_RACES)]
    names = {number: f"f{number - 1}" for number in (_DATE, _RACE, _JOCKEY, _HORSE, *past)}
    try:
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(autogenerate_column_names=True, use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(
                include_columns=list(names.values()), column_types=dict.fromkeys(names.values(), pa.string())
            ),
        )
    except (OSError, pa.ArrowException):
        raise UnreadableFile("This Brisnet card is cut off or damaged. Download it again.") from None
    for file_row, cells in enumerate(table.to_pylist(), 1):
        field = {number: cells[name].strip() for number, name in names.items()}
        entry = {"file_row": file_row, "horse": field[_HORSE], "race": field[_RACE]}
        runs = [(_PAST_DATES + back, _PAST_FIGURES + back, _PAST_JOCKEYS + back) for back in range(_PAST_RACES)]
        try:
            yield entry | {"date": parse_date(field[_DATE]), "figure": None, "jockey": field[_JOCKEY]}
            for date, figure, jockey in runs:
                if field[date] and field[figure]:
                    yield entry | {
                        "date": parse_date(field[date]),
                        "figure": _figure(field[figure]),
                        "jockey": field[jockey],
                    }
        except ValueError as error:
            raise UnreadableFile(f"Row {file_row}: a date or a figure {error}. Download the card again.") from None
