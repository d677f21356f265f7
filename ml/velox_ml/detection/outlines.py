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


def _build() -> Any:
    from velox_ml.detection.pretrained import Segmenter

    return Segmenter(_REPOSITORY, _SIDE_PX, _MARGIN)


_SEGMENTER = Network(f"{_REPOSITORY}-{_SIDE_PX}-{_MARGIN}-2", _build)


def outline_horse(image: Image, box: Box) -> Mask:
    """A mask of the image's size. Raises `WeightsUnavailable` on a first use offline."""
    height, width = image.shape[:2]
    across, down = (round(side * _MARGIN / (1 - 2 * _MARGIN)) for side in (box.width, box.height))
    left, top = int(box.left), int(box.top)
    rows = slice(top, int(np.ceil(box.bottom)) + 2 * down)
    columns = slice(left, int(np.ceil(box.right)) + 2 * across)
    padded = cv2.copyMakeBorder(image, down, down, across, across, cv2.BORDER_REPLICATE)
    window = padded[rows, columns]
    # Stretched to a square, every horse has the same box, which is then part of the compiled network.
    square = cv2.resize(window, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA)
    [answers] = _SEGMENTER([np.asarray(square, np.uint8)])
    # A point meant for the barrel may miss it, which spoils one answer but not their median.
    logits = np.median(answers[0], axis=0)
    mask = np.zeros(padded.shape[:2], bool)
    mask[rows, columns] = cv2.resize(logits, window.shape[1::-1], interpolation=cv2.INTER_CUBIC) > 0
    return mask[down : down + height, across : across + width]


def prepare_segmenter() -> None:
    """Load the network now, so that a caller can do other work meanwhile."""
    _SEGMENTER([np.zeros((_SIDE_PX, _SIDE_PX, 3), np.uint8)])
