"""The horses in a picture, by a detector that was trained on everyday scenes."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from velox_ml.detection.networks import DETECTOR, DETECTOR_SIZE
from velox_ml.video.colour import Image

_WIDTH_PX, _HEIGHT_PX = DETECTOR_SIZE
# A border misleads the detector about what reaches the picture's edge, and some stretching does not.
_MOST_WIDENED, _MOST_HEIGHTENED = 1.15, 1.5
_LEAST_SCORE = 0.5
_GREY = 116


@dataclass(frozen=True)
class Box:
    """Where a horse is, in a picture's pixels."""

    left: float
    top: float
    right: float
    bottom: float
    score: float = 1.0

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height


def _fitted(image: Image) -> tuple[Image, tuple[float, float], tuple[int, int]]:
    """The image in the middle of the network's input, its zoom across and down, and where its corner lies."""
    height, width = image.shape[:2]
    even = min(_WIDTH_PX / width, _HEIGHT_PX / height)
    size = (
        int(np.clip(round(width * even * _MOST_WIDENED), 1, _WIDTH_PX)),
        int(np.clip(round(height * even * _MOST_HEIGHTENED), 1, _HEIGHT_PX)),
    )
    zoom = (size[0] / width, size[1] / height)
    left, top = (_WIDTH_PX - size[0]) // 2, (_HEIGHT_PX - size[1]) // 2
    canvas = np.full((_HEIGHT_PX, _WIDTH_PX, 3), _GREY, np.uint8)
    canvas[top : top + size[1], left : left + size[0]] = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return canvas, zoom, (left, top)


def find_horses(images: Sequence[Image]) -> list[list[Box]]:
    """The horses in each RGB image, largest first. Raises `WeightsUnavailable` on a first use offline."""
    if not images:
        return []
    inputs = [_fitted(image) for image in images]
    scores, places = DETECTOR([canvas for canvas, _, _ in inputs])
    found = []
    for image, (_, zoom, corner), score, place in zip(images, inputs, scores, places, strict=True):
        centres, halves = place[:, :2], place[:, 2:] / 2
        corners = (np.stack([centres - halves, centres + halves], axis=1) * (_WIDTH_PX, _HEIGHT_PX) - corner) / zoom
        corners = np.clip(corners, 0, image.shape[1::-1]).reshape(-1, 4)
        boxes = [Box(*np.append(corners[i], score[i]).tolist()) for i in np.flatnonzero(score >= _LEAST_SCORE)]
        found.append(sorted((box for box in boxes if box.area > 0), key=lambda box: -box.area))
    return found


def main_horse(boxes: Sequence[Box]) -> Box | None:
    """The largest, unless the detector is much less sure of it: that is a second guess, or a shadow."""
    return max(boxes, key=lambda box: box.area * box.score**4, default=None)


@cache
def load_detector_ahead() -> None:
    """Start to load the network while the caller decodes. A failure shows when the network is used."""
    pool = ThreadPoolExecutor(1)
    pool.submit(DETECTOR, [np.zeros(DETECTOR.shape, np.uint8)])
    pool.shutdown(wait=False)
