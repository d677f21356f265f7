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
    laid_out = []
    for index, column in enumerate(columns):
        cells = [column, *(_cell(row[index], shown_as.get(column)) for row in rows)]
        widths = [_width(cell) for cell in cells]
        widest = max(widths)
        numeric = any(isinstance(row[index], int | float) for row in rows)
        pads = (" " * (widest - width) for width in widths)
        laid_out.append([pad + cell if numeric else cell + pad for cell, pad in zip(cells, pads, strict=True)])
    click.echo("\n".join("  ".join(line).rstrip() for line in zip(*laid_out, strict=True)))


def _cell(value: Any, specification: str | None) -> str:
    if value is None:
        return ""
    text = format(value, specification or (".2f" if isinstance(value, float) else ""))
    # A name must not be able to move the cursor or break the row.
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
