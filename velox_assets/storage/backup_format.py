"""A backup's file: a ZIP archive, so that each member has a checksum and a cut one does not open.

Format 1 holds:

    backup.json              the `Contents`
    velox.toml               where the home has one
    database/tables.sql      pg_dump's statements for before the rows
    database/rows/NUMBER     each table of `Contents.tables`, in the text format of COPY
    database/indexes.sql     pg_dump's statements for after the rows
    store/KEY                the store's files
"""

import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from velox_assets.errors import VeloxError
from velox_assets.progress import progress
from velox_assets.storage.schema import migrations

FORMAT = 1
CONTENTS = "backup.json"
SETTINGS = "velox.toml"
TABLES = "database/tables.sql"
ROWS = "database/rows/"
INDEXES = "database/indexes.sql"
STORE = "store/"
BLOCK_BYTES = 1 << 20

# What zipfile raises depends on which byte is wrong.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, KeyError, RuntimeError, TypeError, ValueError),
)


@dataclass(frozen=True)
class Contents:
    format: int
    velox: str
    made_at: str
    simulated: bool
    migrations: list[int]
    tables: list[str]
    sequences: dict[str, int]
    members: int
    """Of the archive, besides this one."""


def glance_at(file: Path) -> tuple[bool, set[str]] | None:
    """Whether a backup is of simulated horses, and its store's keys. None for any other file."""
    try:
        with zipfile.ZipFile(file) as archive:
            keys = {name.removeprefix(STORE) for name in archive.namelist() if name.startswith(STORE)}
            return Contents(**json.loads(archive.read(CONTENTS))).simulated, keys
    except _DAMAGE:
        return None


@contextmanager
def open_backup(file: Path) -> Iterator[tuple[zipfile.ZipFile, Contents]]:
    """A backup that this release can read, every byte of which has been checked."""
    with file.open("rb") as stream:
        try:
            archive = zipfile.ZipFile(stream)
            contents = _read_contents(file, archive)
            _verify(archive, contents)
        except _DAMAGE as error:
            raise VeloxError(
                f"{file} is damaged, cut short or not a Velox backup ({error}). Nothing was restored. "
                "Copy it again, or use another backup."
            ) from None
        yield archive, contents


def checksum(stream: IO[bytes]) -> int:
    """As the archive keeps for each member."""
    crc = 0
    while block := stream.read(BLOCK_BYTES):
        crc = zlib.crc32(block, crc)
    return crc


def _read_contents(file: Path, archive: zipfile.ZipFile) -> Contents:
    fields = json.loads(archive.read(CONTENTS))
    if fields["format"] > FORMAT or set(fields["migrations"]) - migrations().keys():
        raise VeloxError(f"{file} was made by a newer Velox ({fields['velox']}). Upgrade Velox to restore it.")
    return Contents(**fields)


def _verify(archive: zipfile.ZipFile, contents: Contents) -> None:
    members = archive.infolist()
    if len(members) != contents.members + 1:
        raise ValueError("it does not hold the files that it lists")
    with progress(None, "Checking", total=sum(member.file_size for member in members), unit="B") as bar:
        bar.unit_scale = True
        for member in members:
            if (key := Path(member.filename.removeprefix(STORE))).anchor or ".." in key.parts:
                raise ValueError(f"{member.filename} would lie outside the home")
            with archive.open(member) as stream:
                while block := stream.read(BLOCK_BYTES):
                    bar.update(len(block))
