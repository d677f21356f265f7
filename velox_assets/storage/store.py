"""Files by relative key, so that a home can move. This is the store in a folder; bucket.py has the other."""

import contextlib
import errno
import hashlib
import io
import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TypeVar

from velox_assets.errors import VeloxError

ORIGINALS = "originals"
_DRAFTS = ".drafts"
_DRAFT_SUFFIX = ".part"
# A draft that is still being written was touched moments ago.
_ABANDONED_S = 900

Item = TypeVar("Item")
Result = TypeVar("Result")


class StoreUnavailable(VeloxError):
    """The disk is full or the bucket does not answer. No file is at fault, so none may be set aside for it."""


@dataclass(frozen=True)
class Stored:
    key: str
    size: int
    written: float
    """Seconds since 1970."""


def content_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def original_key(sha256: str) -> str:
    """Where an imported file is kept, exactly as it came."""
    return f"{ORIGINALS}/{sha256[:2]}/{sha256}"


class Store:
    """A key appears only once its file is whole and on the disk, so a power cut leaves all of a file or none."""

    def __init__(self, folder: Path) -> None:
        self._root = folder

    def exists(self, key: str) -> bool:
        """Of a file, or of a folder."""
        return (self._root / key).exists()

    def read(self, key: str) -> bytes:
        return (self._root / key).read_bytes()

    def open(self, key: str) -> contextlib.AbstractContextManager[BinaryIO]:
        return (self._root / key).open("rb")

    def write(self, key: str, data: bytes) -> None:
        self.put_stream(key, io.BytesIO(data))

    def put(self, key: str, source: Path) -> None:
        """Copy a file in."""
        with source.open("rb") as stream:
            self.put_stream(key, stream)

    def put_stream(self, key: str, stream: BinaryIO) -> None:
        draft, target = None, self._root / key
        try:
            draft = self._drafts / f"{uuid.uuid4().hex}{_DRAFT_SUFFIX}"
            with draft.open("wb") as file:
                shutil.copyfileobj(stream, file, 2**20)
                file.flush()
                os.fsync(file.fileno())
            new = [folder for folder in target.parents if not folder.exists()]
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(target)
            for entry in (target, *new):
                _flush_folder(entry.parent)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise StoreUnavailable(
                f"The disk that holds {self._root} is full. Nothing is lost: make room, and run the command again."
            ) from None
        finally:
            if draft:
                draft.unlink(missing_ok=True)

    def local_path(self, key: str) -> Path:
        """A path for libraries that read only from disk. Use it at once, and do not change the file."""
        return self._root / key

    def remove(self, key: str) -> None:
        """Delete a file or a folder, if it is there."""
        path = self._root / key
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

    def keys(self, folder: str = "") -> Iterator[Stored]:
        """Every whole file, or those under one folder."""
        for parent, _, names in os.walk(self._root / folder, onerror=_unless_gone, followlinks=True):
            for file in (Path(parent, name) for name in names if not name.endswith(_DRAFT_SUFFIX)):
                # Another process may have removed it since the folder was listed.
                with contextlib.suppress(FileNotFoundError):
                    status = file.stat()
                    yield Stored(file.relative_to(self._root).as_posix(), status.st_size, status.st_mtime)

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`map`, for a function that spends its time on the store. A bucket takes several items at once."""
        return map(function, items)

    def where(self, key: str = "") -> str:
        """A key's place, for messages."""
        return str(self._root / key)

    def served(self, folder: str) -> tuple[str, dict[str, str]]:
        """The URI under which MLflow finds a folder, and the environment variables that it needs for that."""
        return (self._root / folder).as_uri(), {}

    @cached_property
    def _drafts(self) -> Path:
        """The folder of unfinished files, cleared of those that a killed process left."""
        folder = self._root / _DRAFTS
        # Before there was such a folder, drafts lay beside their keys.
        for draft in (folder if folder.exists() else self._root).rglob(f"*{_DRAFT_SUFFIX}"):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_S:
                    draft.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def _unless_gone(error: OSError) -> None:
    """A folder that cannot be read must not pass for an empty one."""
    if not isinstance(error, FileNotFoundError):
        raise error


def _flush_folder(folder: Path) -> None:
    """A new name lasts only once its folder is on the disk. Windows cannot open a folder for that."""
    if sys.platform != "win32":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
