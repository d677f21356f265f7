"""CSV, Excel and Parquet files as grids of text, before anything is known of their header."""

import codecs
import csv
import io
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import mode
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.csv

from velox_assets.errors import VeloxError
from velox_assets.readers.cells import is_note

HEAD_ROWS = 60
"""The header must be among this many rows at the top."""
MAX_COLUMNS = 2000
MAX_WORKBOOK_MB = 100

_HEAD_BYTES = 1 << 17
_BLOCK_BYTES = 16 << 20
_BATCH_ROWS = 1 << 17
_SEPARATORS = ",;\t|"
_NOT_A_TABLE = (
    "The file is not UTF-8 text, an Excel workbook or Parquet. "
    'If it is a table, save it as "CSV UTF-8" or as a workbook.'
)
_CUT_OFF = "The file is cut off or damaged ({}). Download or export it again."


class UnreadableFile(VeloxError):
    """Nothing in a file can be used. The message has the cause and the cure, but not the file's name."""


@dataclass(frozen=True)
class Block:
    """A run of rows, numbered as a spreadsheet shows them."""

    rows: np.ndarray
    columns: Sequence[pa.Array]
    ragged: Sequence[tuple[int, list[str]]] = ()
    """Rows that do not have the usual number of cells, and are not in `columns`."""


class Grid(Protocol):
    """One way to read a file: a separator, or a sheet."""

    @property
    def sheet(self) -> str | None: ...

    @property
    def head(self) -> Sequence[Sequence[str]]: ...

    def blocks(self, header_index: int, wanted: Sequence[int]) -> Iterator[Block]:
        """The wanted columns of the rows under the header."""


def open_grids(path: Path) -> Sequence[Grid]:
    """Every way in which a file might be a table. Its first bytes tell its kind, not its name."""
    try:
        with path.open("rb") as stream:
            magic = stream.read(4)
    except OSError as error:
        raise UnreadableFile(f"The file cannot be opened ({error.strerror}). Check its path.") from None
    if magic == b"PAR1":
        return [_Parquet(path)]
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _sheets(path)
    return _delimited(path, "gzip" if magic.startswith(b"\x1f\x8b") else None)


def _delimited(path: Path, compression: str | None) -> list[Grid]:
    text = next(_text(path, compression), "")
    if "\0" in text[:100]:
        raise UnreadableFile(_NOT_A_TABLE)
    separators = [separator for separator in _SEPARATORS if separator in text] or [","]
    return [_Delimited(path, compression, each, _split(text, each, HEAD_ROWS)) for each in separators]


def _text(path: Path, compression: str | None) -> Iterator[str]:
    try:
        with pa.input_stream(str(path), compression) as stream:
            yield from codecs.iterdecode(iter(lambda: stream.read(_HEAD_BYTES), b""), "utf-8-sig")
    except UnicodeDecodeError as error:
        cut_off = _CUT_OFF.format("it ends in the middle of a letter")
        raise UnreadableFile(cut_off if "unexpected end" in error.reason else _NOT_A_TABLE) from None
    except (OSError, pa.ArrowException):
        raise UnreadableFile(_CUT_OFF.format("its compressed data ends early")) from None


def _split(text: str, separator: str, limit: int) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text[:_HEAD_BYTES], newline=""), delimiter=separator, skipinitialspace=True)
    return list(itertools.islice(rows, limit))


