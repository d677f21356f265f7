"""An asset for each folder of the inbox. It queues new files just as `velox import` does."""

import datetime as dt
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import dagster as dg

from velox_assets.defs.resources import HomeResource
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.storage.home import Home
from velox_assets.storage.intake import Offer, forget_set_aside, make_way, queue_files
from velox_assets.storage.outages import DatabaseLost
from velox_assets.storage.store import StoreUnavailable
from velox_assets.upkeep import inbox, notices
from velox_assets.upkeep.inbox import Arrival

if TYPE_CHECKING:
    from velox_assets.readers.inbox_options import Options


def _inbox_asset(kind: str) -> dg.AssetsDefinition:
    folder = inbox.FOLDERS[kind]

    @dg.asset(
        name=f"dropped_{folder}",
        group_name="inbox",
        kinds={"python"},
        description=f"The new and changed files of the inbox's folder `{folder}`, copied in and queued.",
    )
    def dropped(home: HomeResource) -> dg.MaterializeResult:
        files = inbox.ready(home, kind)
        forget_set_aside(home, kind, [file.place for file in files if not file.seen])
        queued = _take_media(home, files) if kind == "media" else _take_tables(home, kind, files)
        return dg.MaterializeResult(metadata={"files": len(queued), "first files": queued[:20]})

    return dropped


def _take_media(home: Home, files: Sequence[Arrival]) -> list[str]:
    groups = defaultdict(list)
    for file in files:
        groups[file.sale, file.guides].append(file)
    return [name for alike in groups.values() for name in _take(home, "media", alike)]


def _take_tables(home: Home, kind: str, files: Sequence[Arrival]) -> list[str]:
    """In order. An old file that is read only now, or in a new way, is followed again by those that corrected it."""
    late = [file for file in files if file.seen]
    newer = set(inbox.taken_after(home, kind, late))
    line = sorted([*late, *newer], key=lambda file: (file.modified, file.name))
    line += [file for file in files if not file.seen]
    last_import, queued = "select max(file_id) from landing.files", []
    before = home.db.value(last_import)
    for (is_newer, seen, *_), alike in groupby(line, lambda f: (f in newer, f.seen, f.sale, f.date, f.guides)):
        overtaken = seen and home.db.value(last_import) != before
        if overtaken or not is_newer:
            queued += _take(home, kind, list(alike), again=overtaken)
    return queued


def _take(home: Home, kind: str, files: Sequence[Arrival], *, again: bool = False) -> list[str]:
    """Queue files that are read alike. A fault of theirs does not fail the run, as a full disk does."""
    refused = _queue(home, kind, files, again=again)
    told = dict(home.db.rows("select name, problem from landing.inbox where problem is not null"))
    for problem, alike in refused.items():
        inbox.mark_taken(home, alike, problem)
        say(f"  {alike[0].name} was not taken. {problem}")
        if any(told.get(file.name) != problem for file in alike):
            notices.tell(home, "failure", f"{alike[0].name} was not taken from the inbox. {problem}", files=len(alike))
    left_out = {file for alike in refused.values() for file in alike}
    taken = [file for file in files if file not in left_out]
    inbox.mark_taken(home, taken)
    return [file.name for file in taken]


