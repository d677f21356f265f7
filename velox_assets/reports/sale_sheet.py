"""A sale's report as a spreadsheet."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import xlsxwriter

from velox_assets.reports.model_card import SIMULATED
from velox_assets.reports.sale_cards import Card, SaleReport

_PERCENT, _MONEY, _TIMES, _SHARE = "0.0%", "#,##0", "0.0", "0%"


@dataclass(frozen=True)
class _Column:
    title: str
    cell: Callable[[Card], Any]
    shown_as: str = "General"
    width: int = 12


def sale_sheet(report: SaleReport) -> bytes:
    file = io.BytesIO()
    book = xlsxwriter.Workbook(file, {"in_memory": True})
    sheet, columns = book.add_worksheet("Shortlist"), list(_columns(report))
    heading = book.add_format({"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"})
    for place, column in enumerate(columns):
        form = book.add_format({"num_format": column.shown_as})
        sheet.set_column(place, place, column.width, form)
        sheet.write_string(0, place, column.title, heading)
        for row, value in enumerate(map(column.cell, report.cards), start=1):
            if isinstance(value, str) and value:
                _write_text(sheet, row, place, value)
            elif value not in (None, ""):
                sheet.write(row, place, value, form)
    sheet.freeze_panes(1, 2)
    sheet.autofilter(0, 0, len(report.cards), len(columns) - 1)
    sheet.set_landscape()
    sheet.repeat_rows(0)

    about = book.add_worksheet("About")
    about.set_column(0, 0, 130, book.add_format({"text_wrap": True, "valign": "top"}))
    for row, line in enumerate(_about(report)):
        _write_text(about, row, 0, line)
    book.close()
    return file.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    """The library's `write` makes formulas and links of text, and `write_string` takes <r>...</r> for its own XML."""
    if text.startswith("<r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _columns(report: SaleReport) -> Iterator[_Column]:
    """The shortlist's own columns come first, under their own names."""
    model, marked = report.model, set(report.marked)

    def of_family(read: Callable[[Any], Any]) -> Callable[[Card], Any]:
        return lambda card: card.family and read(card.family)

    def of_gait(place: int, side: int) -> Callable[[Card], Any]:
        return lambda card: card.gait[place][side] if card.gait else None

    def of_price(place: int) -> Callable[[Card], Any]:
        return lambda card: card.expected and card.expected[place]

    def push(part: str) -> Callable[[Card], Any]:
        return lambda card: next((each.push for each in card.influences if each.part == part), None)

    yield from [
        _Column("rank", lambda card: card.rank, width=7),
        _Column("hip", lambda card: int(card.hip) if card.hip.isdecimal() else card.hip, width=7),
        _Column("sire", lambda card: card.sire, width=22),
        _Column("dam", lambda card: card.dam, width=22),
        _Column("sex", lambda card: {"Colt": "male", "Filly": "female"}.get(card.sex or ""), width=8),
        _Column("probability", lambda card: card.chance, _PERCENT),
        _Column("low", lambda card: card.low, _PERCENT, 8),
        _Column("high", lambda card: card.high, _PERCENT, 8),
        _Column("lift", lambda card: card.chance and model and card.chance / model.base_rate, _TIMES, 7),
        _Column("distance_category", lambda card: card.distance, width=18),
        _Column("missing", lambda card: " ".join(card.missing), width=18),
        _Column("model_version", lambda card: card.rank and model and model.version, width=15),
        _Column("expected_price", of_price(0), _MONEY, 16),
        _Column("expected_low", of_price(1), _MONEY, 15),
        _Column("expected_high", of_price(2), _MONEY, 15),
        _Column("price", lambda card: card.price, _MONEY),
        _Column("currency", lambda card: report.currency if card.price or card.expected else None),
        _Column("status", lambda card: card.status),
        _Column("value", lambda card: card.value, _TIMES),
        _Column("looks_cheap", lambda card: "yes" * card.looks_cheap),
        _Column("my_list", lambda card: "yes" * (card.hip in marked)),
        _Column("retake", lambda card: " ".join(card.retake)),
        _Column("horse", lambda card: card.horse, width=20),
        _Column("foaled", lambda card: card.foaled, "yyyy-mm-dd"),
        _Column("consignor", lambda card: card.consignor, width=28),
        _Column("session", lambda card: card.session),
        _Column("sire_runners", of_family(lambda family: family.sire.runners), width=14),
        _Column("sire_elite", of_family(lambda family: family.sire.elite if family.sire.proven else None)),
        _Column("dam_runners", of_family(lambda family: family.dam.runners), width=14),
        _Column("dam_elite", of_family(lambda family: family.dam.elite if family.dam.proven else None)),
    ]
    for part in sorted({each.part for card in report.cards for each in card.influences}):
        yield _Column(f"{part}_push", push(part), "+0.00;-0.00", 19)
    for place, measure in enumerate(report.measures if any(card.gait for card in report.cards) else []):
        yield _Column(measure.title, of_gait(place, 0), f"{0:.{measure.decimals}f}", 16)
        if measure.ranked:
            yield _Column(f"{measure.title}: share of the sale below it", of_gait(place, 1), _SHARE, 22)


def _about(report: SaleReport) -> Iterator[str]:
    yield f"Sale: {report.sale}, {report.date}. Made on {report.made_at:%Y-%m-%d at %H:%M}."
    if report.as_of:
        yield f"This is what Velox said by the end of {report.as_of}."
    if report.simulated:
        yield SIMULATED
    if model := report.model:
        yield f"Model: {model.title}. What it learned from: {model.trained_on}"
        yield from model.record
        yield f"probability is the chance of {model.target}; low and high bound its 95% interval."
        yield "value is a lot's chance as a multiple of that of lots at about its price."
        yield "A push is how far one part moved the lot's score, in standard deviations."
    yield "An expected price goes by the page alone. Eight lots in ten should sell between its low and high."
    yield from (*report.notes, *report.next_steps)
