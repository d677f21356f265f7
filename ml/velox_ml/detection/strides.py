"""How a horse moves over the ground, from its boxes and the picture's own motion. No pose model is needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.detection.rhythm import Floats, evenly_timed, find_rhythm, levelled, smoothed

Grey = NDArray[np.uint8]

_CORNERS = 60
_FEWEST_CORNERS = 8
# From the knees down, as a share of the box's height.
_LEGS_FROM = 0.74
_LEG_GRID = (10, 2)
# From the step of a gallop to that of a walk in slow motion.
_STEP_RANGE_S = (0.2, 1.6)
_LEAST_CONTRAST = 0.6
_FEWEST_STEPS = 2.5


@dataclass(frozen=True)
class Motion:
    """A row for each step from one frame to the next."""

    times_s: Floats
    speed: Floats
    """Across the picture and over the ground, in heights of the horse's box a second."""
    legs: Floats
    """How much moves over the ground in each cell of a grid below the knees, in levels of 255."""

    def during(self, start_s: float, stop_s: float) -> "Motion":
        rows = (start_s <= self.times_s) & (self.times_s <= stop_s)
        return Motion(self.times_s[rows], self.speed[rows], self.legs[rows])

    def step_s(self) -> float | None:
        """Half a stride, after which the other leg of each pair is doing the same. None with no rhythm."""
        if len(self.times_s) < 8:
            return None
        legs, frame_s = evenly_timed(levelled(self.legs), self.times_s, 0.03)
        step = find_rhythm(legs - smoothed(legs, 0.35 / frame_s), frame_s, *_STEP_RANGE_S)
        if step is None or step.contrast < _LEAST_CONTRAST or _FEWEST_STEPS * step.period_s > np.ptp(self.times_s):
            return None
        return step.period_s


def _follow_corners(before: Grey, after: Grey, where: Grey) -> tuple[Floats, Floats]:
    """The places of corners within a mask, and how far each has moved. Half of the pixels are enough."""
    before, after = (np.asarray(cv2.pyrDown(grey), np.uint8) for grey in (before, after))
    # So faint a corner is allowed, because a caption or a logo would otherwise leave the scene none.
    corners = cv2.goodFeaturesToTrack(before, _CORNERS, 0.001, 8, mask=np.ascontiguousarray(where[::2, ::2]))
    if corners is None:
        return np.zeros((0, 2)), np.zeros((0, 2))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(13, 13), maxLevel=3)
    back, _, _ = cv2.calcOpticalFlowPyrLK(after, before, moved, moved.copy(), winSize=(13, 13), maxLevel=3)
    # In a fast pan, a corner that is lost seems to stand still. One that was followed can be followed back.
    sure = (found > 0) & (np.linalg.norm(back - corners, axis=2) < 1)
    return 2.0 * corners[sure], 2.0 * (moved - corners)[sure]


def _ground_shift(before: Grey, after: Grey, box: Floats) -> Floats:
    """How far the camera has moved the scene, judged by corners outside the horse's box."""
    left, top, right, bottom = box.astype(int)
    outside = np.ones(before.shape, np.uint8)
    outside[max(0, top - 8) : bottom + 8, max(0, left - 8) : right + 8] = 0
    places, shifts = _follow_corners(before, after, outside)
    # Beside a camera that is itself walking, only what is as near as the horse moves as its ground does.
    near = shifts[places[:, 1] > (top + bottom) / 2]
    return np.median(near if len(near) >= _FEWEST_CORNERS else shifts, axis=0) if len(shifts) else np.zeros(2)


def glimpsed_travel(before: Grey, after: Grey, box: Floats) -> float:
    """How far the horse goes over the ground between two close frames, in heights of its box. It is a rough guide."""
    left, top, right, bottom = box.astype(int)
    trunk = np.zeros(before.shape, np.uint8)
    trunk[top + (bottom - top) // 4 : (top + bottom) // 2, (3 * left + right) // 4 : (left + 3 * right) // 4] = 1
    _, shifts = _follow_corners(before, after, trunk)
    if not len(shifts):
        return 0.0
    return float(abs(np.median(shifts[:, 0]) - _ground_shift(before, after, box)[0]) / (bottom - top))


def _leg_motion(before: Grey, after: Grey, box: Floats, shift: Floats) -> Floats:
    left, top, right, bottom = box.tolist()
    top += _LEGS_FROM * (bottom - top)
    size, centre = (max(2, int(right - left)), max(2, int(bottom - top))), np.array([left + right, top + bottom]) / 2
    first = cv2.getRectSubPix(before, size, (centre - shift).tolist(), patchType=cv2.CV_32F)
    second = cv2.getRectSubPix(after, size, centre.tolist(), patchType=cv2.CV_32F)
    return np.asarray(cv2.resize(cv2.absdiff(first, second), _LEG_GRID, interpolation=cv2.INTER_AREA), float).ravel()


def measure_motion(greys: Sequence[Grey], times_s: Floats, boxes: Floats) -> Motion:
    """`boxes` has the horse's left, top, right and bottom in each frame."""
    pairs = list(zip(greys, greys[1:], boxes[1:], strict=False))
    shifts = np.array([_ground_shift(*pair) for pair in pairs])
    legs = np.array([_leg_motion(*pair, shift) for pair, shift in zip(pairs, shifts, strict=True)])
    travel_px = np.diff(boxes[:, 0] + boxes[:, 2]) / 2 - shifts[:, 0]
    return Motion(times_s[1:], travel_px / (boxes[1:, 3] - boxes[1:, 1]) / np.diff(times_s), legs)
