"""Columns of text into typed columns. Python sees each distinct value, never each row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from velox_assets.readers.cells import Ambiguous, fold, is_unknown
from velox_assets.readers.tables import Table, UnreadableFile

MAX_TEXT = 500
_UNKNOWN_NAMES = pa.array(["-", "--", "---", "–", "—", "?", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "nan"])
_NO_TEXT = pa.scalar(None, pa.string())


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


@dataclass(frozen=True)
class Source:
    """One column of a user's table."""

    table: Table
    index: int

    @property
    def label(self) -> str:
        return self.table.header[self.index].strip()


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
                earlier = typed.get(each.target)
                if earlier is not None and not earlier.null_count:
                    break
                text = cells[name] if earlier is None else pc.if_else(earlier.is_null(), cells[name], _NO_TEXT)
                values, faults = self._convert(each, name, text, cells["row"])
                typed[each.target] = values if earlier is None else pc.coalesce(earlier, values)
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
            return _free_text(
                each, label, pa.array([cell or None for cell in distinct], pa.string()).take(encoded.indices)
            )
        values, faults = [], {}
        for at, cell in enumerate(distinct):
            value, error = _attempt(each.parse, cell, self.settled.get((each.settle, None)))
            if isinstance(error, Ambiguous):
                value, error = _attempt(each.parse, cell, self._settle(each, name))
            if isinstance(error, Ambiguous):
                row = rows[encoded.indices.index(at).as_py()]
                cure = ", or give --dates day-first or --dates month-first" if "day" in str(error) else ""
                raise UnreadableFile(f'Row {row}: {label} "{cell}" {error}{cure}.')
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


def shown(cell: str) -> str:
    """A cell as a message can quote it."""
    text = "".join(letter if letter.isprintable() else " " for letter in cell[:60])
    return text + "..." * (len(cell) > 60)


def _free_text(each: Field, label: str, text: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    # Looking at the bytes first spares nearly every column a regular expression.
    data = bytes_of(text)
    if b"  " in data or b"\xc2\xa0" in data or (np.frombuffer(data, np.uint8) < 32).any():
        text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"[\x00-\x20\x{a0}]+", " "))
    text = pc.if_else(pc.is_in(text, _UNKNOWN_NAMES), _NO_TEXT, text)
    faults = None
    if (pc.max(pc.binary_length(text)).as_py() or 0) > MAX_TEXT:
        fault = f"{label} is longer than {MAX_TEXT} letters. Look for a quote that is left open."
        faults = pc.if_else(pc.greater(pc.utf8_length(text), MAX_TEXT), fault, _NO_TEXT)
    return each.tidy(text), faults


def bytes_of(text: pa.Array) -> bytes:
    """All of a column's text, run together."""
    data = text.buffers()[2]
    return data.to_pybytes() if data else b""
