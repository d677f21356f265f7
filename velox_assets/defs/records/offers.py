"""From what a user asks to import, the files to queue and the options that each is read with."""

import datetime as dt
import posixpath
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from velox_assets.errors import VeloxError
from velox_assets.readers.catalogues import CATALOGUE
from velox_assets.readers.layouts import Kind, Layout, load_layout
from velox_assets.readers.result_fields import RESULTS
from velox_assets.readers.results import part_of_pair
from velox_assets.readers.sources import Found, find_tables
from velox_assets.readers.spellings import parse_currency
from velox_assets.storage.home import Home
from velox_assets.storage.intake import Offer
from velox_assets.storage.store import content_hash, original_key

_MAX_SALE_NAME = 100


@contextmanager
def offer_results(home: Home, paths: Sequence[Path], layout: str | None, dates: str | None) -> Iterator[list[Offer]]:
    chosen = _layout(layout, RESULTS)
    with tempfile.TemporaryDirectory(dir=home.folder("scratch")) as scratch:
        found = find_tables(paths, Path(scratch))
        pairs = _pairs(found, chosen)
        offers = []
        for file in found:
            if file in pairs.values():
                continue
            # The file of races is an option of its runners' file, so a change to either is a new import.
            races = _keep(home, pairs[file].path) if file in pairs else None
            offers.append(_offer(file, chosen, {"dates": dates, "races": races}))
        yield offers


@contextmanager
def offer_catalogues(
    home: Home, paths: Sequence[Path], sale: str, date: dt.date, layout: str | None, options: Mapping[str, Any]
) -> Iterator[list[Offer]]:
    sale, currency = sale.strip(), options.get("currency")
    if not 0 < len(sale) <= _MAX_SALE_NAME or not sale.isprintable():
        raise VeloxError(f"--sale must be a name of 1 to {_MAX_SALE_NAME} letters, such as keeneland-2024.")
    try:
        currency = currency and parse_currency(currency)
    except ValueError as error:
        raise VeloxError(f'--currency "{currency}" {error}.') from None
    given = {**options, "sale": sale, "date": date.isoformat(), "currency": currency}
    chosen = _layout(layout, CATALOGUE)
    with tempfile.TemporaryDirectory(dir=home.folder("scratch")) as scratch:
        found = find_tables(paths, Path(scratch))
        if options.get("replace") and len(found) > 1:
            raise VeloxError(f"--replace takes one file, the whole catalogue, and there are {len(found)}.")
        yield [_offer(file, chosen, given) for file in found]


@contextmanager
def offer_tables(home: Home, paths: Sequence[Path], options: Mapping[str, Any]) -> Iterator[list[Offer]]:
    """Files that have one layout, such as dividends."""
    with tempfile.TemporaryDirectory(dir=home.folder("scratch")) as scratch:
        yield [_offer(file, None, options) for file in find_tables(paths, Path(scratch))]


@contextmanager
def offer_ratings(home: Home, paths: Sequence[Path], date: dt.date | None) -> Iterator[list[Offer]]:
    """Stored imports of ratings name their date even where there is none, and these must equal them."""
    with offer_tables(home, paths, {}) as offers:
        yield [replace(offer, options={**offer.options, "date": date}) for offer in offers]


def is_half_of_pair(path: Path, layout: str | None) -> bool:
    return part_of_pair(path, _layout(layout, RESULTS)) is not None


def _layout(name_or_file: str | None, kind: Kind) -> Layout | None:
    return None if name_or_file is None else load_layout(name_or_file, kind)


def _offer(file: Found, layout: Layout | None, options: Mapping[str, Any]) -> Offer:
    # The layout itself is queued, since its file may have changed or gone by the time that it is needed.
    written = layout and layout.model_dump(exclude_defaults=True)
    given = {**options, "layout": written, "refused": file.refused}
    return Offer(file.path, {name: value for name, value in given.items() if value}, file.name)


def _pairs(found: Sequence[Found], layout: Layout | None) -> dict[Found, Found]:
    """Each file of runners with its file of races: the only one given, or the only one in its folder."""
    parts = defaultdict(list)
    for file in found:
        parts[part_of_pair(file.path, layout) if len(found) > 1 else None].append(file)
    pairs = {}
    for runners in parts["runners"]:
        folder = posixpath.dirname(runners.name)
        beside = [races for races in parts["races"] if posixpath.dirname(races.name) == folder]
        if len(candidates := beside or parts["races"]) == 1:
            pairs[runners] = candidates[0]
    return pairs


def _keep(home: Home, path: Path) -> str:
    sha256 = content_hash(path)
    home.store.put(original_key(sha256), path)
    return sha256
