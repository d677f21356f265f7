"""Labelled footage for pose training: a DeepLabCut project, or videos beside keypoint files."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from velox_assets.errors import VeloxError
from velox_assets.progress import progress, say
from velox_assets.readers.keypoints import (
    KEYPOINT_SUFFIXES,
    UnreadableKeypoints,
    read_keypoints,
    read_labelled_images,
)
from velox_assets.readers.media import find_files
from velox_assets.readers.media_names import VIDEO_SUFFIXES, take_name
from velox_ml.pose.agreement import MISMATCH, misses_the_horse
from velox_ml.pose.examples import Example, choose_rows, cut_examples
from velox_ml.video.clips import Image, UnreadableVideo, decode_clip

MIN_FRAMES = 10


@dataclass(frozen=True)
class Footage:
    labels: Path
    video: Path | None
    """None in a project, whose labelled images lie beside `labels`."""


def find_footage(folder: Path) -> list[Footage]:
    files = [file.path for file in find_files([folder])]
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


def _image(path: Path) -> Image:
    content = np.fromfile(path, np.uint8) if path.is_file() else np.empty(0, np.uint8)
    image = cv2.imdecode(content, cv2.IMREAD_COLOR_RGB) if len(content) else None
    if image is None:
        raise VeloxError(f"{path} is labelled, but is missing or not an image. Copy the project again.")
    return np.asarray(image, np.uint8)


def _examples(footage: Footage, count: int) -> list[Example]:
    if footage.video is None:
        names, points = read_labelled_images(footage.labels.read_bytes())
        rows = choose_rows(points, range(len(names)), count)
        return cut_examples(points, ((row, _image(footage.labels.parent / names[row])) for row in rows))
    points = read_keypoints(footage.labels.read_bytes())
    with footage.video.open("rb") as stream:
        clip = decode_clip(stream)
    frames = points.frames_in_video(len(clip.times_s))
    if frames[-1] >= len(clip.times_s):
        raise UnreadableKeypoints("It has more frames than its video. Use the file made from that video.")
    if misses_the_horse(points, clip):
        raise UnreadableKeypoints(MISMATCH)
    points = points.stretched(clip.stretch)
    images = dict(zip(clip.kept.tolist(), clip.images, strict=True))
    rows = choose_rows(points, np.flatnonzero(np.isin(frames, clip.kept)).tolist(), count)
    return cut_examples(points, ((row, images[frames[row]]) for row in rows), clip.zoom)


def read_examples(footage: Sequence[Footage], frames: int) -> list[Example]:
    """Up to `frames` labelled frames, spread evenly over the footage."""
    spread = np.linspace(0, len(footage) - 1, min(len(footage), frames)).astype(int)
    examples: list[Example] = []
    for done, index in enumerate(progress(spread, "Reading labelled frames", unit="clip")):
        source = footage[index]
        try:
            found = _examples(source, math.ceil((frames - len(examples)) / (len(spread) - done)))
        except UnreadableKeypoints as error:
            raise VeloxError(f"{source.labels}: {error}") from None
        except UnreadableVideo as error:
            raise VeloxError(f"{source.video}: {error}") from None
        except OSError as error:
            raise VeloxError(f"{error.filename} cannot be read ({error.strerror}). Check its permissions.") from None
        if not found:
            say(f"{source.labels} is left out: no frame has the withers, the hip and two hooves marked.")
        elif examples and found[0].names != examples[0].names:
            raise VeloxError(f"{source.labels} has other points than the files before it. Use one skeleton.")
        examples += found
    if len(examples) < MIN_FRAMES:
        raise VeloxError(
            f"Only {len(examples)} frames show a whole horse with its points, and training needs "
            f"{MIN_FRAMES}. Label more frames."
        )
    return examples
