"""The folder into which users drop files: which are new, and which must wait. No file is moved or changed."""

import datetime as dt
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from psycopg2.extras import execute_values

from velox_assets.errors import VeloxError
from velox_assets.storage.home import Home

FOLDERS = {
    "results": "results",
    "catalogue": "catalogues",
    "media": "media",
    "ratings": "ratings",
    "dividends": "dividends",
    "pools": "pools",
    "workouts": "workouts",
}
"""The folder for each kind of file."""
OPTIONS = "options.toml"
COPYING = "It is still being copied."
# A copy of thousands of clips is taken in a few batches, and not held up until its last.
_LONGEST_WAIT_FOR_OTHERS_S = 300
_MANIFEST = re.compile(r"manifest\.(csv|tsv|xlsx?|parquet)", re.IGNORECASE)
# What browsers, Excel, sync clients and the systems leave beside a user's files.
_UNFINISHED = re.compile(
    r"^(\.|~|__MACOSX$|Thumbs\.db$|desktop\.ini$)|(~|\.(part|partial|filepart|crdownload|download|tmp))$", re.IGNORECASE
)
_DATED = re.compile(r"(?P<sale>.+?)\s+(?P<date>\d{4}-\d\d-\d\d)")


@dataclass(frozen=True)
class Arrival:
    path: Path
    name: str
    """Its path within the inbox."""
    stamp: str
    """Changes with the file, and with the files that say how to read it."""
    modified: float
    guides: tuple[Path, ...]
    """The options, layouts and manifests of its folder and of those above it, outermost first."""
    sale: str | None = None
    date: str | None = None
    """A sale's first day, where the name gives it."""
    waits: str | None = None

    @property
    def manifest(self) -> Path | None:
        return next((path for path in reversed(self.guides) if _MANIFEST.fullmatch(path.name)), None)


def inbox_folder(home: Home) -> Path:
    return home.settings.home / Path(home.settings.upkeep.inbox).expanduser()


def make_folders(home: Home) -> Path:
    folder = inbox_folder(home)
    try:
        for name in FOLDERS.values():
            (folder / name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise VeloxError(f"The inbox {folder} cannot be made ({error.strerror}). Set another in velox.toml.") from None
    return folder


def ready(home: Home, kind: str) -> list[Arrival]:
    return [each for each in arrivals(home, kind) if each.waits is None]


def arrivals(home: Home, kind: str) -> list[Arrival]:
    """The files of a kind that are new or changed, oldest first, so that a correction comes after what it corrects."""
    present = list(files_of(home, kind))
    if not present:
        return []
    # A file that could not be queued gets another try each day, as the cause may have been a full disk.
    taken = dict(
        home.db.rows("select name, stamp from landing.inbox where problem is null or taken_on = %s", [dt.date.today()])
    )
    new = sorted((each for each in present if taken.get(each.name) != each.stamp), key=lambda e: (e.modified, e.name))
    if kind in ("catalogue", "media") and new:
        sales = [row.sale for row in home.db.rows("select sale from records.sales")]
        new = [_with_sale(each, kind, sales) for each in new]
    return _once_copied(new, home.settings.upkeep.settle_s)


def files_of(home: Home, kind: str) -> Iterator[Arrival]:
    root = inbox_folder(home)
    for folder in _entries(root):
        if folder.is_dir() and _kind_of(folder.name) == kind:
            yield from _below(Path(folder.path), folder.name, (), "")


def strays(home: Home) -> list[str]:
    """What lies in the inbox outside its folders, where nothing looks."""
    entries = _entries(inbox_folder(home))
    return [_printable(entry.name) for entry in entries if not (entry.is_dir() and _kind_of(entry.name))]


def mark_taken(home: Home, files: Iterable[Arrival], problem: str | None = None) -> None:
    with home.db.transaction() as cursor:
        execute_values(
            cursor,
            """insert into landing.inbox values %s on conflict (name) do update
               set (stamp, problem, taken_on) = (excluded.stamp, excluded.problem, excluded.taken_on)""",
            list({file.name: (file.name, file.stamp, problem, dt.date.today()) for file in files}.values()),
        )


def refused(home: Home) -> dict[str, str]:
    """Why files that are still there, and unchanged, could not be queued."""
    rows = home.db.rows("select name, stamp, problem from landing.inbox where problem is not null order by name")
    present = {(file.name, file.stamp) for kind in FOLDERS for file in files_of(home, kind)} if rows else set()
    return {row.name: row.problem for row in rows if (row.name, row.stamp) in present}


def _kind_of(folder: str) -> str | None:
    name = folder.lower().replace("catalogs", "catalogues")
    return next((kind for kind, own in FOLDERS.items() if name in (kind, own)), None)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((each for each in entries if not _UNFINISHED.search(each.name)), key=lambda each: each.name)
    except OSError:
        return []


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _below(folder: Path, name: str, guides: tuple[Path, ...], guided: str) -> Iterator[Arrival]:
    files, folders = [], []
    for entry in _entries(folder):
        # A file may be renamed between the listing and the look.
        with suppress(OSError):
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry)
            elif entry.is_file():
                status = entry.stat()
                stamp = f"{status.st_size}@{status.st_mtime_ns} "
                if entry.name.lower().endswith(".toml") or _MANIFEST.fullmatch(entry.name):
                    guides, guided = (*guides, Path(entry.path)), guided + stamp
                else:
                    files.append((entry, stamp, status.st_mtime))
    for entry, stamp, modified in files:
        yield Arrival(Path(entry.path), f"{name}/{_printable(entry.name)}", stamp + guided, modified, guides)
    for entry in folders:
        yield from _below(Path(entry.path), f"{name}/{_printable(entry.name)}", guides, guided)


