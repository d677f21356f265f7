"""The tables that a PATH stands for: itself, those in a folder, or those in an archive."""

import gzip
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO

from velox_assets.errors import VeloxError
from velox_assets.progress import say

MAX_UNPACKED_GB = 20
_TABLES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)


@dataclass(frozen=True)
class Found:
    path: Path
    name: str
    """What the user knows it as. A member of an archive has the archive's path in front."""
    refused: str | None = None


def find_tables(paths: Sequence[Path], scratch: Path) -> list[Found]:
    """In the order given, and within a folder or an archive by name. Archives are unpacked in `scratch`."""
    found = []
    for path in paths:
        files = [path]
        if path.is_dir():
            everything = sorted(file for file in path.rglob("*") if file.is_file())
            shown = [file for file in everything if not _is_hidden(file.relative_to(path))]
            files = [file for file in shown if file.name.lower().endswith(_TABLES + _ARCHIVES)]
            if not files:
                raise VeloxError(f"{path} holds no CSV, Excel or Parquet file. Give a folder that does.")
            _mention([file.name for file in set(shown) - set(files)], path)
        for file in files:
            name = str(file).encode(errors="replace").decode()
            found += _unpack(file, name, scratch) if name.lower().endswith(_ARCHIVES) else [Found(file, name)]
    return found


def _is_hidden(path: PurePath) -> bool:
    """What macOS and an open Excel leave beside a user's files."""
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts)


def _mention(others: Sequence[str], place: Path) -> None:
    if others:
        names = ", ".join(sorted(others)[:3]) + ", ..." * (len(others) > 3)
        say(f"Passed over in {place}, as not named like tables: {names}")


def _unpack(archive: Path, name: str, scratch: Path) -> list[Found]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    found: list[Found] = []
    others, unpacked = [], 0
    try:
        for member, size, stream in _members(archive):
            if _is_hidden(PurePath(member)):
                continue
            if not member.lower().endswith(_TABLES):
                others.append(member)
                continue
            if (unpacked := unpacked + size) > MAX_UNPACKED_GB << 30:
                return [Found(archive, name, f"The archive holds over {MAX_UNPACKED_GB} GB. Unpack it first.")]
            # Members are numbered, so that no name in an archive decides where a file is written.
            path = folder / str(len(found))
            with path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            found.append(Found(path, f"{name}/{member.encode(errors='replace').decode()}"))
    except _DAMAGED:
        return [Found(archive, name, "The archive is cut off, damaged or locked. Download or pack it again.")]
    except OSError as error:
        raise VeloxError(f"{name} cannot be unpacked: {error.strerror}. Nothing was imported.") from None
    if not found:
        return [Found(archive, name, "The archive holds no CSV, Excel or Parquet file. Give one that does.")]
    _mention(others, archive)
    return sorted(found, key=lambda each: each.name)


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, entry.file_size, zipped.open(entry)
        return
    with tarfile.open(archive) as packed:
        for member in packed:
            if member.isfile() and (stream := packed.extractfile(member)):
                yield member.name, member.size, stream
