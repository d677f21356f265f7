"""Which of a lot's files make up which walk, photo or scan."""

import datetime as dt
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath


@dataclass(frozen=True)
class MediaFile:
    file_id: int
    sale: str
    hip: str
    path: str
    take: str
    sha256: str
    is_video: bool
    frames: int
    fps: float | None = None
    tagged: dt.date | None = None
    stated_fps: float | None = None
    stated_taken: dt.date | None = None
    medium: str = "walk"

    @property
    def folder(self) -> PurePath:
        return PurePath(self.path).parent


@dataclass(frozen=True)
class Take:
    """A row of records.walks."""

    walk_id: str
    sale: str
    hip: str
    taken: dt.date | None
    file: str
    video_sha256: str | None
    keypoints_sha256: str | None
    fps: float | None
    stated_fps: float | None


@dataclass(frozen=True)
class SingleTake:
    """A row of records.takes: a photo or a scan."""

    take_id: str
    medium: str
    sale: str
    hip: str
    taken: dt.date | None
    file: str
    sha256: str
    stated_fps: float | None


def _video_of(keypoints: MediaFile, videos: Sequence[MediaFile]) -> MediaFile | None:
    """Retakes often share a name, so folder, length and the order of import tell them apart."""
    return min(
        (video for video in videos if video.take == keypoints.take),
        key=lambda video: (
            video.folder != keypoints.folder,
            video.frames != keypoints.frames,
            abs(video.file_id - keypoints.file_id),
            -video.file_id,
        ),
        default=None,
    )


def _last_word(files: Sequence[MediaFile]) -> tuple[float | None, dt.date | None]:
    """The frame rate and the date that the user gave most recently, of files that come oldest first."""
    return (
        next((file.stated_fps for file in reversed(files) if file.stated_fps), None),
        next((file.stated_taken for file in reversed(files) if file.stated_taken), None),
    )


def _take(files: Sequence[MediaFile]) -> Take:
    """One walk from its files, oldest first. Where they differ, the latest has the last word."""
    video = next((file for file in files if file.is_video), None)
    keypoints = next((file for file in reversed(files) if not file.is_video), None)
    first = video or files[0]
    stated_fps, stated_taken = _last_word(files)
    content = (video.sha256 if video else None, keypoints.sha256 if keypoints else None)
    walk_id = hashlib.sha256(repr((first.sale, first.hip, content, stated_fps)).encode()).hexdigest()[:20]
    taken = stated_taken or first.tagged
    name = PurePath(first.path).name
    return Take(walk_id, first.sale, first.hip, taken, name, *content, stated_fps or first.fps, stated_fps)


def group_takes(files: Sequence[MediaFile]) -> list[Take]:
    """The walks of one lot. Every distinct video is one, and so is a keypoint file with no video."""
    files = sorted(files, key=lambda file: file.file_id)
    videos = [file for file in files if file.is_video]
    owners = {file: file if file.is_video else _video_of(file, videos) for file in files}
    # A copy of a keypoint file under another name follows its original.
    group_of: dict[str, object] = {file.sha256: video.sha256 for file, video in owners.items() if video}
    groups = defaultdict(list)
    for file, video in owners.items():
        group = video.sha256 if video else group_of.setdefault(file.sha256, (file.folder, file.take))
        groups[group].append(file)
    return [_take(members) for members in groups.values()]


def single_takes(files: Sequence[MediaFile]) -> list[SingleTake]:
    """The photos and scans of one lot. Copies under other names are one take, and the latest word on it stands."""
    copies = defaultdict(list)
    for file in sorted(files, key=lambda file: file.file_id):
        copies[file.medium, file.sha256].append(file)
    takes = []
    for (medium, sha256), same in copies.items():
        first, (stated_fps, stated_taken) = same[0], _last_word(same)
        take_id = hashlib.sha256(repr((first.sale, first.hip, medium, sha256, stated_fps)).encode()).hexdigest()[:20]
        taken, name = stated_taken or first.tagged, PurePath(first.path).name
        takes.append(SingleTake(take_id, medium, first.sale, first.hip, taken, name, sha256, stated_fps))
    return takes
