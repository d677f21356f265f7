"""Which pixels of a box are the horse."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.detection.horses import Box
from velox_ml.video.colour import Image
from velox_ml.video.runtime import Network

Mask = NDArray[np.bool_]

_REPOSITORY = "facebook/sam-vit-base"
_SIDE_PX = 224
_MARGIN = 0.08
# As a share of the box.
_NEAR_THE_EDGE = 0.05


def _build() -> Any:
    from velox_ml.detection.pretrained import Segmenter

    return Segmenter(_REPOSITORY, _SIDE_PX, _MARGIN)


_SEGMENTER = Network(f"{_REPOSITORY}-{_SIDE_PX}-{_MARGIN}-2", _build)


def _window(box: Box, size: tuple[int, int]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first and the last corner of the box with its margin, which may lie outside the picture."""
    first, last = np.array([box.left, box.top]), np.array([box.right, box.bottom])
    # An outline keeps within its box. Where the horse may run out of the picture, the box must too.
    near = _NEAR_THE_EDGE * (last - first)
    first, last = np.where(first < near, -near, first), np.where(last > size - near, size + near, last)
    margin = (last - first) * _MARGIN / (1 - 2 * _MARGIN)
    return np.floor(first - margin).astype(int), np.ceil(last + margin).astype(int)


def outline_horse(image: Image, box: Box) -> Mask:
    """A mask of the image's size. Raises `WeightsUnavailable` on a first use offline."""
    height, width = image.shape[:2]
    first, last = _window(box, (width, height))
    (left, top), (right, bottom) = np.maximum(first, 0), np.minimum(last, (width, height))
    (before, above), (after, below) = ((left, top) - first).tolist(), (last - (right, bottom)).tolist()
    window = cv2.copyMakeBorder(image[top:bottom, left:right], above, below, before, after, cv2.BORDER_REPLICATE)
    # Stretched to a square, every horse has the same box, which is then part of the compiled network.
    square = cv2.resize(window, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA)
    [answers] = _SEGMENTER([np.asarray(square, np.uint8)])
    # A point meant for the barrel may miss it, which spoils one answer but not their median.
    logits = cv2.resize(np.median(answers[0], axis=0), window.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    mask = np.zeros((height, width), bool)
    mask[top:bottom, left:right] = logits[above:, before:][: bottom - top, : right - left] > 0
    return mask
