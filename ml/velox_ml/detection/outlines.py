"""Which pixels of a box are the horse."""

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.detection.horses import Box
from velox_ml.detection.networks import SEGMENTER, SEGMENTER_MARGIN, SEGMENTER_SIDE_PX
from velox_ml.video.colour import Image

Mask = NDArray[np.bool_]

# An outline is sure only to within this share of its height.
_EDGE = 0.025


def outline_horse(image: Image, box: Box) -> Mask:
    """A mask of the image's size. Raises `WeightsUnavailable` on a first use offline."""
    height, width = image.shape[:2]
    margin = np.array([box.width, box.height]) * SEGMENTER_MARGIN / (1 - 2 * SEGMENTER_MARGIN)
    first = np.floor(np.subtract((box.left, box.top), margin)).astype(int)
    last = np.ceil(np.add((box.right, box.bottom), margin)).astype(int)
    (left, top), (right, bottom) = np.maximum(first, 0), np.minimum(last, (width, height))
    (before, above), (after, below) = ((left, top) - first).tolist(), (last - (right, bottom)).tolist()
    window = cv2.copyMakeBorder(image[top:bottom, left:right], above, below, before, after, cv2.BORDER_REPLICATE)
    # Stretched to a square, every horse has the same box, which is then part of the compiled network.
    square = cv2.resize(window, (SEGMENTER_SIDE_PX, SEGMENTER_SIDE_PX), interpolation=cv2.INTER_AREA)
    [answers] = SEGMENTER([np.asarray(square, np.uint8)])
    # A point meant for the barrel may miss it, which spoils one answer but not their median.
    logits = cv2.resize(np.median(answers[0], axis=0), window.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    mask = np.zeros((height, width), bool)
    mask[top:bottom, left:right] = logits[above:, before:][: bottom - top, : right - left] > 0
    return mask


def along_edges(outline: Mask) -> tuple[float, float, float, float]:
    """How far an outline lies along its picture's left, top, right and bottom, in its own heights."""
    height_px = max(1, int(outline.any(axis=1).sum()))
    near = max(1, round(_EDGE * height_px))
    # Photographers crop close under the hooves, so the foot of the picture is allowed no doubt.
    strips = (outline[:, :near].T, outline[:near], outline[:, -near:].T, outline[-1:])
    left, top, right, bottom = (float(strip.any(axis=0).sum()) / height_px for strip in strips)
    return left, top, right, bottom
