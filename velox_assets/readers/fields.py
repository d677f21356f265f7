"""Columns of text into typed columns. Python sees each distinct value, never each row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from velox_assets.readers.cells import Ambiguous, fold, is_unknown
from velox_assets.readers.tables import NO_TEXT, Table, UnreadableFile, bytes_of, shown

MAX_TEXT = 500
_UNKNOWN_NAMES = pa.array(["", "-", "--", "---", "–", "—", "?", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "nan"])


@dataclass(frozen=True)
class Field:
    """One thing that a layout's column tells. Of several with one target, the first with a value wins."""

    name: str
    """Its key in a layout."""
    target: str
    parse: Callable[..., Any] | None = None
    """From one cell's text. Free text has none, and goes through `tidy` whole."""
    settle: Callable[[list[str]], Any] | None = None
    """From a whole column, the second argument of `parse` for cells that are ambiguous without it."""
    tidy: Callable[[pa.Array], pa.Array] = lambda column: column
    largest: bool = False
    """Of several columns, take the largest value instead of the first."""


@dataclass(frozen=True)
class Source:
    """One column of a user's table."""

    table: Table
    index: int

    @property
    def label(self) -> str:
        return shown(self.table.header[self.index].strip())


@dataclass
class FieldReader:
    """Reads the fields of one file, batch after batch."""

    fields: Sequence[Field]
    schema: pa.Schema
    sources: Mapping[str, Sequence[str]]
    """For each field's name, its columns in a batch."""
    columns: Mapping[str, Source]
    constants: Mapping[str, Any]
    """The typed value of a target wherever no column gives one."""
    spellings: Mapping[str, Mapping[str, str]]
    settled: dict[tuple[Any, str | None], Any] = field(default_factory=dict)
    """What a `settle` function found in a column, or was told for all columns (None)."""

    def read(self, cells: pa.RecordBatch) -> tuple[dict[str, pa.Array], pa.Array]:
        """The schema's columns, and each row's first problem or null."""
        typed: dict[str, pa.Array] = {}
        problems = pa.nulls(len(cells), pa.string())
        for each in self.fields:
            for name in self.sources.get(each.name, ()):
                earlier = None if each.largest else typed.get(each.target)
                if earlier is not None and not earlier.null_count:
                    break
                text = cells[name] if earlier is None else pc.if_else(earlier.is_null(), cells[name], NO_TEXT)
                values, faults = self._convert(each, name, text, cells["row"])
                combine = pc.max_element_wise if each.largest else pc.coalesce
                typed[each.target] = combine(typed[each.target], values) if each.target in typed else values
                if faults is not None:
                    problems = pc.coalesce(problems, faults)
        for column in self.schema:
            values = typed.get(column.name, pa.nulls(len(cells), column.type))
            constant = self.constants.get(column.name)
            typed[column.name] = values if constant is None else values.fill_null(constant)
        return typed, problems

    def _convert(self, each: Field, name: str, text: pa.Array, rows: pa.Array) -> tuple[pa.Array, Any]:
        label, respell = self.columns[name].label, self.spellings.get(each.name)
        if each.parse is None and not respell:
            return _free_text(each, label, text)
        encoded = text.dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        if respell:
            distinct = [respell.get(fold(cell), cell) for cell in distinct]
        if each.parse is None:
            return _free_text(each, label, pa.array(distinct, pa.string()).take(encoded.indices))
        values, faults = [], {}
        for at, cell in enumerate(distinct):
            value, error = _attempt(each.parse, cell, self.settled.get((each.settle, None)))
            if isinstance(error, Ambiguous):
                value, error = _attempt(each.parse, cell, self._settle(each, name))
            if isinstance(error, Ambiguous):
                row = rows[encoded.indices.index(at).as_py()]
                cure = ", or give --dates day-first or --dates month-first" if "day" in str(error) else ""
                raise UnreadableFile(f'Row {row}: {label} "{shown(cell)}" {error}{cure}.')
            values.append(value)
            if error:
                faults[at] = f'{label} "{shown(cell)}" {error}.'
        typed = pa.array(values, self.schema.field(each.target).type).take(encoded.indices)
        if not faults:
            return typed, None
        return typed, pa.array([faults.get(at) for at in range(len(values))]).take(encoded.indices)

    def _settle(self, each: Field, name: str) -> Any:
        if each.settle and (each.settle, name) not in self.settled:
            source = self.columns[name]
            self.settled[each.settle, name] = each.settle(source.table.distinct(source.index))
        return self.settled.get((each.settle, name))


@lru_cache(maxsize=1 << 18)
def _attempt(parse: Callable[..., Any], cell: str, settled: Any) -> tuple[Any, ValueError | None]:
    if is_unknown(cell):
        return None, None
    if len(cell) > MAX_TEXT:
        return None, ValueError(f"is longer than {MAX_TEXT} letters")
    try:
        return parse(cell) if settled is None else parse(cell, settled), None
    except ValueError as error:
        return None, error.with_traceback(None)


def _free_text(each: Field, label: str, text: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    data, overrun = bytes_of(text), None
    if b"\n" in data or b"\r" in data or (pc.max(pc.binary_length(text)).as_py() or 0) > MAX_TEXT:
        swallows_rows = pc.match_substring_regex(text, r"[\r\n](.*[,;\t|]\S){4}")
        fault = f"{label} runs over other rows or past {MAX_TEXT} letters. Look for a quote that is left open."
        overrun = pc.if_else(pc.or_(swallows_rows, pc.greater(pc.utf8_length(text), MAX_TEXT)), fault, NO_TEXT)
    if b"  " in data or b"\xc2\xa0" in data or (np.frombuffer(data, np.uint8) < 32).any():
        text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"[\x00-\x20\x{a0}]+", " "))
    return each.tidy(pc.if_else(pc.is_in(text, _UNKNOWN_NAMES), NO_TEXT, text)), overrun


def whole_numbers(text: pa.Array) -> pa.Array:
    """A column of ids or classes that has a gap comes out of pandas as 12.0."""
    return pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1") if b".0" in bytes_of(text) else text
