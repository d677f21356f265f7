"""Dates, numbers and hips, as people and spreadsheets write them.

Each parser raises ValueError with the rest of a sentence that begins with the column and the value.
"""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

DateOrder = Literal["day-first", "month-first"]

_UNKNOWN = {"na", "n/a", "#n/a", "nan", "null", "none", "unknown", "?", "\\n"}
_NOTE_WORDS = 4
_TIME_OF_DAY = re.compile(r"(?:t|,? )\d{1,2}:\d\d.*$")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,2})日?|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = re.compile(rf"(?<![a-z])({'|'.join(_MONTHS)})")
_SERIAL = re.compile(r"[2-7]\d{4}(\.\d+)?")
_SERIAL_ZERO = dt.date(1899, 12, 30)
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?")
_GROUPED = re.compile(r"([-+]?\d{1,3}([,. '’])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?")
_POINT_AND_THREE = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?![\d.,])")
_HIP = re.compile(r"(?:(?:hip|lot)\b[ .#:]*(?:no\b\.? *)?|hip|lot|#)? *0*(\d{1,6})(?:\.0+)?[ -]?([a-z]?)")


class Ambiguous(ValueError):
    """A cell that can be read in two ways. The rest of its column may settle which."""


def fold(text: str) -> str:
    """Lower case with single spaces, and with full-width letters and digits as ordinary ones."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_unknown(text: str) -> bool:
    """Whether a cell is one of the ways to write that nothing is known."""
    return not text.strip("-–— ") or text.casefold() in _UNKNOWN


def is_note(filled: Sequence[str]) -> bool:
    """Whether a row's filled cells are a comment or a footnote."""
    if filled[0].startswith("#") and not filled[0][1:].strip().isdigit():
        return True
    return len(filled) == 1 and len(filled[0].split()) >= _NOTE_WORDS


def parse_date(text: str, order: DateOrder | None = None) -> dt.date:
    """A day. Any time beside it is ignored, so that a race stays on its local date."""
    text = _TIME_OF_DAY.sub("", fold(text))
    numbers = re.findall(r"\d+", text)
    if _YEAR_FIRST.fullmatch(text):
        year, month, day = numbers if len(numbers) == 3 else (text[:4], text[4:6], text[6:])
    elif match := _YEAR_LAST.fullmatch(text):
        day, month, year = numbers
        if (order or _own_order(match)) == "month-first":
            day, month = month, day
    elif (name := _MONTH_NAME.search(text)) and len(numbers) == 2:
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        month = _MONTHS.index(name[1]) + 1
    elif _SERIAL.fullmatch(text):
        return _SERIAL_ZERO + dt.timedelta(days=int(numbers[0]))
    else:
        raise ValueError("is not a date. Write it as 2024-01-31")
    try:
        return dt.date(parse_year(year), int(month), int(day))
    except (ValueError, OverflowError):
        raise ValueError("is not a day of the calendar. Write it as 2024-01-31") from None


def date_order(column: Iterable[str]) -> DateOrder | None:
    """Whether day or month comes first in a column's dates, if those that show it all agree."""
    matches = (_YEAR_LAST.fullmatch(_TIME_OF_DAY.sub("", fold(text))) for text in column)
    orders = {_shown_order(match) for match in matches if match} - {None}
    return orders.pop() if len(orders) == 1 else None


def _shown_order(match: re.Match[str]) -> DateOrder | None:
    first, second = int(match[1]), int(match[3])
    if second > 12 >= first:
        return "month-first"
    # Nobody writes the month first with points.
    return "day-first" if first > 12 >= second or match[2] == "." else None


def _own_order(match: re.Match[str]) -> DateOrder | None:
    first, second = int(match[1]), int(match[3])
    if _shown_order(match) is None and first != second and max(first, second) <= 12:
        raise Ambiguous("may have its day or its month first. Write dates as 2024-01-31")
    return _shown_order(match)


def parse_year(text: str) -> int:
    """A year of four digits, or of two: the latest that is not beyond next year."""
    year = parse_count(text)
    latest = dt.date.today().year + 1
    if year < 100:
        return latest - (latest - year) % 100
    if not 1800 <= year <= 2200:
        raise ValueError("is not a year. Write it as 2021")
    return year


def parse_number(text: str) -> float:
    """A measure, in which a lone point or comma marks the decimals."""
    text = fold(text).replace("−", "-")
    if _PLAIN_NUMBER.fullmatch(plain := text.replace(",", ".")):
        return float(plain)
    return _ungrouped(text)


def parse_amount(text: str, points_group: bool | None = None) -> float:
    """A number that runs to thousands. `points_group` says whether 10.000 is ten thousand."""
    text = fold(text).replace("−", "-")
    if _POINT_AND_THREE.fullmatch(text.lstrip("-+")):
        if points_group is None:
            raise Ambiguous("may have a decimal point or a thousands point. Write it without grouping")
        return float(text.replace(".", "") if points_group else text)
    return _ungrouped(text) if _GROUPED.fullmatch(text) else parse_number(text)


def points_group_thousands(column: Iterable[str]) -> bool:
    """Nobody counts money or metres in thousandths, so points group unless an amount shows otherwise."""
    return not any(re.search(r"\d{4}\.\d|\d\.(\d\d?|\d{4,})(?!\d)|,\d{3}\.\d", text) for text in column)


def _ungrouped(text: str) -> float:
    if match := _GROUPED.fullmatch(text):
        return float(f"{match[1].replace(match[2], '')}.{match[3] or 0}")
    raise ValueError("is not a number")


def parse_count(text: str) -> int:
    """A whole number, which a spreadsheet may have written as 3.0."""
    number = parse_number(text)
    if not number.is_integer() or number < 0:
        raise ValueError("is not a whole number")
    return int(number)


def normalise_hip(text: str) -> str:
    """A lot's number without leading zeros, and with its letter if it has one: "Hip 0012a" is "12A"."""
    if match := _HIP.fullmatch(fold(text)):
        return match[1] + match[2].upper()
    if re.fullmatch(r"\d(\.\d+)?e\+0?[0-5]", fold(text)):
        return str(parse_count(text))
    raise ValueError("is not a hip. Write it as 12 or 12A")
