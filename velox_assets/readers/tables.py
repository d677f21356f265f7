"""Any table of a user's, as columns of text under the source's own row numbers."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from velox_assets.readers.cells import fold, is_note
from velox_assets.readers.grids import MAX_COLUMNS, Block, Grid, UnreadableFile, open_grids

NO_ROWS = "The file has a header but no rows. Download or export it again."
NO_TEXT = pa.scalar(None, pa.string())
_NOTHING = pa.scalar("")
_TOTAL = r"^(grand |sub ?)?totals?:?$"


@dataclass(frozen=True, order=True)
class Reject:
    row: int
    reason: str


@dataclass(frozen=True)
class Rows:
    cells: pa.Table
    """`row`, as a spreadsheet numbers it, then trimmed text. An empty cell is null."""
    rejects: Sequence[Reject]
    """Rows that have too many or too few cells to be lined up with the header."""


@lru_cache(maxsize=1 << 14)
def header_key(name: str) -> str:
    """A column's name without what people change: "Horse ID " and "horse_id" are "horseid"."""
    return re.sub(r"[\W_]", "", fold(name))


@dataclass(frozen=True)
class Table:
    grid: Grid
    header_index: int
    header: Sequence[str]
    places: Mapping[str, int]
    """Each column's index by its header key. A second "Stake" is stake2; "Price (USD)" is also price."""

    def find(self, names: Iterable[str]) -> int | None:
        """The index of the first of these columns that the table has."""
        return next((self.places[key] for key in map(header_key, names) if key in self.places), None)

    def batches(self, columns: Mapping[str, int]) -> Iterator[Rows]:
        """The columns at these indices, under these names, a bounded number of rows at a time.

        Empty rows, notes, totals and repeats of the header are left out.
        """
        # The first column is where a row of totals says what it is.
        wanted = [*columns.values(), *{min(self.places.values())}.difference(columns.values())]
        for block in self.grid.blocks(self.header_index, wanted):
            mended, rejects = self._mend(block.ragged)
            if mended:
                block = _merged(block, mended, wanted)
            cells = [_trimmed(column) for column in block.columns]
            table = pa.table([pa.array(block.rows, pa.int64()), *cells[: len(columns)]], names=["row", *columns])
            is_data = self._is_data(cells, wanted)
            yield Rows(table if is_data.all() else table.filter(is_data), rejects)

    def distinct(self, index: int) -> list[str]:
        """Every value of one column."""
        columns = (rows.cells["value"] for rows in self.batches({"value": index}))
        return list({value for column in columns for value in column.drop_null().unique().to_pylist()})

    def _mend(self, ragged: Sequence[tuple[int, list[str]]]) -> tuple[dict[int, list[str]], list[Reject]]:
        """Ragged rows that can be lined up after all, and the rest."""
        width = max(self.places.values()) + 1
        rows, mended, rejects = dict(ragged), {}, []
        for row in sorted(rows):
            cells = rows[row]
            filled = [cell.strip() for cell in cells if cell.strip()]
            following = rows.get(row + 1)
            if filled and following and len(cells) < width and len(following) < width:
                joined = [*cells[:-1], f"{cells[-1]} {following[0]}", *following[1:]]
                if _fits(joined, width):
                    cells, rows[row + 1] = joined, []
            if _fits(cells, width):
                mended[row] = cells
            elif filled and not is_note(filled):
                count = f"The row has {len(cells)} cells and the header has {width}."
                cure = "Put quotes round text that holds the separator, and keep empty cells."
                rejects.append(Reject(row, f"{count} {cure}"))
        return mended, rejects

    def _is_data(self, cells: Sequence[pa.Array], wanted: Sequence[int]) -> np.ndarray:
        filled = np.full(len(cells[0]), len(cells))
        for column in cells:
            if column.null_count:
                filled -= column.is_null().to_numpy(zero_copy_only=False)
        is_data = filled > 0
        leftmost = int(np.argmin(wanted))
        words = f"{_TOTAL}|^{re.escape(self.header[wanted[leftmost]].strip())}$"
        suspect = pc.match_substring_regex(cells[leftmost], words, ignore_case=True).fill_null(False)
        sparse = is_data & (filled <= len(cells) // 2)
        names = {header_key(self.header[index]) for index in wanted}
        for at in np.flatnonzero(suspect.to_numpy(zero_copy_only=False) | (sparse & (filled <= 2))):
            values = [value for column in cells if (value := column[at].as_py())]
            if len(cells) > 2 and is_note(values):
                is_data[at] = False
            elif suspect[at].as_py():
                is_total = re.match(_TOTAL, cells[leftmost][at].as_py(), re.IGNORECASE)
                is_data[at] = not is_total and {header_key(value) for value in values} != names
        return is_data


def open_table(path: Path, known: Collection[str]) -> Table:
    """A file's table. Its header is the row near the top that has most of the `known` column names."""
    keys = {header_key(name) for name in known}
    candidates = []
    for grid in open_grids(path):
        scores = []
        for index, row in enumerate(grid.head):
            named = len(keys.intersection(map(header_key, row[:MAX_COLUMNS])))
            scores.append((named, sum(map(bool, row)), -index))
            if named >= 6:
                break
        if scores:
            named, filled, index = max(scores)
            candidates.append(((named, filled), -index, grid))
    if not candidates or not any(filled for (_, filled), _, _ in candidates):
        raise UnreadableFile("The file is empty. Download or export it again.")
    best, index, grid = max(candidates, key=lambda candidate: candidate[0])
    alike = [f'"{other.sheet}"' for score, _, other in candidates if other.sheet and score[0] > best[0] * 0.6]
    if len(alike) > 1:
        raise UnreadableFile(f"Sheets {' and '.join(alike)} each hold a table. Save each as its own file.")
    header = grid.head[index]
    if len(header) > MAX_COLUMNS:
        raise UnreadableFile(f"The file has more than {MAX_COLUMNS:,} columns. Export only those needed.")
    seen: Counter[str] = Counter()
    places = {}
    for at, name in enumerate(header):
        if key := header_key(name):
            seen[key] += 1
            places[key if seen[key] == 1 else f"{key}{seen[key]}"] = at
    for at, name in enumerate(header):
        if "(" in name and (key := header_key(name.partition("(")[0])):
            places.setdefault(key, at)
    return Table(grid, index, header, places)


def read_table(path: Path, columns: Mapping[str, Sequence[str]], required: Collection[str] = ()) -> Rows:
    """A whole table. `columns` gives each name its other spellings; one that the file lacks is all null."""
    table = open_table(path, [word for name, others in columns.items() for word in (name, *others)])
    found = {name: at for name, others in columns.items() if (at := table.find([name, *others])) is not None}
    if missing := [name for name in required or ([] if found else columns) if name not in found]:
        raise UnreadableFile(f"The file has no column {' or '.join(missing)}. {describe_header(table)}")
    batches = list(table.batches(found))
    if not any(len(rows.cells) or rows.rejects for rows in batches):
        raise UnreadableFile(NO_ROWS)
    cells = pa.concat_tables(rows.cells for rows in batches)
    for name in columns.keys() - found.keys():
        cells = cells.append_column(name, pa.nulls(len(cells), pa.string()))
    return Rows(cells.select(["row", *columns]), [reject for rows in batches for reject in rows.rejects])


def describe_header(table: Table) -> str:
    """The start of what was taken for the header, for a message."""
    names = ", ".join(name.strip() for name in table.header if name.strip())
    return f'Its header reads "{shown(names, 120)}".'


def bytes_of(text: pa.Array) -> bytes:
    """All of a column's text, run together. A look at it spares most columns a regular expression."""
    data = text.buffers()[2]
    return data.to_pybytes() if data else b""


def shown(cell: str, letters: int = 60) -> str:
    """Text as a message can quote it."""
    text = "".join(letter if letter.isprintable() else " " for letter in cell[:letters])
    return text + "..." * (len(cell) > letters)


def _fits(cells: Sequence[str], width: int) -> bool:
    return len(cells) >= width and not any(cell.strip() for cell in cells[width:])


def _merged(block: Block, mended: Mapping[int, Sequence[str]], wanted: Sequence[int]) -> Block:
    rows = np.concatenate([block.rows, list(mended)])
    order = np.argsort(rows)
    columns = [
        pa.concat_arrays([column, pa.array([cells[at] for cells in mended.values()], pa.string())])
        for column, at in zip(block.columns, wanted, strict=True)
    ]
    return Block(rows[order], [column.take(order) for column in columns])


def _trimmed(column: pa.Array) -> pa.Array:
    # Arrow takes a quote that follows a space for part of the text.
    if b' "' in bytes_of(column):
        quoted = pc.match_substring_regex(column, r'^ +".*"$')
        bare = pc.replace_substring(pc.replace_substring_regex(column, r'^ +"(.*)"$', r"\1"), '""', '"')
        column = pc.if_else(quoted, bare, column)
    column = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(column, _NOTHING), NO_TEXT, column)
