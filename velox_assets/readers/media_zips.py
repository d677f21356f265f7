"""The media in a zip."""

import lzma
import shutil
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePath, PureWindowsPath

from velox_assets.errors import VeloxError
from velox_assets.progress import progress
from velox_assets.readers.media import BY_PRODUCT, FoundFile
from velox_assets.readers.media_names import labelled_hips
from velox_ml.video.unreadable import UnreadableMedia

_LONGEST_SUFFIX = 8
# Videos and photos hardly shrink in a zip, and bare DICOM scans some twentyfold.
_MOST_GROWTH, _ANY_GROWTH_BYTES = 200, 100_000_000
_DAMAGED = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeDecodeError)


@dataclass(frozen=True)
class Arrival:
    content: Path
    file: FoundFile
    """What the user knows it as. A member of a zip has the zip's path in front, and is at no such place."""
    refused: str | None = None


def unpacked(file: FoundFile, scratch: Path) -> list[Arrival]:
    """A zip's members, or any other file itself."""
    if file.path.suffix.lower() != ".zip":
        return [Arrival(file.path, file)]
    try:
        return _members(file, Path(tempfile.mkdtemp(dir=scratch)))
    except UnreadableMedia as error:
        return [Arrival(file.path, file, str(error))]
    except _DAMAGED:
        return [
            Arrival(file.path, file, "The zip is cut off, damaged or locked. Unpack it yourself, or fetch it again.")
        ]
    except OSError as error:
        raise VeloxError(f"{file.path} cannot be unpacked: {error.strerror}. Nothing was imported.") from None


def _members(file: FoundFile, folder: Path) -> list[Arrival]:
    # "Hip 12.zip" names its lot. A bare number, as in "2.zip", is as likely a day or a part.
    outer = [name for name in (*file.folders, file.path.stem) if labelled_hips(name.casefold())]
    arrivals = []
    with zipfile.ZipFile(file.path) as zipped:
        members = {entry: _parts(entry.filename) for entry in zipped.infolist() if not entry.is_dir()}
        members = {entry: parts for entry, parts in members.items() if parts and not any(map(BY_PRODUCT.search, parts))}
        if not members:
            raise UnreadableMedia("The zip holds no files. Pack it again.")
        size = sum(entry.file_size for entry in members)
        if size > max(_MOST_GROWTH * file.path.stat().st_size, _ANY_GROWTH_BYTES):
            raise UnreadableMedia(
                f"The zip unpacks to over {_MOST_GROWTH} times its size, as no media do. Ask for the files themselves."
            )
        # Once here, and once more in the store.
        if (needed := 2 * size) > shutil.disk_usage(folder).free:
            raise UnreadableMedia(f"The zip needs {needed / 1e9:,.1f} GB of free disk. Make room, and import it again.")
        for number, entry in enumerate(progress(sorted(members, key=members.__getitem__), "Unpacking", unit="file")):
            parts = members[entry]
            # Members are numbered, so that no name in a zip decides where a file is written.
            content = folder / f"{number}{PurePath(parts[-1]).suffix[:_LONGEST_SUFFIX]}"
            with zipped.open(entry) as stream, content.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            arrivals.append(Arrival(content, FoundFile(file.path.joinpath(*parts), (*parts[:-1], *outer))))
    return arrivals


def _parts(name: str) -> tuple[str, ...]:
    """Some packers write backslashes, or a drive."""
    path = PureWindowsPath(name)
    return tuple(part for part in path.parts if part not in (path.anchor, ".."))
