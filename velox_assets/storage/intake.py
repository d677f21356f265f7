"""The queue of imported files: waiting, landed, accepted, published; or set aside with a reason."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import click
from psycopg2.extras import execute_values

from velox_assets.errors import VeloxError
from velox_assets.progress import progress
from velox_assets.storage.database import Database
from velox_assets.storage.home import Home
from velox_assets.storage.media_queue import WANTS_A_HIP
from velox_assets.storage.store import content_hash, original_key

Status = Literal["waiting", "landed", "accepted", "published", "set_aside"]


@dataclass(frozen=True)
class QueuedFile:
    file_id: int
    path: str
    """As the user named it, for messages. The bytes are in the store, under `key`."""
    sha256: str
    options: Mapping[str, Any]
    status: Status

    @property
    def key(self) -> str:
        return original_key(self.sha256)


@dataclass(frozen=True)
class Offer:
    """A file to import. The same bytes with the same options are the same import."""

    source: Path
    options: Mapping[str, Any]
    name: str | None = None
    """What messages call it, where that is not its path: a member of an archive, say."""

    @property
    def path(self) -> str:
        return click.format_filename(self.name or self.source)

    @property
    def stored_options(self) -> str:
        return json.dumps(self.options, sort_keys=True, default=str)


def queue_files(home: Home, kind: str, offers: Sequence[Offer]) -> list[int]:
    """Keep a copy of each file and queue it. One that was set aside gets another try; others stay put."""
    entries: dict[tuple[str, str], tuple[str, ...]] = {}
    for offer in progress(offers, "Copying files in", unit="file"):
        with _reading(offer):
            sha256 = content_hash(offer.source)
            if not home.store.exists(original_key(sha256)):
                home.store.put(original_key(sha256), offer.source)
        entries.setdefault((sha256, offer.stored_options), (kind, offer.path, sha256, offer.stored_options))
    with home.db.transaction() as cursor:
        queued = execute_values(
            cursor,
            """insert into landing.files as f (kind, path, sha256, options) values %s
               on conflict (kind, sha256, options) do update set
                   path = case f.status when 'set_aside' then excluded.path else f.path end,
                   status = case f.status when 'set_aside' then 'waiting' else f.status end
               returning file_id, status""",
            list(entries.values()),
            fetch=True,
        )
        waiting = [row.file_id for row in queued if row.status == "waiting"]
        cursor.execute("delete from landing.rejects where file_id = any(%s)", [waiting])
    return [row.file_id for row in queued]


def make_way(db: Database, kind: str, offers: Sequence[Offer], *, always: bool) -> None:
    """Let files that were published before be queued anew: all, or those whose path has since held another version."""
    for offer in offers:
        with _reading(offer):
            sha256 = content_hash(offer.source)
        db.execute(
            """update landing.files set options = options || jsonb_build_object('earlier_import', file_id)
               where (kind, sha256, options, status) = (%(kind)s, %(sha256)s, %(options)s::jsonb, 'published')
                   and (%(always)s or file_id <> (
                       select max(file_id) from landing.files
                       where (kind, path) = (%(kind)s, %(path)s) and status <> 'set_aside'))""",
            {"kind": kind, "sha256": sha256, "options": offer.stored_options, "path": offer.path, "always": always},
        )


@contextmanager
def _reading(offer: Offer) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VeloxError(f"{offer.source} cannot be copied in: {error.strerror}. Nothing was imported.") from None


def discard_set_aside(home: Home, file_ids: Sequence[int]) -> None:
    """Drop the copies of those files that were set aside. The user still has them, and may import them again.

    Media that lack only a hip are kept, since the camera's card may be wiped before anyone says whose they are.
    """
    unused = home.db.rows(
        f"""select sha256 from landing.files group by sha256
           having bool_and(status = 'set_aside' and ({WANTS_A_HIP}) is not true) and bool_or(file_id = any(%s))""",
        [list(file_ids)],
    )
    for row in unused:
        home.store.remove(original_key(row.sha256))


def forget_set_aside(home: Home, kind: str, paths: Sequence[str]) -> None:
    """Forget what was set aside of files that have since been saved again, or of their members."""
    rows = home.db.rows(
        f"select file_id, path from landing.files where (kind, status) = (%s, 'set_aside') and not ({WANTS_A_HIP})",
        [kind],
    )
    saved = set(map(Path, paths))
    if file_ids := [row.file_id for row in rows if not saved.isdisjoint((Path(row.path), *Path(row.path).parents))]:
        discard_set_aside(home, file_ids)
        home.db.execute("delete from landing.files where file_id = any(%s)", [file_ids])


def queued_files(db: Database, kind: str, *statuses: Status) -> list[QueuedFile]:
    """The files of a kind that have one of the statuses, oldest first."""
    rows = db.rows(
        """select file_id, path, sha256, options, status from landing.files
           where kind = %s and status = any(%s) order by file_id""",
        [kind, list(statuses)],
    )
    return [QueuedFile(*row) for row in rows]


def set_status(cursor: Any, file_ids: Iterable[int], status: Status) -> None:
    """Move files on. Takes a transaction's cursor, so that their rows move with them, or the database."""
    cursor.execute("update landing.files set status = %s where file_id = any(%s)", [status, list(file_ids)])


def reject_rows(cursor: Any, rejects: Iterable[tuple[int, int | None, str]]) -> None:
    """Record (file_id, row, reason) for rows that are left out while the rest of their file loads."""
    execute_values(cursor, 'insert into landing.rejects (file_id, "row", reason) values %s', rejects, page_size=5000)


def set_aside(db: Database, reasons: Mapping[int, str]) -> None:
    """Refuse whole files, each with its cause and cure."""
    with db.transaction() as cursor:
        reject_rows(cursor, [(file_id, None, reason) for file_id, reason in reasons.items()])
        set_status(cursor, reasons, "set_aside")
