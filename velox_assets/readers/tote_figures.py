"""Files of dividends, of pools and of predictions: a row for each race and combination, or runner."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from velox_assets.errors import VeloxError
from velox_assets.readers import tote_spellings as spellings
from velox_assets.readers.cells import date_order, is_unknown, points_group_thousands
from velox_assets.readers.fields import Field, FieldReader, Source
from velox_assets.readers.result_fields import RESULTS
from velox_assets.readers.tables import NO_ROWS, NO_TEXT, Reject, UnreadableFile, describe_header, open_table, shown
from velox_ml.pricing.pools import POOLS

MAX_REJECTS = 10_000
_RACE = ("date", "country", "course", "race")
_OTHER_NAMES = {
    "date": ["race date"],
    "country": ["race country"],
    "course": ["track", "racecourse", "venue"],
    "race": ["race no", "race number"],
    "pool": ["bet type", "bet", "pool type"],
    "combination": ["winning combination", "selection", "number", "runner"],
    "dividend": ["payout", "payoff", "div"],
    "amount": ["money", "pool size", "turnover", "handle"],
    "time": ["snapshot time", "timestamp", "as of"],
    "number": ["no", "horse number", "horse no"],
    "probability": ["prob", "chance"],
}
_OWN_FIELDS = [
    Field("pool", "pool", spellings.parse_pool),
    *(Field(name, name) for name in ("combination", "time", "model")),
    Field("dividend", "dividend", spellings.parse_dividend),
    Field("amount", "amount", spellings.parse_held, points_group_thousands),
    Field("number", "number", spellings.parse_runner),
    Field("probability", "probability", spellings.parse_chance),
]
_TYPES = {"date": pa.date32()} | dict.fromkeys(["dividend", "amount", "probability"], pa.float64())


@dataclass(frozen=True)
class Batch:
    rows: pa.Table
    rejects: Sequence[Reject]


def read_dividends(path: Path, dates: str | None = None, per: float = 1.0) -> Iterator[Batch]:
    """Columns as in landing.dividends, less the file's id. `per` is the ticket that the file's dividends are for."""
    for rows in _typed(path, [*_RACE, "pool", "combination", "dividend"], [], dates):
        rows.demand(*_RACE, "pool", "dividend")
        rows.parse_combinations()
        refund = pc.equal(rows.columns["dividend"], 0.0)
        rows.columns["dividend"] = pc.if_else(refund, 1.0, pc.divide(rows.columns["dividend"], per))
        rows.columns["combination"] = pc.if_else(refund, "", rows.columns["combination"])
        unnamed = pc.and_(pc.invert(refund), pc.equal(rows.columns["combination"], ""))
        rows.fault(unnamed, "The row has no combination. Give the winning numbers, as 2-4-3.")
        rows.fault(
            pc.less(rows.columns["dividend"], 1.0), f"The dividend is less than the stake of {per:g}. Check --per."
        )
        yield rows.batch("date", "country", "race_key", "pool", "combination", "dividend")


def read_pools(path: Path, dates: str | None = None, *, race_needed: bool = True) -> Iterator[Batch]:
    """Columns as in landing.pools, less the file's id."""
    race = _RACE if race_needed else ()
    for rows in _typed(path, [*race, "pool", "amount"], [*_RACE, "combination", "time"], dates):
        rows.demand(*race, "pool", "amount")
        rows.parse_combinations()
        rows.parse_with("time", "date", partial(spellings.parse_moment, order=rows.order), pa.timestamp("us"))
        yield rows.batch("date", "country", "race_key", "pool", "time", "combination", "amount")


