"""Files by relative key, so that a home can move."""

import hashlib
import posixpath
import uuid
from collections.abc import Callable
from pathlib import Path

import fsspec


def content_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def original_key(sha256: str) -> str:
    """Where an imported file is kept, exactly as it came."""
    return f"originals/{sha256[:2]}/{sha256}"


class Store:
    """A folder behind fsspec. A key appears only once its file is complete."""

    def __init__(self, folder: Path) -> None:
        self._files = fsspec.filesystem("file", auto_mkdir=True)
        self._root = folder.as_posix()

    def exists(self, key: str) -> bool:
        return bool(self._files.exists(self._at(key)))

    def read(self, key: str) -> bytes:
        return bytes(self._files.cat_file(self._at(key)))

    def write(self, key: str, data: bytes) -> None:
        self._publish(key, lambda draft: self._files.pipe_file(draft, data))

    def put(self, key: str, source: Path) -> None:
        """Copy a file in."""
        self._publish(key, lambda draft: self._files.put_file(str(source), draft))

    def local_path(self, key: str) -> Path:
        """A path for libraries that read only from disk. The file must not be changed."""
        return Path(self._at(key))

    def remove(self, key: str) -> None:
        """Delete a file or a folder, if it is there."""
        if self.exists(key):
            self._files.rm(self._at(key), recursive=True)

    def _publish(self, key: str, fill: Callable[[str], object]) -> None:
        draft = f"{self._at(key)}.{uuid.uuid4().hex}.part"
        fill(draft)
        self._files.mv(draft, self._at(key))

    def _at(self, key: str) -> str:
        return posixpath.join(self._root, key)
