"""From the paths that a user names to the files to queue, each with its medium, hip, date and frame rate."""

import dataclasses
import datetime as dt
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from velox_assets.progress import say
from velox_assets.readers.manifest import Entry, Manifest, read_manifest
from velox_assets.readers.media import FoundFile, guess_medium
from velox_assets.readers.media_names import UnknownHip, find_hip, take_name
from velox_assets.readers.media_zips import unpacked
from velox_assets.storage.home import Home
from velox_assets.storage.intake import Offer
from velox_assets.storage.media_records import held_media, stated_before
from velox_assets.storage.store import content_hash

_ROWS_SHOWN = 10


def _identify(file: FoundFile, manifest: Manifest | None) -> Entry:
    """Whose file it is: by the manifest where that lists it, or else by its name."""
    if manifest and (entry := manifest.look_up(file.path.absolute())):
        return entry
    try:
        return Entry(hip=find_hip(file.path, file.folders), listed=False)
    except UnknownHip as error:
        return Entry(problem=f"It is not in {manifest.name}. {error}" if manifest else str(error), listed=False)


def _with_earlier_word(entry: Entry, path: Path, held: Sequence[Any]) -> Entry:
    """What the user once said of a file stands until they say otherwise. A plain import does not undo it."""
    if not held or (entry.listed and entry.problem):
        return entry
    try:
        sha256 = content_hash(path)
    except OSError:
        return entry  # queueing it says why it cannot be read
    same = [row for row in held if row.sha256 == sha256]
    if (before := min(same, key=lambda row: row.hip != entry.hip, default=None)) is None:
        return entry
    if before.listed and not entry.listed:
        entry = dataclasses.replace(entry, hip=before.hip, problem=None, listed=True)
    return dataclasses.replace(entry, taken=entry.taken or before.stated_taken, fps=entry.fps or before.stated_fps)


def _medium(path: Path, held: Sequence[Any]) -> str:
    """A file that the sale holds stays what it was imported as, whatever it looks like."""
    with suppress(OSError):
        sha256 = content_hash(path) if held else None
        for row in held:
            if row.sha256 == sha256:
                return str(row.medium)
    return guess_medium(path)


def media_offers(
    home: Home,
    files: Iterable[FoundFile],
    sale: str,
    scratch: Path,
    *,
    kind: str | None,
    taken: dt.date | None,
    fps: float | None,
    manifest: Path | None,
) -> list[Offer]:
    """Without a `kind`, each file is taken for what it is. Zips are unpacked in `scratch`."""
    listed = read_manifest(manifest) if manifest else None
    stated, held = stated_before(home, sale), held_media(home, sale)
    offers = []
    for arrival in (arrival for found in files for arrival in unpacked(found, scratch)):
        file, content = arrival.file, arrival.content
        if manifest and content.samefile(manifest):
            continue
        name = os.fsencode(file.path).decode(errors="replace")
        take = take_name(Path(name))
        entry = _with_earlier_word(_identify(file, listed), content, stated.get(take, []))
        options: dict[str, Any] = {"sale": sale, "hip": entry.hip, "take": take, "problem": entry.problem}
        medium = kind or _medium(content, held.get(take, []))
        # In a mixed folder, --fps speaks of the walks. Given to a scan, it would falsify the heart rate.
        rate = (fps if medium == (kind or "walk") else None) or entry.fps
        options |= {"taken": taken or entry.taken, "fps": None if medium == "photo" else rate}
        if medium != "walk":
            options["medium"] = medium
        if arrival.refused:
            options["refused"] = arrival.refused
        offers.append(Offer(content, {**options, "listed": True} if entry.listed else options, name))
    if listed and (unused := sorted(listed.unused_rows)):
        rows = ", ".join(map(str, unused[:_ROWS_SHOWN])) + (", ..." if len(unused) > _ROWS_SHOWN else "")
        say(f"{manifest}: {len(unused):,} rows name no file that was given (row {rows}).")
    return offers