@dataclass(frozen=True)
class _Delimited:
    path: Path
    compression: str | None
    separator: str
    head: Sequence[Sequence[str]]
    sheet: None = None

    @cached_property
    def last_line(self) -> str:
        """What follows the last line break. Getting there proves that the whole file is text."""
        end = "".join(deque(_text(self.path, self.compression), maxlen=2))
        return end[max(end.rfind("\n"), end.rfind("\r")) + 1 :].strip()

    def blocks(self, header_index: int, wanted: Sequence[int]) -> Iterator[Block]:
        header, last_line = self.head[header_index], self.last_line
        # Some writers end each row with a separator, but not the header.
        spare = [len(row) for row in self.head[header_index + 1 :] if row and not any(row[len(header) :])]
        width = max(len(header), mode(spare or [0]))
        names = [str(index) for index in range(width)]
        # The last column is read too, since it swallows the rest of the file if its quote is left open.
        read = list(dict.fromkeys([*wanted, *range(len(header) - 1, width)]))
        ragged: deque[tuple[int, str]] = deque()

        def keep(row: pyarrow.csv.InvalidRow) -> str:
            ragged.append((row.number, row.text))
            return "skip"

        last_row, last_cells = 0, [""]
        try:
            with pa.input_stream(str(self.path), self.compression) as stream:
                batches = pyarrow.csv.open_csv(
                    stream,
                    pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.separator,
                        newlines_in_values=True,
                        ignore_empty_lines=False,
                        invalid_row_handler=keep,
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(names, pa.string()),
                        include_columns=[names[index] for index in read],
                        check_utf8=False,
                    ),
                )
                # An empty batch at the end carries ragged rows that no batch came after.
                for batch in itertools.chain(batches, [pa.RecordBatch.from_pylist([], batches.schema)]):
                    odd: list[tuple[int, list[str]]] = []
                    # Arrow parses ahead, so some ragged rows belong to later batches.
                    while ragged and ragged[0][0] <= last_row + len(batch) + len(odd) + 1:
                        row, text = ragged.popleft()
                        odd.append((row, (_split(text, self.separator, 1) or [[]])[0]))
                    if not odd and not len(batch):
                        continue
                    rows = np.arange(last_row + 1, last_row + len(batch) + len(odd) + 1)
                    last_row = int(rows[-1])
                    rows = np.setdiff1d(rows, [row for row, _ in odd], assume_unique=True)
                    if odd and odd[-1][0] == last_row:
                        last_cells = odd[-1][1]
                    else:
                        last_cells = [""] * (width - 1) + [batch[names[-1]][-1].as_py()]
                    under = int(np.searchsorted(rows, header_index + 1, side="right"))
                    odd = [entry for entry in odd if entry[0] > header_index + 1]
                    yield self._block(rows[under:], batch.slice(under), wanted, len(header), odd)
        except pa.ArrowException:
            raise UnreadableFile(_CUT_OFF.format(f"a quote is left open after row {last_row}")) from None
        if self._ends_mid_row(last_line, last_cells, len(header)):
            raise UnreadableFile(
                _CUT_OFF.format(f"it ends in the middle of row {last_row}, or a quote there is left open")
            )

    def _block(
        self,
        rows: np.ndarray,
        batch: pa.RecordBatch,
        wanted: Sequence[int],
        header_width: int,
        ragged: list[tuple[int, list[str]]],
    ) -> Block:
        # A value beyond the header means that the row's cells have slipped to the right.
        for name in batch.schema.names:
            if int(name) >= header_width and batch[name].buffers()[2]:
                slipped = np.array([bool(cell.strip()) for cell in batch[name].to_pylist()], dtype=bool)
                ragged += [(int(row), ["?"] * (int(name) + 1)) for row in rows[slipped]]
                rows, batch = rows[~slipped], batch.filter(~slipped)
        return Block(rows, [batch[str(index)] for index in wanted], ragged)

    def _ends_mid_row(self, last_line: str, last_cells: Sequence[str], header_width: int) -> bool:
        if last_line and len(last_cells) < header_width and not is_note(last_line.split(self.separator)):
            return True
        opened = last_line.rpartition(self.separator + '"')
        if opened[1] and '"' not in opened[2]:
            return True
        swallowed = last_cells[-1].splitlines()[1:] if last_cells else []
        return any(line.count(self.separator) == header_width - 1 > 1 for line in swallowed[:1])


def _sheets(path: Path) -> list[Grid]:
    import fastexcel

    if path.stat().st_size > MAX_WORKBOOK_MB << 20:
        raise UnreadableFile(f"The workbook is larger than {MAX_WORKBOOK_MB} MB. Save it as CSV.")
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheets: list[Grid] = [
            _Sheet(name, book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string", eager=True))
            for name in book.sheet_names
        ]
    except fastexcel.FastExcelError:
        raise UnreadableFile(
            "The file is not an Excel workbook, or is cut off or locked with a password. Save it again."
        ) from None
    return sheets


@dataclass(frozen=True)
class _Sheet:
    sheet: str
    cells: pa.RecordBatch

    @property
    def head(self) -> Sequence[Sequence[str]]:
        return [[cell or "" for cell in row.values()] for row in self.cells.slice(0, HEAD_ROWS).to_pylist()]

    def blocks(self, header_index: int, wanted: Sequence[int]) -> Iterator[Block]:
        for start in range(header_index + 1, len(self.cells), _BATCH_ROWS):
            cells = self.cells.slice(start, _BATCH_ROWS)
            rows = np.arange(start + 1, start + len(cells) + 1)
            yield Block(rows, [cells.column(index).cast(pa.string()) for index in wanted])


class _Parquet:
    sheet = None

    def __init__(self, path: Path) -> None:
        from pyarrow.parquet import ParquetFile

        try:
            self._file = ParquetFile(path)
            self.head = [self._file.schema_arrow.names]
        except (OSError, UnicodeDecodeError, pa.ArrowException):
            raise UnreadableFile(_CUT_OFF.format("Parquet's index is missing")) from None

    def blocks(self, header_index: int, wanted: Sequence[int]) -> Iterator[Block]:
        names = [self.head[header_index][index] for index in wanted]
        first = 2  # as if the names were a header row
        try:
            for batch in self._file.iter_batches(_BATCH_ROWS, columns=list(dict.fromkeys(names))):
                rows = np.arange(first, first + len(batch))
                batch.validate(full=True)
                yield Block(rows, [batch[name].cast(pa.string()) for name in names])
                first += len(batch)
        except (OSError, KeyError, UnicodeDecodeError, pa.ArrowException):
            raise UnreadableFile(_CUT_OFF.format("a column is not readable text, numbers or dates")) from None
