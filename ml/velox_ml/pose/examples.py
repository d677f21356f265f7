"""Labelled frames, cut down to the horse and turned to face right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.pose.framing import Framing, crop_size, frame_horse, move_points
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.skeleton import POINTS, mirrored_columns
from velox_ml.video.colour import Image
from velox_ml.video.frames import Frame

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
    facing: int
    """As it was filmed: +1 right, or -1."""


def _example(frame: Frame, keypoints: Keypoints, row: int, framing: Framing) -> Example:
    size = np.array(crop_size(MAX_HEIGHT_PX))
    matrix = framing.crop_matrix(row, MAX_HEIGHT_PX)
    matrix[:, 2] += MARGIN * size
    width, height = np.rint(size * (1 + 2 * MARGIN)).astype(int).tolist()
    order = mirrored_columns(keypoints.names) if framing.facing[row] < 0 else slice(None)
    return Example(
        keypoints.names,
        frame.warp(matrix, (width, height)),
        move_points(keypoints.xy[row, order], matrix),
        keypoints.likelihood[row, order],
        float(framing.height[row]),
        frame.size[1] / float(framing.height[row]),
        int(framing.facing[row]),
    )


def choose_rows(keypoints: Keypoints, rows: Sequence[int], count: int) -> list[int]:
    """Up to `count` of the rows, evenly spread over those in which a whole horse is marked."""
    points = keypoints.confident_points()
    framing = frame_horse(points)
    # A network's stray hip would turn the horse round, so the legs must agree on the way that it faces.
    fore, hind = (points[:, [POINTS.index(name) for name in POINTS if limb in name], 0] for limb in ("fore", "hind"))
    votes = np.nansum(np.sign(fore - hind), axis=1)
    whole = np.array(rows, dtype=int)
    whole = whole[(framing.seen & (votes * framing.facing >= 0))[whole]]
    count = min(count, len(whole))
    return whole[((np.arange(count) + 0.5) * len(whole) / max(count, 1)).astype(int)].tolist()


def cut_examples(keypoints: Keypoints, frames: Iterable[tuple[int, Frame]]) -> list[Example]:
    """An example for each (row, frame)."""
    framing = frame_horse(keypoints.confident_points())
    return [_example(frame, keypoints, row, framing) for row, frame in frames]
