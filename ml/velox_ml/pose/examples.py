"""Labelled frames, cut down to the horse and turned to face right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.pose.framing import Framing, crop_size, frame_horse, move_points, warp
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.skeleton import mirrored_columns
from velox_ml.video.clips import Image

# The largest withers height that a network is trained at. Cost grows with its square.
MAX_HEIGHT_PX = 72
# Room around the crop, as a share of it on each side, for shifts and zooms in training.
MARGIN = 0.25
# Another network's predictions serve as labels only where it was this sure.
MIN_LABEL_LIKELIHOOD = 0.6


@dataclass(frozen=True)
class Example:
    names: tuple[str, ...]
    image: Image
    """The crop with its margin, in which the horse is `MAX_HEIGHT_PX` tall."""
    xy: Floats
    likelihood: Floats
    native_height_px: float
    picture_heights: float


def _example(image: Image, keypoints: Keypoints, row: int, framing: Framing, zoom: float) -> Example:
    size = np.array(crop_size(MAX_HEIGHT_PX))
    matrix = framing.crop_matrix(row, MAX_HEIGHT_PX)
    matrix[:, 2] += MARGIN * size
    width, height = np.rint(size * (1 + 2 * MARGIN)).astype(int).tolist()
    order = mirrored_columns(keypoints.names) if framing.facing[row] < 0 else slice(None)
    return Example(
        keypoints.names,
        warp(image, matrix, (width, height)),
        move_points(keypoints.xy[row, order] * zoom, matrix),
        keypoints.likelihood[row, order],
        float(framing.height[row]),
        image.shape[0] / float(framing.height[row]),
    )


def choose_rows(keypoints: Keypoints, rows: Sequence[int], count: int) -> list[int]:
    """Up to `count` of the rows, evenly spread over those in which a whole horse is marked."""
    whole = np.array(rows, dtype=int)
    whole = whole[frame_horse(keypoints.confident_points()).seen[whole]]
    return whole[np.linspace(0, len(whole) - 1, min(count, len(whole))).astype(int)].tolist()


def cut_examples(keypoints: Keypoints, images: Iterable[tuple[int, Image]], zoom: float = 1) -> list[Example]:
    """An example for each (row, image); `zoom` is image pixels per keypoint pixel."""
    framing = frame_horse(keypoints.confident_points() * zoom)
    return [_example(image, keypoints, row, framing, zoom) for row, image in images]
