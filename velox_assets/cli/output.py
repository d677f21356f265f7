"""Tables on standard output: for the eye, as CSV or as JSON."""

import csv
import json
import math
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import click

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "json"], case_sensitive=False),
    default="table",
    help="CSV and JSON keep full precision.",
)

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def print_table(
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    output_format: str,
    shown_as: Mapping[str, str] | None = None,
) -> None:
    """Print rows. `shown_as` gives format specifications, such as ".1%", for the table that people read."""
    values = ([_plain(value) for value in row] for row in rows)
    if output_format == "json":
        records = [dict(zip(columns, row, strict=True)) for row in values]
        click.echo(json.dumps(records, ensure_ascii=False, default=str))
    elif output_format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_inert(value) for value in row] for row in values)
    else:
        _print_aligned(columns, list(values), shown_as or {})


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral() else float(value)
    return None if isinstance(value, float) and math.isnan(value) else value


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _print_aligned(columns: Sequence[str], rows: list[list[Any]], shown_as: Mapping[str, str]) -> None:
    laid_out = [_aligned(name, [row[at] for row in rows], shown_as.get(name)) for at, name in enumerate(columns)]
    click.echo("\n".join("  ".join(line).rstrip() for line in zip(*laid_out, strict=True)))


def _aligned(name: str, values: list[Any], specification: str | None) -> list[str]:
    """A column's cells at one width. Most columns are plain ASCII, which one look at the whole of them shows."""
    for_floats, for_others = specification or ".2f", specification or ""
    cells = [name]
    cells += ["" if v is None else format(v, for_floats if isinstance(v, float) else for_others) for v in values]
    pad = str.rjust if any(issubclass(kind, int | float) for kind in set(map(type, values))) else str.ljust
    if not (text := "".join(cells)).isprintable():
        # A name must not be able to move the cursor or break the row.
        cells = ["".join(letter if letter.isprintable() else " " for letter in cell) for cell in cells]
    if text.isascii():
        widest = max(map(len, cells))
        return [pad(cell, widest) for cell in cells]
    widths = list(map(_width, cells))
    widest = max(widths)
    return [pad(cell, widest - width + len(cell)) for cell, width in zip(cells, widths, strict=True)]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
