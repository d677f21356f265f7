"""Labelled frames, cut down to the horse and turned to face right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.pose.framing import Framing, crop_size, frame_horse, move_points
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.placing import Place, place_horse
from velox_ml.pose.skeleton import columns_of_points, mirrored_columns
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


def _example(frame: Frame, keypoints: Keypoints, row: int, points: Floats, place: Place) -> Example:
    size = np.array(crop_size(MAX_HEIGHT_PX))
    framing = Framing(np.array([[place.x, place.y]]), np.array([place.height]), np.array([place.facing]))
    matrix = framing.crop_matrix(0, MAX_HEIGHT_PX)
    matrix[:, 2] += MARGIN * size
    width, height = np.rint(size * (1 + 2 * MARGIN)).astype(int).tolist()
    likelihood = keypoints.likelihood[row].copy()
    likelihood[np.array(columns_of_points(keypoints.names))[place.strays(points)]] = 0
    order = mirrored_columns(keypoints.names) if place.facing < 0 else slice(None)
    return Example(
        keypoints.names,
        frame.warp(matrix, (width, height)),
        move_points(keypoints.xy[row, order], matrix),
        likelihood[order],
        place.height,
        frame.size[1] / place.height,
        place.facing,
    )


def choose_rows(keypoints: Keypoints, rows: Sequence[int], count: int) -> list[int]:
    """Up to `count` of the rows, evenly spread over those in which enough of a horse is marked.

    Enough is the withers, the hip and two hooves, or else over half of the points.
    """
    points = keypoints.confident_points()
    most = (
        np.isfinite(points[..., 0]).sum(axis=1) > sum(column >= 0 for column in columns_of_points(keypoints.names)) / 2
    )
    enough = np.array(rows, dtype=int)
    enough = enough[(frame_horse(points).seen | most)[enough]]
    count = min(count, len(enough))
    spread = enough[((np.arange(count) + 0.5) * len(enough) / max(count, 1)).astype(int)]
    return [row for row in spread.tolist() if place_horse(points[row])]


def cut_examples(keypoints: Keypoints, frames: Iterable[tuple[int, Frame]]) -> list[Example]:
    """An example for each (row, frame) of the rows that `choose_rows` gave."""
    points = keypoints.confident_points()
    placed = ((row, frame, place_horse(points[row])) for row, frame in frames)
    return [_example(frame, keypoints, row, points[row], place) for row, frame, place in placed if place]
