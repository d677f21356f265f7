"""The walks among the files that a user names: videos, keypoint files, or one of each with the same stem."""

import glob
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from velox_assets.readers.keypoints import KEYPOINT_SUFFIXES
from velox_assets.readers.media import find_files
from velox_assets.readers.media_names import VIDEO_SUFFIXES, folded, take_name

OVERLAY_ENDING = "_overlay.mp4"


@dataclass(frozen=True)
class WalkFiles:
    path: Path
    """The video, or the keypoint file that has none."""
    keypoints: Path | None

    @property
    def is_video(self) -> bool:
        return self.path != self.keypoints


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _may_be_a_walk(path: Path) -> bool:
    return (_is_video(path) and not path.name.endswith(OVERLAY_ENDING)) or path.suffix.lower() in KEYPOINT_SUFFIXES


def _given_files(paths: Sequence[Path]) -> list[Path]:
    """Every file that is named, and those in folders that could be walks, each once."""
    named, files = set(paths), (file.path for file in find_files(paths))
    wanted = (path for path in files if path in named or _may_be_a_walk(path))
    return list({path.resolve(): path for path in wanted}.values())


def find_videos(paths: Sequence[Path]) -> list[Path]:
    return [path for path in _given_files(paths) if _is_video(path)]


def _take(path: Path) -> tuple[Path, str]:
    return path.parent.resolve(), take_name(path)


def find_walks(paths: Sequence[Path]) -> list[WalkFiles]:
    files = _given_files(paths)
    # DeepLabCut writes each table twice. The CSV is taken, being the one that people correct.
    twins = {path.with_suffix(".h5") for path in files if path.suffix.lower() == ".csv"} - set(paths)
    files = [path for path in files if path not in twins]
    tables = {_take(path): path for path in files if path.suffix.lower() in KEYPOINT_SUFFIXES}
    paired = {path: tables.get(_take(path)) for path in files if _is_video(path)}
    joined = set(paired.values())
    return [WalkFiles(path, paired.get(path, path)) for path in files if path not in joined]


def keypoints_beside(video: Path) -> Path | None:
    alike = sorted(video.parent.glob(f"{glob.escape(video.stem)}*"))
    tables = (path for path in alike if path.suffix.lower() in KEYPOINT_SUFFIXES)
    return next((path for path in tables if take_name(path) == take_name(video)), None)


def distinct_stems(paths: Sequence[Path], taken: Sequence[str] = ()) -> list[str]:
    """A name for each file's outputs: its stem, after its folder's name where another has the same stem."""
    uses = Counter(folded(stem) for stem in (*taken, *(path.stem for path in paths)))
    stems, used = [], set(map(folded, taken))
    for path in paths:
        stem = first_choice = (
            path.stem if uses[folded(path.stem)] == 1 else f"{path.absolute().parent.name}_{path.stem}"
        )
        copy = 1
        while folded(stem) in used:
            copy += 1
            stem = f"{first_choice}_{copy}"
        used.add(folded(stem))
        stems.append(stem)
    return stems