def read_predictions(
    path: Path, model: str | None, country: str, dates: str | None = None
) -> dict[str, dict[str, float]]:
    """One model's chances, by the race's key and the number. Any bad row refuses the file."""
    by_model: dict[str | None, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    try:
        for rows in _typed(path, ["date", "course", "race", "number", "probability"], ["country", "model"], dates):
            rows.demand("date", "course", "race")
            batch = rows.batch("model", "date", "country", "race_key", "number", "probability")
            refuse_rejects(batch.rejects)
            for name, day, land, race, number, chance, row in zip(*batch.rows.to_pydict().values(), strict=True):
                card = by_model[name][f"{day} {land or country} {race}"]
                if number in card:
                    raise UnreadableFile(f"Row {row}: runner {number} is in this race twice. Delete one row.")
                if number and chance is not None:
                    card[number] = chance
    except UnreadableFile as error:
        raise VeloxError(f"{path}: {error}") from None
    wanted = next(iter(by_model)) if model is None and len(by_model) == 1 else model or "best"
    if wanted not in by_model:
        held = ", ".join(shown(name or "one with no name") for name in by_model)
        raise VeloxError(f'{path} has no model "{wanted}". Give --model with one of these: {held}.')
    return dict(by_model[wanted])


def refuse_rejects(rejects: Sequence[Reject]) -> None:
    """For a file that is of no use with a row missing."""
    if rejects:
        raise UnreadableFile(f"Row {min(rejects).row}: {min(rejects).reason}")


@dataclass
class _Rows:
    """A batch of typed columns, and each row's first problem."""

    columns: dict[str, pa.Array]
    problems: pa.Array
    rejects: Sequence[Reject]
    order: Any

    def fault(self, failing: pa.Array, reason: str) -> None:
        self.problems = pc.coalesce(self.problems, pc.if_else(failing, reason, NO_TEXT))

    def demand(self, *names: str) -> None:
        for name in names:
            self.fault(self.columns[name].is_null(), f"The row has no {name}. Fill it in.")

    def parse_combinations(self) -> None:
        self.parse_with(
            "combination", "pool", lambda text, pool: pool and spellings.parse_combination(POOLS[pool], text)
        )
        self.columns["combination"] = self.columns["combination"].fill_null("")

    def parse_with(self, name: str, other: str, parse: Callable[[str, Any], Any], kind: Any = None) -> None:
        """Parse a column whose meaning depends on another's. Python sees each distinct pair."""
        texts, contexts = (self.columns[each].dictionary_encode(null_encoding="encode") for each in (name, other))
        width = len(contexts.dictionary)
        pairs = pc.add(pc.multiply(texts.indices.cast(pa.int64()), width), contexts.indices).dictionary_encode()
        words, givens = texts.dictionary.to_pylist(), contexts.dictionary.to_pylist()
        values: list[Any] = [None] * len(pairs.dictionary)
        faults: list[str | None] = [None] * len(values)
        for at, pair in enumerate(pairs.dictionary.to_pylist()):
            text = words[pair // width]
            try:
                values[at] = None if text is None or is_unknown(text) else parse(text, givens[pair % width])
            except ValueError as error:
                faults[at] = f'{name} "{shown(text)}" {error}.'
        self.columns[name] = pa.array(values, kind or pa.string()).take(pairs.indices)
        self.problems = pc.coalesce(self.problems, pa.array(faults, pa.string()).take(pairs.indices))

    def batch(self, *names: str) -> Batch:
        bad = self.problems.is_valid()
        faulty = zip(
            self.columns["file_row"].filter(bad).to_pylist(), self.problems.drop_null().to_pylist(), strict=True
        )
        rows = pa.table({name: self.columns[name] for name in (*names, "file_row")}).filter(pc.invert(bad))
        return Batch(rows, [*self.rejects, *(Reject(*each) for each in faulty)])


def _typed(path: Path, required: Sequence[str], optional: Collection[str], dates: str | None) -> Iterator[_Rows]:
    words = {name: [name, *_OTHER_NAMES.get(name, ())] for name in [*required, *optional]}
    table = open_table(path, [word for each in words.values() for word in each])
    found: Mapping[str, int] = {name: at for name, each in words.items() if (at := table.find(each)) is not None}
    if missing := [name for name in required if name not in found]:
        raise UnreadableFile(f"The file has no column {' or '.join(missing)}. {describe_header(table)}")
    # A race is read as in a file of results, so that the two find each other.
    fields = [each for each in RESULTS.fields if each.name in _RACE] + _OWN_FIELDS
    reader = FieldReader(
        fields,
        pa.schema({each.target: _TYPES.get(each.target, pa.string()) for each in fields}),
        sources={name: [name] for name in found},
        columns={name: Source(table, at) for name, at in found.items()},
        constants={},
        spellings={},
        settled={(date_order, None): dates} if dates else {},
    )
    seen = rejected = 0
    for rows in table.batches(found):
        empty = pa.RecordBatch.from_pylist([], rows.cells.schema)
        cells = next(iter(rows.cells.combine_chunks().to_batches()), empty)
        columns, problems = reader.read(cells)
        columns["race_key"] = pc.binary_join_element_wise(columns["course_key"], columns["race_key"], " ")
        columns["file_row"] = cells["row"].cast(pa.int32())
        typed = _Rows(columns, problems, rows.rejects, dates or reader.settled.get((date_order, "date")))
        yield typed
        seen += len(cells) + len(rows.rejects)
        rejected += len(rows.rejects) + len(cells) - typed.problems.null_count
        if rejected > max(seen / 2, MAX_REJECTS):
            first = min(typed.batch().rejects)
            raise UnreadableFile(
                f"{rejected:,} of its first {seen:,} rows cannot be used, such as row {first.row}: {first.reason}"
            )
    if not seen:
        raise UnreadableFile(NO_ROWS)
