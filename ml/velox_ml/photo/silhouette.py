"""The landmarks of a side-on horse, read from its outline."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.detection.outlines import Mask

_HEIGHT_PX = 160


@dataclass(frozen=True)
class Silhouette:
    """An outline that faces right and just fills its array. Columns count from the tail, heights from the ground."""

    mask: Mask
    mirrored: bool
    """Whether the horse faces left in its picture."""
    topline: NDArray[np.intp]
    underline: NDArray[np.intp]
    """Where, coming down from the topline, each column first leaves the horse."""
    stifle: int
    elbow: int
    """These two columns bound the arch between the hind legs and the forelegs."""

    @cached_property
    def ground(self) -> NDArray[np.float64]:
        """The line through the lowest hind hoof and the lowest fore hoof, level beyond them."""
        halves = (slice(0, self.middle + 1), slice(self.middle, None))
        lowest = [self.mask[::-1, half].any(axis=1).argmax() for half in halves]
        return np.interp(np.arange(self.mask.shape[1]), (self.stifle, self.elbow), lowest)

    @cached_property
    def back_px(self) -> float:
        """The height of the lowest point of the back. In an outline the withers run into the neck, and rise with it."""
        return max(1.0, float(np.quantile((self.topline - self.ground)[self.stifle : self.elbow + 1], 0.1)))

    @property
    def middle(self) -> int:
        return (self.stifle + self.elbow) // 2

    def cannons(self, fore: bool) -> NDArray[np.intp]:
        """The columns that hold the fore or the hind legs, below the knee."""
        lowest = round(self.ground[-1 if fore else 0])
        columns = np.flatnonzero(self.mask[::-1][lowest : lowest + round(0.25 * self.back_px) + 1].any(axis=0))
        return columns[columns >= self.middle] if fore else columns[columns <= self.middle]


def opened(mask: Mask, radius_px: float) -> Mask:
    """What is left where a disc fits: without legs, tail and lead, for a disc that is wider than they are."""
    inside = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return (cv2.distanceTransform((inside < radius_px).view(np.uint8), cv2.DIST_L2, 3) <= radius_px) & mask


def largest_part(mask: Mask) -> Mask:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else mask


def _trimmed(mask: Mask) -> Mask:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return mask[top : top + height, left : left + width]


def _tidied(mask: Mask) -> Mask:
    """At one height, in one piece, and without the holes that a halter, a saddle or a marking leaves."""
    mask = _trimmed(mask)
    size = (int(np.clip(_HEIGHT_PX * mask.shape[1] / mask.shape[0], 1, 4 * _HEIGHT_PX)), _HEIGHT_PX)
    small = cv2.resize(mask.view(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_AREA) > 100
    whole = largest_part(cv2.morphologyEx(small.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0)
    filled = np.zeros(whole.shape, np.uint8)
    outer, _ = cv2.findContours(whole.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(filled, outer, -1, (1,), cv2.FILLED)
    # Lower down, a hole is the space between legs that cross.
    whole[: _HEIGHT_PX // 2] = filled[: _HEIGHT_PX // 2]
    return _trimmed(whole)


def _faces_left(mask: Mask) -> bool:
    """Head and neck are a mass beyond the legs, and above the back; a tail is neither for long."""
    rows, columns = np.nonzero(opened(mask, 0.035 * len(mask)))
    legs = np.flatnonzero(mask[int(0.72 * len(mask)) :].any(axis=0))
    if not len(rows):
        return False
    overhang = np.sum(columns < legs[0]) - np.sum(columns > legs[-1])
    high = np.sign(columns.mean() - columns[rows < np.quantile(rows, 0.12)]).sum()
    return bool(overhang + high > 0)


def _arch(mask: Mask, underline: NDArray[np.intp]) -> tuple[int, int] | None:
    """The longest run of columns under the trunk that has a leg on either side."""
    height = len(mask)
    trunk = np.flatnonzero(largest_part(opened(mask, 0.1 * height)).any(axis=0))
    if not len(trunk):
        return None
    quarter = (trunk[-1] - trunk[0]) // 4
    belly_px = np.quantile(underline[trunk[0] + quarter : trunk[-1] - quarter + 1], 0.6)
    legs = np.flatnonzero(underline < 0.85 * belly_px)
    runs = [(int(a), int(b)) for a, b in pairwise(legs) if trunk[0] < (a + b) / 2 < trunk[-1]]
    return max(runs, key=lambda run: run[1] - run[0], default=None)


def read_silhouette(outline: Mask) -> Silhouette | None:
    """None where the outline is not a trunk on two pairs of legs."""
    if not outline.any() or not (mask := _tidied(outline)).size:
        return None
    mirrored = _faces_left(mask)
    mask = np.ascontiguousarray(mask[:, ::-1]) if mirrored else mask
    height = len(mask)
    # These lines are the thick part's, so that a rein or a hanging strap is not taken for back or leg.
    thick = opened(mask, 0.022 * height)
    first_rows = np.where(thick.any(axis=0), thick.argmax(axis=0), mask.argmax(axis=0))
    beyond = np.vstack([~thick & (np.arange(height)[:, None] > first_rows), np.ones(mask.shape[1], bool)])
    underline = height - beyond.argmax(axis=0)
    arch = _arch(mask, underline)
    return Silhouette(mask, mirrored, height - first_rows, underline, *arch) if arch else None
