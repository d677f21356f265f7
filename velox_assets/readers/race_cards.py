"""A card: one day's runners, in a layout of results but without the outcome."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa

from velox_assets.readers import spellings
from velox_assets.readers.cells import DateOrder, fold, parse_date
from velox_assets.readers.fields import Field
from velox_assets.readers.layouts import Layout, open_with_layout
from velox_assets.readers.result_fields import RESULTS
from velox_assets.readers.tables import UnreadableFile
from velox_assets.readers.typed_rows import refuse_problems, typed_rows

MOST_ROWS = 20_000
_AFTER_THE_RACE = ("position", "running_positions", "time_s", "beaten_lengths", "speed_figure", "prize")


def _scratching(text: str) -> str | None:
    with suppress(ValueError):
        if spellings.parse_outcome(text) == "non_starter":
            return "non_starter"
    return None


def _odds(text: str) -> float | None:
    return None if _scratching(text) else spellings.parse_odds(text)


_BEFORE_THE_RACE: dict[str, Callable[..., Any] | None] = {"date": parse_date, "odds": _odds}
_CARD = replace(
    RESULTS,
    name="a card",
    fields=[
        *(
            replace(each, parse=_BEFORE_THE_RACE.get(each.name, each.parse))
            for each in RESULTS.fields
            if each.name not in _AFTER_THE_RACE and each.target != "outcome"
        ),
        *(Field(name, "outcome", _scratching) for name in ("position", "odds")),
    ],
    required=[group for group in RESULTS.required if group != ["position"]],
)


@dataclass(frozen=True)
class Card:
    runners: pa.Table
    """The starters, with the columns of the results record and no outcome."""
    scratched: list[str]


def read_card(path: Path, layout: Layout | None = None, dates: DateOrder | None = None) -> Card:
    """Any bad row refuses the card, since a runner left out would change every other's chance."""
    table, layout = open_with_layout(path, RESULTS, layout)
    typed = typed_rows(table, layout, _CARD, dates, MOST_ROWS)
    refuse_problems(typed)
    rows = typed.to_pylist()
    for row in rows:
        for name in ("date", "country", "course", "race"):
            if row[name] is None:
                raise UnreadableFile(f"Row {row['file_row']}: {name} is empty. Every row needs it.")
        if not _name(row):
            raise UnreadableFile(f"Row {row['file_row']}: The horse has neither a name nor an id.")
        if row["date"] != rows[0]["date"]:
            days = f"{row['date']}, and the first row for {rows[0]['date']}"
            raise UnreadableFile(f"Row {row['file_row']} is for {days}. Give each day a card of its own.")
        row["race_key"] = f"{row['course_key']} {row['race_key']}"
        row["source"] = layout.source or layout.name
        row["sex"] = None if row["sex"] == spellings.MALE_OR_MARE else row["sex"]
        row["is_flat"] = row["is_flat"] is not False
    starters = sorted((row for row in rows if row["outcome"] is None), key=_race)
    if not starters:
        raise UnreadableFile("Every runner is scratched, so there is nothing to price.")
    for _, field in groupby(starters, _race):
        _check_field(list(field))
    schema = typed.schema.append(pa.field("source", pa.string()))
    return Card(pa.Table.from_pylist(starters, schema), [_name(row) for row in rows if row["outcome"]])


def _name(row: dict[str, Any]) -> str:
    return row["horse"] or row["source_id"] or ""


def _race(row: dict[str, Any]) -> tuple[str, str]:
    return row["country"], row["race_key"]


def _check_field(field: list[dict[str, Any]]) -> None:
    race = f"Row {field[0]['file_row']}: race {field[0]['race']} at {field[0]['course']}"
    if len(field) > spellings.MAX_FIELD:
        raise UnreadableFile(f"{race} has over {spellings.MAX_FIELD} runners. Give each race its own number.")
    if not all(row["is_flat"] for row in field):
        raise UnreadableFile(f"{race} is not on the flat, and Velox knows only flat form. Take it off the card.")
    seen: dict[tuple[str, str], int] = {}
    for row in field:
        horse = row["source_id"] or fold(row["horse"]) + (row["horse_suffix"] or "")
        for what, value in (("horse", horse), ("number", row["number"])):
            if value and (first := seen.setdefault((what, value), row["file_row"])) != row["file_row"]:
                raise UnreadableFile(
                    f"Row {row['file_row']} has the same {what} as row {first}. Correct or delete one."
                )
