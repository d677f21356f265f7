"""Media files on disk: which there are, whose they are, and what each really holds."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from velox_assets.readers.keypoints import (
    KEYPOINT_SUFFIXES,
    MAX_KEYPOINT_BYTES,
    UnreadableKeypoints,
    read_keypoints,
)
from velox_assets.readers.manifest import Entry, Manifest
from velox_assets.readers.media_names import VIDEO_SUFFIXES, UnknownHip, find_hip
from velox_ml.video.clips import UnreadableVideo, probe_video

_ARCHIVE_SUFFIXES = (".zip", ".7z", ".rar", ".tar", ".gz", ".tgz", ".xz")
# What operating systems and DeepLabCut leave beside videos.
_BY_PRODUCT = re.compile(r"^\.|^(thumbs\.db|desktop\.ini|__macosx)$|shuffle\d.*(\.pickle|_labeled\.mp4)$", re.I)


class UnreadableMedia(ValueError):
    """The message gives the cause and the cure, without the file's name."""


@dataclass(frozen=True)
class FoundFile:
    path: Path
    folders: tuple[str, ...]
    """From the folder that the user named, or the file's own, down to the file."""


@dataclass(frozen=True)
class MediaFacts:
    is_video: bool
    frames: int
    fps: float | None = None
    tagged: dt.date | None = None
    placed_share: float | None = None
    top_likelihood: float | None = None


def find_files(paths: Sequence[Path]) -> Iterator[FoundFile]:
    for given in paths:
        if not given.is_dir():
            yield FoundFile(given, (given.resolve().parent.name,))
            continue
        top = given.resolve().name
        for path in sorted(given.rglob("*")):
            parts = path.relative_to(given).parts
            if path.is_file() and not any(map(_BY_PRODUCT.search, parts)):
                yield FoundFile(path, (top, *parts[:-1]))


def identify(file: FoundFile, manifest: Manifest | None) -> Entry:
    """Whose file it is: by the manifest where that lists it, or else by its name."""
    if manifest and (entry := manifest.look_up(file.path.absolute())):
        return entry
    try:
        return Entry(hip=find_hip(file.path, file.folders), listed=False)
    except UnknownHip as error:
        return Entry(problem=f"It is not in {manifest.name}. {error}" if manifest else str(error), listed=False)


def inspect_media(content: Path, name: str) -> MediaFacts:
    """Check that a stored file is the whole video or keypoint file that its name promises."""
    suffix = PurePath(name).suffix.lower()
    if suffix in _ARCHIVE_SUFFIXES:
        raise UnreadableMedia("It is an archive. Unpack it, and import the folder.")
    if suffix not in VIDEO_SUFFIXES + KEYPOINT_SUFFIXES:
        raise UnreadableMedia(
            "It is not a walk. Give a video (such as .mp4 or .mov) or DeepLabCut's .csv or .h5 for one."
        )
    if not content.stat().st_size:
        raise UnreadableMedia("It is empty. Copy it again.")
    try:
        with content.open("rb") as stream:
            if suffix in VIDEO_SUFFIXES:
                video = probe_video(stream)
                return MediaFacts(True, video.frames, video.fps, video.taken)
            points = read_keypoints(stream.read(MAX_KEYPOINT_BYTES + 1))
    except (UnreadableVideo, UnreadableKeypoints) as error:
        raise UnreadableMedia(str(error)) from None
    return MediaFacts(
        is_video=False,
        frames=len(points.frames),
        placed_share=float(np.isfinite(points.xy).mean()),
        top_likelihood=float(points.likelihood.max()),
    )
