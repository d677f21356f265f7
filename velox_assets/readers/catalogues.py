"""A catalogue or a sheet of sale results, as lots."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.compute as pc

from velox_assets.readers import spellings
from velox_assets.readers.cells import (
    DateOrder,
    date_order,
    fold,
    normalise_hip,
    parse_count,
    parse_date,
    parse_year,
    points_group_thousands,
)
from velox_assets.readers.fields import Field, FieldReader, whole_numbers
from velox_assets.readers.layouts import Kind, Layout, field_reader, open_with_layout
from velox_assets.readers.result_fields import parse_age, settle_m_by_age
from velox_assets.readers.tables import NO_ROWS, Reject, UnreadableFile, header_key
from velox_ml.ratings.seasons import SOUTHERN_CURRENCIES, season_bounds

MAX_LOTS = 50_000
GUINEA_GBP = 1.05

_STATUSES = {
    word: status
    for status, words in {
        "sold": "sold s ps postsale privatesale soldprivately private vendu amiable",
        "not_sold": "notsold unsold ns rna reservenotattained reservenotmet passedin passed pi vendor "
        "buyback boughtback boughtin bb nobid lotnotsold racheté nonvendu",
        "out": "out o withdrawn wd wdn wdrawn scratched absent lotwithdrawn",
        None: "in i entered catalogued cataloged active offered pending",
    }.items()
    for word in words.split()
}
# The currency is all that a catalogue says of where it is sold.


def _status_word(text: str) -> str | None:
    """The status among a cell's words, beside any last bid: "R.N.A. (240,000)", "40,000 Passed in"."""
    readings = (re.sub(r"[(\d].*| - .*", "", fold(text)), re.sub(r"\d", "", fold(text)))
    return next((word for word in map(header_key, readings) if word in _STATUSES), None)


def _status(text: str) -> str | None:
    if (word := _status_word(text)) is None:
        raise ValueError("is not a status. Write sold, not sold or out, or leave it empty")
    return _STATUSES[word]


def _status_in_price(text: str) -> str | None:
    return _STATUSES.get(_status_word(text) or "")


def _status_in_buyer(text: str) -> str | None:
    # Short codes could be a buyer's initials.
    return _status_in_price(text) if len(_status_word(text) or "") > 2 or "/" in text else None


def _price(text: str, points_group: bool | None = None) -> float | None:
    if _status_word(text) is None:
        return spellings.parse_money(text, points_group)
    amount = re.search(r"\d([\d,. ]*\d)?", text)
    return spellings.parse_money(amount[0], points_group) if amount else None


def _price_currency(text: str) -> str | None:
    return None if _status_word(text) else spellings.currency_of(text)


def _year_alone(text: str) -> int | None:
    return parse_year(text) if re.fullmatch(r"\d{4}(\.0)?", text) else None


def _foaled(text: str, order: DateOrder | None = None) -> dt.date | None:
    return None if _year_alone(text) else parse_date(text, order)


def _birth_year(text: str) -> int:
    """A column called "Born" may hold whole dates, whose year is the same in either order."""
    try:
        return parse_year(text)
    except ValueError:
        return parse_date(text, date_order([text]) or "day-first").year


def _age(text: str) -> int | None:
    in_words = {"0": 0, "foal": 0, "weanling": 0, "y": 1, "yearling": 1}
    return in_words[fold(text)] if fold(text) in in_words else parse_age(text)


def _day_or_month(text: str) -> int:
    if not 1 <= (number := parse_count(text)) <= 31:
        raise ValueError("is not a day or a month")
    return number


_FIELDS = [
    Field("hip", "hip", normalise_hip),
    *(Field(name, name) for name in ("horse", "sire", "dam", "consignor", "buyer")),
    Field("session", "session", tidy=whole_numbers),
    Field("sex", "sex", spellings.parse_sex, spellings.meaning_of_m),
    Field("foaled", "foaled", _foaled, date_order),
    Field("foaled_month", "month", _day_or_month),
    Field("foaled_day", "day", _day_or_month),
    Field("birth_year", "birth_year", _birth_year),
    Field("foaled", "birth_year", _year_alone),
    Field("age", "age", _age),
    Field("status", "status", _status),
    Field("price", "status", _status_in_price),
    Field("buyer", "status", _status_in_buyer),
    Field("price", "price", _price, points_group_thousands),
    Field("price", "currency", _price_currency),
    Field("currency", "currency", spellings.parse_currency),
]
_TYPES = {
    **dict.fromkeys(["month", "day", "birth_year", "age"], pa.int32()),
    "foaled": pa.date32(),
    "price": pa.float64(),
}
CATALOGUE = Kind(
    name="catalogue",
    fields=_FIELDS,
    schema=pa.schema({each.target: _TYPES.get(each.target, pa.string()) for each in _FIELDS}),
    required=[["hip"], ["dam", "sire", "horse"]],
    constants=["currency"],
)


