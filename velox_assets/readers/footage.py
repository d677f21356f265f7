"""Labelled footage for pose training: a DeepLabCut project, or videos beside keypoint files."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from velox_assets.errors import VeloxError
from velox_assets.progress import progress, say
from velox_assets.readers.keypoints import (
    KEYPOINT_SUFFIXES,
    UnreadableKeypoints,
    read_keypoint_file,
    read_labelled_images,
)
from velox_assets.readers.media import find_files
from velox_assets.readers.media_names import VIDEO_SUFFIXES, take_name
from velox_ml.pose.agreement import FRAMES_COMPARED, MISMATCH, misses_the_horse
from velox_ml.pose.examples import Example, choose_rows, cut_examples
from velox_ml.pose.keypoints import Keypoints
from velox_ml.video.clips import Video, open_video
from velox_ml.video.colour import Image
from velox_ml.video.container import UnreadableVideo
from velox_ml.video.frames import Frame

MIN_FRAMES = 10


@dataclass(frozen=True)
class Footage:
    labels: Path
    video: Path | None
    """None in a project, whose labelled images lie beside `labels`."""


def find_footage(folder: Path) -> list[Footage]:
    # A project's training-datasets folder has a merged copy of its labels, with no images beside it.
    labelled = (path for path in folder.rglob("*") if path.name.lower().startswith("collecteddata"))
    files = sorted(path for path in labelled if "training-datasets" not in path.relative_to(folder).parts)
    files = files or [file.path for file in find_files([folder])]
    # DeepLabCut writes each table twice. The CSV is taken, being the one that people correct.
    tables = {
        (path.parent, take_name(path)): path
        for suffix in reversed(KEYPOINT_SUFFIXES)
        for path in files
        if path.suffix.lower() == suffix
    }
    footage = [Footage(path, None) for (_, take), path in tables.items() if take.startswith("collecteddata")]
    footage = footage or [
        Footage(tables[path.parent, take_name(path)], path)
        for path in files
        if path.suffix.lower() in VIDEO_SUFFIXES and (path.parent, take_name(path)) in tables
    ]
    if not footage:
        raise VeloxError(
            f"{folder} holds no labelled frames. Give a DeepLabCut project (with its labeled-data folder), "
            "or a folder of videos each beside a keypoint file of the same stem."
        )
    return footage


def labelled_image(footage: Footage, name: str) -> Image:
    path = footage.labels.parent / name
    content = np.fromfile(path, np.uint8) if path.is_file() else np.empty(0, np.uint8)
    image = cv2.imdecode(content, cv2.IMREAD_COLOR_RGB) if len(content) else None
    if image is None:
        raise VeloxError(f"{path} is labelled, but is missing or not an image. Copy the project again.")
    return np.asarray(image, np.uint8)


@contextmanager
def naming_the_file(footage: Footage) -> Iterator[None]:
    try:
        yield
    except UnreadableKeypoints as error:
        raise VeloxError(f"{footage.labels}: {error}") from None
    except UnreadableVideo as error:
        raise VeloxError(f"{footage.video}: {error}") from None
    except OSError as error:
        file = error.filename or footage.video or footage.labels
        raise VeloxError(f"{file} cannot be read ({error.strerror}). Check its permissions.") from None


def video_labels(footage: Footage, video: Video) -> Keypoints:
    """The points of a video's keypoint file by the video's own frame numbers, checked to lie on its horse."""
    points = read_keypoint_file(footage.labels)
    points = replace(points, frames=points.frames_in_video(len(video.times_s)))
    if points.frames[-1] >= len(video.times_s):
        raise UnreadableKeypoints("It has more frames than its video. Use the file made from that video.")
    compared = points.frames[choose_rows(points, range(len(points.frames)), FRAMES_COMPARED)]
    if misses_the_horse(points, video.clip(compared)):
        raise UnreadableKeypoints(MISMATCH)
    return points


def _examples(footage: Footage, count: int) -> list[Example]:
    if footage.video is None:
        names, points = read_labelled_images(footage.labels.read_bytes())
        rows = choose_rows(points, range(len(names)), count)
        return cut_examples(points, ((row, Frame.of_still(labelled_image(footage, names[row]))) for row in rows))
    with open_video(footage.video) as video:
        points = video_labels(footage, video).stretched(video.stretch)
        frames = video.frames(points.frames[choose_rows(points, range(len(points.frames)), count)])
        return cut_examples(points, ((int(np.searchsorted(points.frames, frame.number)), frame) for frame in frames))


def read_examples(footage: Sequence[Footage], frames: int) -> list[Example]:
    """Up to `frames` labelled frames, spread evenly over the footage."""
    spread = np.linspace(0, len(footage) - 1, min(len(footage), frames)).astype(int)
    examples: list[Example] = []
    for done, index in enumerate(progress(spread, "Reading labelled frames", unit="clip")):
        source = footage[index]
        with naming_the_file(source):
            found = _examples(source, math.ceil((frames - len(examples)) / (len(spread) - done)))
        if not found:
            say(f"{source.labels} is left out: no frame has enough of a side-on horse marked.")
        elif examples and found[0].names != examples[0].names:
            raise VeloxError(f"{source.labels} has other points than the files before it. Use one skeleton.")
        examples += found
    if len(examples) < MIN_FRAMES:
        raise VeloxError(
            f"Only {len(examples)} frames show a horse with enough of its points, and training needs "
            f"{MIN_FRAMES}. Label more frames."
        )
    return examples
