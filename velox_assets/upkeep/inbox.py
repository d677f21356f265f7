"""The folder into which users drop files: which are new, and which must wait. No file is moved or changed."""

import datetime as dt
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from psycopg2.extras import execute_values

from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.storage.home import Home
from velox_assets.upkeep.inbox_sales import sale_named, title_of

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
SENSORS = {kind: f"{kind if kind in ('catalogue', 'media') else 'results'}_inbox" for kind in FOLDERS}
OPTIONS = "options.toml"
COPYING = "It is still being copied."
# A copy of thousands of clips is taken in a few batches, and not held up until its last.
_LONGEST_WAIT_FOR_OTHERS_S = 300
_UNREADABLE = "It cannot be read. Give this user permission to read it."
_MANIFEST = re.compile(r"manifest\.(csv|tsv|xlsx?|parquet)", re.IGNORECASE)
# What browsers, Excel, sync clients and the systems leave beside a user's files.
_UNFINISHED = re.compile(
    r"^(\.|~|(__MACOSX|Thumbs\.db|desktop\.ini|Icon\r)$)|(~|\.(part|partial|filepart|crdownload|download|tmp))$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Arrival:
    place: str
    name: str
    """Its path within the inbox."""
    stamp: str
    """Changes with the file, and with the files that say how to read it."""
    modified: float
    guides: tuple[Path, ...]
    """The options, layouts and manifests of its folder and of those above it, outermost first."""
    sale: str | None = None
    date: str | None = None
    """A sale's first day, where its name gives it, or that of a catalogue which came with it."""
    waits: str | None = None
    seen: bool = False
    """It was taken or refused before, and has not been saved since."""

    @property
    def path(self) -> Path:
        return Path(self.place)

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
    noted = home.db.rows(
        """select name, stamp, problem is null or taken_on = %s from landing.inbox
           where split_part(name, '/', 1) = any(%s)""",
        [dt.date.today(), list({each.name.partition("/")[0] for each in present})],
    )
    taken = {name: stamp for name, stamp, stands in noted if stands}
    new = sorted((each for each in present if taken.get(each.name) != each.stamp), key=lambda e: (e.modified, e.name))
    if not new:
        return []
    before = {name: _own(stamp) for name, stamp, _ in noted}
    new = [replace(each, seen=True) if before.get(each.name) == _own(each.stamp) else each for each in new]
    return _once_copied(_with_sales(home, kind, new), home.settings.upkeep.settle_s)


def taken_after(home: Home, kind: str, older: Sequence[Arrival]) -> list[Arrival]:
    """The files that were taken, are still there, and may correct one of these."""
    if not older:
        return []
    taken = dict(home.db.rows("select name, stamp from landing.inbox where problem is null"))
    held = [replace(file, seen=True) for file in files_of(home, kind) if taken.get(file.name) == file.stamp]
    since = {file.sale: file.modified for file in sorted(older, key=lambda file: -file.modified)}
    return [file for file in _with_sales(home, kind, held) if file.modified > since.get(file.sale, float("inf"))]


def let_settle(home: Home) -> None:
    """For a command, which may follow a copy at once, and looks only once."""
    if any(file.waits == COPYING for kind in FOLDERS for file in arrivals(home, kind)):
        say("Waiting for the inbox's files to lie still...")
        time.sleep(min(home.settings.upkeep.settle_s, _LONGEST_WAIT_FOR_OTHERS_S))


def files_of(home: Home, kind: str) -> Iterator[Arrival]:
    for folder in _top(home):
        if folder.is_dir() and _kind_of(folder.name) == kind:
            yield from _below(Path(folder.path), folder.name, (), "", ())


def strays(home: Home) -> list[str]:
    """What lies in the inbox outside its folders, where nothing looks."""
    return [_printable(entry.name) for entry in _top(home) if not (entry.is_dir() and _kind_of(entry.name))]


def mark_taken(home: Home, files: Iterable[Arrival], problem: str | None = None) -> None:
    with home.db.transaction() as cursor:
        execute_values(
            cursor,
            """insert into landing.inbox values %s on conflict (name) do update
               set (stamp, problem, taken_on) = (excluded.stamp, excluded.problem, excluded.taken_on)""",
            list({file.name: (file.name, file.stamp, problem, dt.date.today()) for file in files}.values()),
        )


def retry_after_catalogues(home: Home) -> None:
    """Have those files taken again that lacked a sale or a lot, where that may now be there."""
    home.db.execute(
        """update landing.inbox set taken_on = '-infinity' where problem is not null;
           delete from landing.inbox where name in (
               select unnest(array[name, substring(name from '(?i)^.*?\\.zip')])
               from landing.files join landing.rejects using (file_id)
                   join records.lots on (lots.sale, lots.hip) = (options ->> 'sale', options ->> 'hip'),
                   translate(substr(path, length(%(inbox)s) + 1), %(separator)s, '/') as name
               where kind = 'media' and files.status = 'set_aside' and strpos(reason, ' has no hip ') > 0
                   and starts_with(path, %(inbox)s) and path not in (select path from records.media_files))""",
        {"inbox": f"{inbox_folder(home)}{os.sep}", "separator": os.sep},
    )


def is_in_inbox(home: Home, path: str) -> bool:
    return Path(path).is_relative_to(inbox_folder(home))


def refused(home: Home) -> dict[str, str]:
    """Why files that are still there, and unchanged, could not be queued."""
    rows = home.db.rows("select name, stamp, problem from landing.inbox where problem is not null order by name")
    kinds = {kind for row in rows if (kind := _kind_of(row.name.partition("/")[0]))}
    present = {(file.name, file.stamp) for kind in kinds for file in files_of(home, kind)}
    return {row.name: row.problem for row in rows if (row.name, row.stamp) in present}


def _kind_of(folder: str) -> str | None:
    name = folder.lower().replace("catalogs", "catalogues")
    return next((kind for kind, own in FOLDERS.items() if name in (kind, own)), None)


def _own(stamp: str) -> str:
    return stamp.partition(" ")[0]


def _top(home: Home) -> list[os.DirEntry[str]]:
    try:
        return _entries(inbox_folder(home))
    except OSError:
        return []


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((each for each in entries if not _UNFINISHED.search(each.name)), key=lambda each: each.name)


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _below(
    folder: Path, name: str, guides: tuple[Path, ...], guided: str, above: tuple[Path, ...]
) -> Iterator[Arrival]:
    try:
        real, entries = folder.resolve(), _entries(folder)
    except OSError:
        yield Arrival(str(folder), name, "", 0, (), waits=_UNREADABLE)
        return
    # A link that leads back up would be followed for ever.
    if any(passed.is_relative_to(real) for passed in above):
        return
    files, folders = [], []
    for entry in entries:
        # A file may be renamed between the listing and the look.
        with suppress(OSError):
            if entry.is_dir():
                folders.append(entry)
            elif entry.is_file():
                status = entry.stat()
                stamp = f"{status.st_size}@{status.st_mtime_ns} "
                if entry.name.lower().endswith(".toml") or _MANIFEST.fullmatch(entry.name):
                    guides, guided = (*guides, Path(entry.path)), guided + stamp
                else:
                    files.append((entry, stamp, status.st_mtime))
    for entry, stamp, modified in files:
        yield Arrival(entry.path, f"{name}/{_printable(entry.name)}", stamp + guided, modified, guides)
    for entry in folders:
        yield from _below(Path(entry.path), f"{name}/{_printable(entry.name)}", guides, guided, (*above, real))


def _with_sales(home: Home, kind: str, files: list[Arrival]) -> list[Arrival]:
    if kind not in ("catalogue", "media"):
        return files
    sales = dict.fromkeys(row.sale for row in home.db.rows("select sale from records.sales"))
    titles = dict.fromkeys(title_of(file.name) for file in files if file.waits is None)
    if kind == "catalogue":
        # A sale's prices may come together with its first catalogue.
        for title in titles:
            sale, date = sale_named(title, sales)
            if date:
                sales.setdefault(sale, date)
    named = {title: sale_named(title, sales) for title in titles}

    def placed(file: Arrival) -> Arrival:
        sale, date = named[title_of(file.name)]
        if kind == "media" and file.name.count("/") == 1:
            return replace(file, waits="Move it into a folder that is named for its sale.")
        if kind == "media" and sale not in sales:
            return replace(file, waits=f'It waits for a catalogue of the sale "{sale}".')
        return replace(file, sale=sale, date=date or sales.get(sale))

    return [file if file.waits else placed(file) for file in files]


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
            return _UNREADABLE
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
    # Resolving every path of a large drop would take seconds.
    names = {Path(path).name for path in opened}
    return {path for path in paths if (path.name in names or path.is_symlink()) and os.path.realpath(path) in opened}