@dataclass(frozen=True)
class Sale:
    name: str
    date: dt.date
    currency: str | None = None
    born: int | None = None
    """The birth year of lots that give none. Otherwise they are yearlings."""


@dataclass(frozen=True)
class Lot:
    hip: str
    horse: str | None
    sex: str | None
    birth_year: int
    foaled: dt.date | None
    sire: str | None
    dam: str | None
    status: str | None
    price: float | None
    currency: str | None
    session: str | None
    consignor: str | None
    buyer: str | None
    file_row: int


@dataclass(frozen=True)
class Catalogue:
    lots: Sequence[Lot]
    rejects: Sequence[Reject]


def read_catalogue(path: Path, sale: Sale, layout: Layout | None = None, dates: DateOrder | None = None) -> Catalogue:
    table, layout = open_with_layout(path, CATALOGUE, layout)
    reader = field_reader(layout, CATALOGUE, [table], dates)
    # A layout's currency is only the usual one, and gives way to the user's.
    usual = reader.constants.get("currency")
    reader = replace(reader, constants={"currency": _currency_in_header(reader)})
    lots: dict[str, Lot] = {}
    rejects: list[Reject] = []
    for rows in table.batches({name: source.index for name, source in reader.columns.items()}):
        rejects += rows.rejects
        if len(lots) + len(rejects) + len(rows.cells) > MAX_LOTS:
            raise UnreadableFile(f"The file has more than {MAX_LOTS:,} rows. Give one sale at a time.")
        for cells in rows.cells.combine_chunks().to_batches():
            typed, problems = reader.read(cells)
            born = pc.coalesce(pc.year(typed["foaled"]), typed["birth_year"], sale.born or sale.date.year - 1)
            age = pc.coalesce(typed["age"], pc.subtract(sale.date.year, born))
            typed["sex"] = settle_m_by_age(typed["sex"], age, cells["row"])
            for values in pa.table({**typed, "row": cells["row"], "problem": problems}).to_pylist():
                row = SimpleNamespace(**values)
                try:
                    lot = _lot(row, sale, usual)
                    first = lots.setdefault(lot.hip, lot)
                    if replace(lot, file_row=first.file_row) != first:
                        raise ValueError(f"Row {first.file_row} is hip {lot.hip} too. Delete the wrong one.")
                except ValueError as error:
                    rejects.append(Reject(row.row, str(error)))
    if not lots and not rejects:
        raise UnreadableFile(NO_ROWS)
    return Catalogue(list(lots.values()), sorted(rejects))


def _currency_in_header(reader: FieldReader) -> str | None:
    """As in "Price (gns)"."""
    for name in reader.sources.get("price", ()):
        try:
            return spellings.parse_currency(re.split(r"[ (_]", reader.columns[name].label.rstrip(")"))[-1])
        except ValueError:
            continue
    return None


def _lot(row: SimpleNamespace, sale: Sale, usual_currency: str | None) -> Lot:
    if row.problem:
        raise ValueError(row.problem)
    if row.hip is None:
        raise ValueError("The hip is empty. Every lot needs its number.")
    status, price = row.status, row.price
    if status is None and price:
        status = "sold" if price > 0 else "not_sold"
    price = price if status == "sold" and price and price > 0 else None
    currency = row.currency or sale.currency or usual_currency
    if sale.currency and currency != sale.currency:
        if {currency, sale.currency} != {"GNS", "GBP"}:
            raise UnreadableFile(f"Row {row.row} is priced in {currency}. Leave out --currency {sale.currency}.")
        price = price and round(price * GUINEA_GBP ** (1 if currency == "GNS" else -1), 2)
        currency = sale.currency
    foaled, birth_year = _birth(row, sale, currency)
    return Lot(
        hip=row.hip,
        horse=None if fold(row.horse or "") in ("unnamed", "un-named") else row.horse,
        sex=row.sex,
        birth_year=birth_year,
        foaled=foaled,
        sire=row.sire,
        dam=row.dam,
        status=status,
        price=price,
        currency=currency,
        session=row.session,
        consignor=row.consignor,
        buyer=row.buyer if status == "sold" else None,
        file_row=row.row,
    )


def _birth(row: SimpleNamespace, sale: Sale, currency: str | None) -> tuple[dt.date | None, int]:
    foaled = row.foaled
    if foaled is None and row.month and row.day and row.birth_year:
        try:
            foaled = dt.date(row.birth_year, row.month, row.day)
        except ValueError:
            raise ValueError(f"Month {row.month} has no day {row.day}. Correct the foaling date.") from None
    season = sale.date.year
    if currency in SOUTHERN_CURRENCIES and sale.date < season_bounds(SOUTHERN_CURRENCIES[currency], season)[0]:
        season -= 1
    by_age = None if row.age is None else season - row.age
    birth_year = (foaled and foaled.year) or row.birth_year or by_age or sale.born or season - 1
    if birth_year > sale.date.year or (foaled and foaled > sale.date):
        raise ValueError(f"The horse was born after the sale, on {sale.date}. Correct its birth or --date.")
    return foaled, birth_year
