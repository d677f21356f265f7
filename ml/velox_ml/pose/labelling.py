"""Which frames are most worth a person's time to mark: whole horses, as unlike each other as can be."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from velox_ml.detection.horses import Box
from velox_ml.pose.keypoints import Floats
from velox_ml.video.colour import Image

# Width to height. A horse that is side-on is at least this long, even with its head up.
_SIDE_ON = 0.95
# As shares of the picture: a box this near an edge may be cut off, and a horse less tall is too small to mark.
_EDGE, _SMALLEST = 0.008, 0.1
# Around the box, in box heights: beside and below it, and above, where a detector often cuts off the ears.
_MARGIN, _HEADROOM = 0.12, 0.3
_SKETCH_PX = (24, 12)
# Only frames that differ by at least this much are worth marking twice, so a still picture is offered once.
_SAME = 0.02


@dataclass(frozen=True)
class Candidate:
    clip: int
    number: int
    view: tuple[float, float, float, float]
    """Left, top, width and height of what to show enlarged, as shares of the picture."""
    sketch: Floats
    """A small picture of the legs, of unit length, by which two frames' poses are compared."""
    whole: bool
    """Whether a whole, side-on horse was found."""


def _is_whole(box: Box, width: int, height: int) -> bool:
    inside = min(box.left / width, 1 - box.right / width) > _EDGE
    return inside and box.width > _SIDE_ON * box.height and box.height > _SMALLEST * min(width, height)


def consider(clip: int, number: int, image: Image, boxes: Sequence[Box]) -> Candidate:
    """A frame as a candidate. `boxes` are its horses, largest first; with none, the whole picture stands in."""
    height, width = image.shape[:2]
    box = boxes[0] if boxes else Box(0, 0, width, height)
    legs = image[int(box.top + box.height / 2) : int(box.bottom) + 1, int(box.left) : int(box.right) + 1]
    grey = cv2.resize(cv2.cvtColor(legs, cv2.COLOR_RGB2GRAY), _SKETCH_PX, interpolation=cv2.INTER_AREA).astype(float)
    # Each row is levelled, so that the sketch shows where the legs are and not how the ground is lit.
    sketch = (grey - grey.mean(axis=1, keepdims=True)).ravel()
    margin = _MARGIN * box.height
    left, top = max(box.left - margin, 0), max(box.top - _HEADROOM * box.height, 0)
    right, bottom = min(box.right + margin, width), min(box.bottom + margin, height)
    view = (left / width, top / height, (right - left) / width, (bottom - top) / height)
    whole = bool(boxes) and _is_whole(box, width, height)
    return Candidate(clip, number, view, sketch / (np.linalg.norm(sketch) + 1), whole)


def choose_varied(candidates: Sequence[Candidate], count: int, held: Sequence[int]) -> list[Candidate]:
    """Up to `count`: the clips in turn, and from each the frame least like any chosen so far.

    `held` is how many frames each clip has given already. Frames with no whole horse are used only
    where there is none in any, as when the detector does not know the footage.
    """
    candidates = [candidate for candidate in candidates if candidate.whole] or list(candidates)
    if not candidates:
        return []
    sketches = np.array([candidate.sketch for candidate in candidates])
    clips, given = np.array([candidate.clip for candidate in candidates]), np.array(held)
    # The first is the most typical, which is the easiest to learn the points on.
    unlike = 10 + sketches @ sketches.mean(axis=0)
    chosen: list[Candidate] = []
    while len(chosen) < count and (left := np.flatnonzero(unlike > _SAME)).size:
        best = left[np.lexsort((-unlike[left], given[clips[left]]))[0]]
        chosen.append(candidates[best])
        given[clips[best]] += 1
        unlike = np.minimum(unlike, np.linalg.norm(sketches - sketches[best], axis=1))
    return chosen
