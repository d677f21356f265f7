"""An asset for each folder of the inbox. It queues new files just as `velox import` does."""

import datetime as dt
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg

from velox_assets.defs.resources import HomeResource
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.storage.home import Home
from velox_assets.storage.intake import Offer, queue_files
from velox_assets.upkeep import inbox, notices
from velox_assets.upkeep.inbox import Arrival


def _inbox_asset(kind: str) -> dg.AssetsDefinition:
    folder = inbox.FOLDERS[kind]

    @dg.asset(
        name=f"dropped_{folder}",
        group_name="inbox",
        kinds={"python"},
        description=f"The new and changed files of the inbox's folder `{folder}`, copied in and queued.",
    )
    def dropped(home: HomeResource) -> dg.MaterializeResult:
        groups = defaultdict(list)
        for file in inbox.ready(home, kind):
            groups[file.sale, file.date, file.guides].append(file)
        queued = [name for files in groups.values() for name in _take(home, kind, files)]
        return dg.MaterializeResult(metadata={"files": len(queued), "first files": queued[:20]})

    return dropped


def _take(home: Home, kind: str, files: Sequence[Arrival]) -> list[str]:
    """Queue files that are read alike. Wrong options do not fail the run, as a full disk does."""
    with ExitStack() as stack:
        try:
            offers = stack.enter_context(_offers(home, kind, files))
        except VeloxError as error:
            inbox.mark_taken(home, files, str(error))
            say(f"  {files[0].name} was not taken. {error}")
            notices.tell(home, "failure", f"{files[0].name} was not taken from the inbox. {error}", files=len(files))
            return []
        queue_files(home, kind, offers)
    inbox.mark_taken(home, files)
    return [file.name for file in files]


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
        with offer_catalogues(home, paths, str(first.sale), date, given.layout, options) as offers:
            yield offers
    elif kind == "media":
        with tempfile.TemporaryDirectory(dir=home.folder("cache")) as scratch:
            yield _media_offers(home, files, Path(scratch), given.kind, given.taken, given.fps)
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


def _media_offers(
    home: Home, files: Sequence[Arrival], scratch: Path, kind: str | None, taken: dt.date | None, fps: float | None
) -> list[Offer]:
    from velox_assets.defs.media.offers import media_offers
    from velox_assets.readers.media import BY_PRODUCT, FoundFile

    # The sale's own folder is left out, since a year in its name is no hip.
    found = [
        FoundFile(file.path, Path(file.name).parts[2:-1])
        for file in files
        if not any(map(BY_PRODUCT.search, Path(file.name).parts))
    ]
    first = files[0]
    return media_offers(home, found, str(first.sale), scratch, kind=kind, taken=taken, fps=fps, manifest=first.manifest)


ASSETS = {f"inbox_{kind}": [_inbox_asset(kind)] for kind in inbox.FOLDERS}