def _queue(home: Home, kind: str, files: Sequence[Arrival], *, again: bool) -> dict[str, list[Arrival]]:
    """Gives the files that could not be queued, by the reason."""
    try:
        with _offers(home, kind, files) as offers:
            if kind != "media":
                make_way(home.db, kind, offers, always=again)
            queue_files(home, kind, offers)
    except (StoreUnavailable, DatabaseLost):
        raise
    except (VeloxError, OSError) as error:
        # One file that the disk does not give, such as one that is only in a cloud, must not keep out the others.
        names_a_file = any(file.place in str(error) for file in files)
        problem = str(error).removesuffix(" Nothing was imported.")
        if not names_a_file and isinstance(error, OSError):
            raise
        if not names_a_file or len(files) == 1:
            return {problem: list(files)}
        halves = files[: len(files) // 2], files[len(files) // 2 :]
        first, second = (_queue(home, kind, half, again=again) for half in halves)
        return {why: first.get(why, []) + second.get(why, []) for why in first | second}
    return {}


@contextmanager
def _offers(home: Home, kind: str, files: Sequence[Arrival]) -> Iterator[list[Offer]]:
    from velox_assets.defs.records.offers import offer_catalogues, offer_ratings, offer_results, offer_tables
    from velox_assets.readers.inbox_options import read_options

    first, paths = files[0], [file.path for file in files]
    given = read_options([path for path in first.guides if path.name.lower() == inbox.OPTIONS], kind)
    if kind == "results":
        with offer_results(home, _with_pairs(home, files, given.layout), given.layout, given.dates) as offers:
            yield offers
    elif kind == "catalogue":
        options = {"currency": given.currency, "born": given.born, "dates": given.dates, "replace": given.replace}
        date = _sale_date(home, first, given.date)
        with ExitStack() as stack:
            # One at a time, since under `replace` each is the whole catalogue.
            each = (offer_catalogues(home, [path], str(first.sale), date, given.layout, options) for path in paths)
            yield [offer for offers in each for offer in stack.enter_context(offers)]
    elif kind == "media":
        with tempfile.TemporaryDirectory(dir=home.folder("cache")) as scratch:
            yield _media_offers(home, files, Path(scratch), given)
    elif kind == "ratings":
        with offer_ratings(home, paths, given.date) as offers:
            yield offers
    else:
        with offer_tables(home, paths, {"per": None if given.per == 1 else given.per, "dates": given.dates}) as offers:
            yield offers


def _with_pairs(home: Home, files: Sequence[Arrival], layout: str | None) -> list[Path]:
    """A file of runners needs its file of races, whichever of the two has changed."""
    from velox_assets.defs.records.offers import is_half_of_pair

    paths = [file.path for file in files]
    folders = {path.parent for path in paths if is_half_of_pair(path, layout)}
    if not folders:
        return paths
    beside = (file.path for file in inbox.files_of(home, "results") if file.path.parent in folders)
    return [*(path for path in beside if path not in paths and is_half_of_pair(path, layout)), *paths]


def _sale_date(home: Home, file: Arrival, stated: dt.date | None) -> dt.date:
    try:
        named = dt.date.fromisoformat(file.date) if file.date else None
    except ValueError:
        raise VeloxError(f"{file.date} is not a date. Write the year, the month and the day.") from None
    if date := named or stated or home.db.value("select date from records.sales where sale = %s", [file.sale]):
        return date
    raise VeloxError(f'A new sale needs its first day. Put it after the name, as in "{file.sale} 2026-09-14".')


def _media_offers(home: Home, files: Sequence[Arrival], scratch: Path, given: "Options") -> list[Offer]:
    from velox_assets.defs.media.offers import media_offers
    from velox_assets.readers.media import BY_PRODUCT, FoundFile

    # The sale's own folder is left out, since a year in its name is no hip.
    found = [
        FoundFile(file.path, Path(file.name).parts[2:-1])
        for file in _unsettled(home, files, given)
        if not any(map(BY_PRODUCT.search, Path(file.name).parts))
    ]
    sale, manifest = str(files[0].sale), files[0].manifest
    return media_offers(
        home, found, sale, scratch, kind=given.kind, taken=given.taken, fps=given.fps, manifest=manifest
    )


def _unsettled(home: Home, files: Sequence[Arrival], given: "Options") -> Iterator[Arrival]:
    """Less those that the sale holds just as they are described. A manifest's new row must not have all read again."""
    from velox_assets.readers.manifest import Entry, read_manifest

    first = files[0]
    manifest = read_manifest(first.manifest) if first.manifest and any(file.seen for file in files) else None
    rows = "select path, hip, stated_taken, stated_fps, medium from records.media_files where sale = %s"
    held = {path: facts for path, *facts in home.db.rows(rows, [first.sale])}
    for file in files:
        if file.seen and file.place in held:
            entry = (manifest and manifest.look_up(file.path)) or Entry()
            said = (entry.hip, given.taken or entry.taken, given.fps or entry.fps, given.kind)
            if not entry.problem and all(new in (None, old) for new, old in zip(said, held[file.place], strict=True)):
                continue
        yield file


ASSETS = {f"inbox_{kind}": [_inbox_asset(kind)] for kind in inbox.FOLDERS}
