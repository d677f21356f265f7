"""A manifest: the table that ties media files to hips."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from velox_assets.errors import VeloxError
from velox_assets.readers.cells import date_order, normalise_hip, parse_date, parse_number
from velox_assets.readers.keypoints import KEYPOINT_SUFFIXES
from velox_assets.readers.media_names import DICOM_SUFFIXES, PICTURE_SUFFIXES, VIDEO_SUFFIXES, folded, take_name
from velox_assets.readers.tables import UnreadableFile, read_table

_COLUMNS = {
    "file": ["file name", "path", "video", "clip", "photo", "scan"],
    "hip": ["lot", "hip no", "hip number", "lot no", "lot number"],
    "taken": ["date", "date taken"],
    "fps": ["frame rate"],
}
# A row that names a file of one family says nothing of another family's file of the same stem.
_FAMILIES = {
    suffix: family
    for family in (VIDEO_SUFFIXES + KEYPOINT_SUFFIXES, PICTURE_SUFFIXES, DICOM_SUFFIXES)
    for suffix in family
}


@dataclass(frozen=True)
class Entry:
    """What a manifest says of one file, or the problem with what it says."""

    hip: str | None = None
    taken: dt.date | None = None
    fps: float | None = None
    problem: str | None = None
    listed: bool = True
    """False where the hip was only read from the file's name."""


@dataclass(frozen=True)
class _Row:
    number: int
    folders: tuple[str, ...]
    suffix: str
    entry: Entry


@dataclass
class Manifest:
    name: str
    rows_by_take: dict[str, list[_Row]]
    unused_rows: set[int] = field(default_factory=set)

    def look_up(self, path: PurePath) -> Entry | None:
        """A file's entry. A video's row serves its keypoint file too, and the other way round."""
        folders = tuple(map(folded, path.parent.parts))
        family = _FAMILIES.get(path.suffix.casefold())
        # A scanner may name its files with numbers and dots, and no suffix.
        take = take_name(path) if family else folded(path.name)
        rows = [
            row
            for row in self.rows_by_take.get(take, [])
            if folders[max(len(folders) - len(row.folders), 0) :] == row.folders
            and _FAMILIES.get(row.suffix, family) == family
        ]
        if not rows:
            return None
        self.unused_rows -= {row.number for row in rows}

        def closeness(row: _Row) -> tuple[int, bool]:
            return len(row.folders), row.suffix == path.suffix.casefold()

        rows = [row for row in rows if closeness(row) == max(map(closeness, rows))]
        if len({row.entry for row in rows}) > 1:
            numbers = " and ".join(str(row.number) for row in rows)
            return Entry(problem=f"Rows {numbers} of {self.name} disagree about it. Keep one of them.")
        return rows[0].entry


def _entry(cells: dict[str, Any], parsers: dict[str, Callable[[str], Any]], manifest: str) -> Entry:
    where = f"In row {cells['row']} of {manifest},"
    if not cells["hip"]:
        return Entry(problem=f"{where} the hip is empty. Fill it in.")
    values: dict[str, Any] = {}
    for column, parse in parsers.items():
        try:
            values[column] = parse(cells[column]) if cells[column] else None
        except ValueError as error:
            return Entry(problem=f'{where} {column} "{cells[column]}" {error}.')
    return Entry(**values)


def read_manifest(path: Path) -> Manifest:
    try:
        table = read_table(path, _COLUMNS, required=["file", "hip"])
    except UnreadableFile as error:
        raise VeloxError(f"{path}: {error}") from None
    # A row that cannot be read may be the one that corrects a file's name, so nothing goes ahead.
    for reject in table.rejects:
        raise VeloxError(f"{path}, row {reject.row}: {reject.reason}")
    order = date_order(table.cells["taken"].drop_null().to_pylist())
    parsers: dict[str, Callable[[str], Any]] = {
        "hip": normalise_hip,
        "taken": lambda text: parse_date(text, order),
        "fps": parse_number,
    }
    manifest = Manifest(path.name, defaultdict(list))
    for cells in table.cells.to_pylist():
        file = PurePosixPath((cells["file"] or "?").replace("\\", "/"))
        suffix = file.suffix.casefold()
        take = take_name(file) if suffix in _FAMILIES else folded(file.name)
        folders = tuple(folded(part) for part in file.parent.parts if part != "..")
        entry = _entry(cells, parsers, path.name)
        manifest.rows_by_take[take].append(_Row(cells["row"], folders, suffix, entry))
        manifest.unused_rows.add(cells["row"])
    return manifest