def _with_sale(file: Arrival, kind: str, sales: list[str]) -> Arrival:
    """A sale is named by the folder that a file is in; a catalogue in none names it itself."""
    _, title, *deeper = PurePosixPath(file.name).parts
    if not deeper:
        if kind == "media":
            return replace(file, waits="Move it into a folder that is named for its sale.")
        title = PurePosixPath(title.removesuffix(".gz")).stem
    dated = None if title in sales else _DATED.fullmatch(title)
    given = dated["sale"] if dated else title.strip()
    known = given if given in sales else next((sale for sale in sales if sale.casefold() == given.casefold()), None)
    if kind == "media" and known is None:
        return replace(file, waits=f'It waits for a catalogue of the sale "{given}".')
    return replace(file, sale=known or given, date=dated["date"] if dated else None)


def _once_copied(files: list[Arrival], settle_s: float) -> list[Arrival]:
    """A file is whole once it lies still and no program is writing it. Files dropped together wait together."""
    paths = {path for file in files if file.waits is None for path in (file.path, *file.guides)}
    still_s = {path: _still_for_s(path) for path in paths}
    changing = {path for path in paths if still_s[path] < settle_s}
    unfinished = changing | _open_to_write(paths - changing)

    def reason(file: Arrival) -> str | None:
        if unfinished.intersection((file.path, *file.guides)):
            return COPYING
        if not os.access(file.path, os.R_OK):
            return "It cannot be read. Give this user permission to read it."
        return COPYING if changing and still_s[file.path] < _LONGEST_WAIT_FOR_OTHERS_S else None

    return [file if file.waits else replace(file, waits=reason(file)) for file in files]


def _still_for_s(path: Path) -> float:
    """A copy may carry the original's time of modification, but never its time of change."""
    try:
        status = path.stat()
    except OSError:
        return 0
    # A file server's clock may be ahead of ours.
    return min(abs(time.time() - moment) for moment in (status.st_mtime, status.st_ctime))


def _open_to_write(paths: set[Path]) -> set[Path]:
    if not paths:
        return set()
    import psutil

    opened = {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        # Only Linux tells what a file is open for.
        if getattr(file, "mode", "w") != "r"
    }
    return {path for path in paths if os.path.realpath(path) in opened}
