"""Everything in a home that cannot be rebuilt, into one file and back."""

import dataclasses
import datetime as dt
import glob
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from velox_assets.errors import VeloxError
from velox_assets.progress import progress, say
from velox_assets.storage import services
from velox_assets.storage.backup_database import dump_database, holds_data, load_database
from velox_assets.storage.backup_format import (
    BLOCK_BYTES,
    CONTENTS,
    FORMAT,
    SETTINGS,
    STORE,
    Contents,
    checksum,
    glance_at,
    open_backup,
)
from velox_assets.storage.database import check_locks
from velox_assets.storage.demo_home import is_simulated
from velox_assets.storage.home import Home
from velox_assets.storage.schema import applied_versions
from velox_assets.storage.store import ORIGINALS, Stored, original_key
from velox_assets.storage.turn import take_turn

_LEFT_OUT = ("workbench/", "batches/")
# Even an update of nothing writes here.
_WORKING_FILES = "build/"
# Each file waits for the disk, which takes many together as fast as one.
_WRITERS = 16


def back_up(home: Home, file: Path) -> None:
    """Nothing changes the home meanwhile, so the store and the database agree."""
    folder, target = home.settings.home, file.resolve()
    # Velox empties some of these folders, and takes in what it finds in others.
    if folder in target.parent.parents or target.is_relative_to((folder / "store").resolve()):
        raise VeloxError(f"{file} would be among Velox's own files. Choose a place outside {folder}.")
    with take_turn(home):
        files = [each for each in home.store.keys("") if not each.key.startswith(_LEFT_OUT)]
        _refuse_a_loss(home, file, {each.key for each in files if each.key.startswith(f"{ORIGINALS}/")})
        with (
            _whole_or_absent(target) as stream,
            zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            if (settings := folder / SETTINGS).is_file():
                archive.writestr(SETTINGS, settings.read_bytes())
            tables, sequences = dump_database(home, archive)
            _save_store(home, archive, files)
            contents = Contents(
                format=FORMAT,
                velox=version("velox-bloodstock"),
                made_at=dt.datetime.now(dt.UTC).isoformat(timespec="seconds"),
                simulated=is_simulated(home),
                migrations=sorted(applied_versions(home.db)),
                tables=tables,
                sequences=sequences,
                members=len(archive.namelist()),
            )
            archive.writestr(CONTENTS, json.dumps(dataclasses.asdict(contents), indent=1))
            check_locks()


def restore(home: Home, file: Path) -> Contents:
    """The database comes last and in one transaction, so a home that a killed restore left is still empty."""
    with open_backup(file) as (archive, contents):
        # A model of simulated horses must never score a real one.
        if contents.simulated != is_simulated(home):
            whose, how = ("the demo", "with") if contents.simulated else ("real horses", "without")
            raise VeloxError(f"{file} is a backup of {whose}. Restore it {how} `velox --demo`.")
        files = {
            member.filename.removeprefix(STORE): member
            for member in archive.infolist()
            if member.filename.startswith(STORE)
        }
        settings = archive.read(SETTINGS) if SETTINGS in archive.namelist() else None
        with take_turn(home):
            _refuse_unless_empty(home, settings)
            held = _already_restored(home, files)
            _restore_store(home, archive, [key for key in files if key not in held])
            if settings is not None:
                with _whole_or_absent(home.settings.home / SETTINGS) as stream:
                    stream.write(settings)
            load_database(home.db, archive, contents)
    return contents


def _refuse_a_loss(home: Home, file: Path, originals: set[str]) -> None:
    """A scheduled backup may run without the user's variables, and so see another home or half of this one."""
    folder, empty = home.settings.home, not holds_data(home.db)
    if empty and originals:
        raise VeloxError(
            f"{home.store.where()} holds imported files of which the database knows nothing, so no backup was made. "
            "Check VELOX_DATABASE_URL."
        )
    imported = home.db.rows("select sha256 from landing.files where status <> 'set_aside'")
    missing = {original_key(each.sha256) for each in imported} - originals
    if file.exists() and not (file.is_file() and file.stat().st_size == 0):
        if not (earlier := file.is_file() and glance_at(file)):
            raise VeloxError(f"{file} exists and is not a Velox backup, so it was left alone. Choose another name.")
        simulated, keys = earlier
        if keys & missing:
            raise VeloxError(
                f"{file} holds {len(keys & missing):,} imported files that {home.store.where()} lacks, so it was left "
                "alone. Check VELOX_STORE_URL, or restore that backup, or choose another name."
            )
        theirs = {key for key in keys if key.startswith(f"{ORIGINALS}/")}
        if simulated != is_simulated(home) or (theirs and theirs.isdisjoint(originals)) or empty:
            raise VeloxError(
                f"{file} is not a backup of what {folder} holds, so it was left alone. "
                "Check VELOX_HOME, or choose another name."
            )
    if empty:
        say(f"Nothing has been imported into {folder}. If that is news, check VELOX_HOME.")
    if missing:
        say(f"{len(missing):,} imported files are not in {home.store.where()}, so the backup lacks them too.")


def _save_store(home: Home, archive: zipfile.ZipFile, files: list[Stored]) -> None:
    # Pictures, video and weights gain too little for the time that compressing them takes.
    tables = {
        original_key(row.sha256) for row in home.db.rows("select sha256 from landing.files where kind <> 'media'")
    }
    with progress(None, "Saving files", total=sum(file.size for file in files), unit="B") as bar:
        bar.unit_scale = True
        for file in files:
            archive.compression = zipfile.ZIP_DEFLATED if file.key in tables else zipfile.ZIP_STORED
            large = file.size > zipfile.ZIP64_LIMIT // 2
            with home.store.open(file.key) as source, archive.open(STORE + file.key, "w", force_zip64=large) as member:
                shutil.copyfileobj(source, member, BLOCK_BYTES)
            bar.update(file.size)


def _restore_store(home: Home, archive: zipfile.ZipFile, keys: list[str]) -> None:
    store = home.store

    def put(key: str) -> None:
        stream: Any = archive.open(STORE + key)
        with stream:
            store.put_stream(key, stream)

    with ThreadPoolExecutor(_WRITERS) as pool:
        list(progress(pool.map(put, keys), "Restoring files", total=len(keys), unit="file"))


def _refuse_unless_empty(home: Home, settings: bytes | None) -> None:
    if holds_data(home.db):
        if home.settings.database_url:
            raise VeloxError("The database of VELOX_DATABASE_URL already holds data. Restore into an empty one.")
        raise VeloxError(f"{home.settings.home} already holds data. Set VELOX_HOME to a new folder, and restore there.")
    own = home.settings.home / SETTINGS
    if own.exists() and own.read_bytes() != settings:
        raise VeloxError(f"{own} is not the backup's. Move it away, and restore again.")
    if services.running(home):
        raise VeloxError("Velox is running on this home. Run `velox down`, and restore again.")


def _already_restored(home: Home, files: dict[str, zipfile.ZipInfo]) -> set[str]:
    """The keys that the store holds, all of which must be the backup's own files."""
    held = {file.key for file in home.store.keys("") if not file.key.startswith((*_LEFT_OUT, _WORKING_FILES))}

    def is_the_backups(key: str) -> bool:
        with home.store.open(key) as stream:
            return key in files and checksum(stream) == files[key].CRC

    if not (held <= files.keys() and all(home.store.each(is_the_backups, held))):
        raise VeloxError(f"{home.store.where()} holds files that are not this backup's. Restore into an empty home.")
    return held


@contextmanager
def _whole_or_absent(file: Path) -> Iterator[IO[bytes]]:
    """A stream to a file that only its owner can read, which takes its name once all of it is on the disk."""
    prefix, suffix = f".{file.name}.", ".part"
    try:
        for abandoned in file.parent.glob(f"{glob.escape(prefix)}{'?' * 8}{suffix}"):
            abandoned.unlink(missing_ok=True)
        handle, name = tempfile.mkstemp(suffix, prefix, file.parent)
    except OSError as error:
        raise VeloxError(f"{file} cannot be written: {error.strerror}. Choose another place.") from None
    try:
        with os.fdopen(handle, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(handle)
        Path(name).replace(file)
    finally:
        Path(name).unlink(missing_ok=True)
