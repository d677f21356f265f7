"""A ratings provider's answers as a table: a row for each horse."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from velox_assets.readers import cells, spellings
from velox_assets.readers.countries import parse_country
from velox_assets.readers.tables import Reject, read_table
from velox_ml.identity.names import foal_key, name_key

_COLUMNS = {
    "horse": ["name", "horse name"],
    "sire": [],
    "dam": [],
    "birth_year": ["born", "year of birth", "yob"],
    "sex": ["gender"],
    "raw_rating": ["rating", "race rating", "raw race rating"],
    "starts": ["number of starts", "runs"],
    "last_start": ["date of last start", "last run"],
    "avg_distance_m": ["average distance", "average distance raced", "avg distance"],
    "country": [],
    "date": ["as of", "answered on"],
}
_MOST_STARTS = 1000
_HIGHEST_RATING = 10_000


@dataclass(frozen=True)
class Answer:
    foal_key: str
    answered_on: dt.date
    sire: str | None
    dam: str | None
    birth_year: int | None
    sex: str | None
    horse: str | None
    raw_rating: float | None
    starts: int
    last_start: dt.date | None
    avg_distance_m: float | None
    country: str | None
    file_row: int


@dataclass(frozen=True)
class Answers:
    answers: Sequence[Answer]
    rejects: Sequence[Reject]


def read_provider_ratings(path: Path, answered_on: dt.date | None = None) -> Answers:
    """Rows are dated by their own `date`, else by `answered_on`, else by the latest start in the file."""
    table = read_table(path, _COLUMNS, required=["raw_rating", "starts", "last_start", "country"])
    rows, rejects = table.cells.to_pylist(), list(table.rejects)
    order = cells.date_order(row[name] for row in rows for name in ("last_start", "date") if row[name])
    parsers: dict[str, Callable[[str], Any]] = {
        "birth_year": cells.parse_year,
        "sex": partial(spellings.parse_sex, lone_m=spellings.meaning_of_m(row["sex"] for row in rows if row["sex"])),
        "raw_rating": cells.parse_number,
        "starts": cells.parse_count,
        "last_start": partial(cells.parse_date, order=order),
        "avg_distance_m": spellings.parse_distance_m,
        "country": parse_country,
        "date": partial(cells.parse_date, order=order),
    }
    today, read = dt.date.today(), []
    for row in rows:
        try:
            values = {name: _cell(name, row[name], parsers.get(name, str)) for name in _COLUMNS}
            dated = values.pop("date") or answered_on
            answer = Answer(_key(values), dated or today, file_row=row["row"], **values)
            _check(answer, today)
            read.append((answer, dated))
        except ValueError as error:
            rejects.append(Reject(row["row"], str(error)))

    # The file's own contents date it, so that it means the same on whatever day it is imported.
    latest = max((answer.last_start for answer, _ in read if answer.last_start), default=today)
    answers: dict[tuple[str, dt.date], Answer] = {}
    for answer, dated in read:
        answer = replace(answer, answered_on=dated or latest)
        first = answers.setdefault((answer.foal_key, answer.answered_on), answer)
        if replace(answer, file_row=first.file_row) != first:
            reason = f"Row {first.file_row} gives other figures for the same horse and date. Keep one of them."
            rejects.append(Reject(answer.file_row, reason))
    return Answers(list(answers.values()), sorted(rejects))


def _cell(name: str, text: str | None, parse: Callable[[str], Any]) -> Any:
    try:
        return None if text is None or cells.is_unknown(text) else parse(text)
    except ValueError as error:
        raise ValueError(f'{name} "{text}" {error}.') from None


def _key(values: Mapping[str, Any]) -> str:
    if key := foal_key(values["sire"], values["dam"], values["birth_year"]):
        return key
    if name := name_key(values["horse"]):
        return f"{values['birth_year'] or ''}:{name}"
    raise ValueError("The row names no horse. Give its name, or its sire, dam and birth_year.")


def _check(answer: Answer, today: dt.date) -> None:
    if answer.starts is None or answer.starts > _MOST_STARTS:
        raise ValueError(f"starts must be a number up to {_MOST_STARTS:,}. Write 0 for a horse that never ran.")
    if answer.raw_rating is not None and not 0 <= answer.raw_rating <= _HIGHEST_RATING:
        raise ValueError(f"raw_rating must lie between 0 and {_HIGHEST_RATING:,}. The average horse is 1.")
    if answer.starts and not (answer.last_start and answer.country):
        raise ValueError("The horse has starts but no last_start or no country. Fill both.")
    if answer.answered_on > today:
        raise ValueError(f"The answer is dated {answer.answered_on}, which is yet to come. Correct the date.")
    if answer.last_start and answer.last_start > answer.answered_on:
        raise ValueError(f"last_start {answer.last_start} is after {answer.answered_on}, the day of the answer.")
