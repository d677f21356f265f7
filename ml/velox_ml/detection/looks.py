"""What one frame shows of a walking horse, and the faults that a walk can have."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from velox_ml.detection.horses import Box, find_horses, main_horse
from velox_ml.detection.retakes import TOO_DARK, is_dark
from velox_ml.detection.rhythm import Floats
from velox_ml.video.colour import Image

# Seen from the side a horse is longer than it is tall, however it carries its head.
_LEAST_ASPECT = 1.05
_LEAST_HEIGHT_SHARE = 0.12
# In heights of the box.
TOUCHING = 0.025


class Fault(Enum):
    """From the furthest from a good walk to the nearest."""

    DARK = TOO_DARK
    NO_HORSE = "No horse: none was found. Film the whole horse, side-on, so that it fills half of the picture."
    FAR = "Too small: the horse is too far away. Come closer, or zoom in."
    NOT_SIDE_ON = "Not side-on: stand square to its line, and have it led straight past you."
    SHORT = "Too short: film at least four seconds of it walking past, side-on."
    STILL = "Not walking: it does not step steadily across the picture. Have it led past you at a walk."
    FAST = "Not walking: it is trotting or faster. Have it led past you at a walk."
    SLOW = "Not walking: its steps are too slow. If this is slow motion, give the rate as filmed with --fps."
    CUT_OFF = "Cut off: step back until its head, tail and hooves all stay in the picture."


@dataclass(frozen=True)
class Look:
    """One frame that the detector saw."""

    time_s: float
    image: Image
    box: Box | None

    @property
    def fault(self) -> Fault | None:
        if is_dark(self.image):
            return Fault.DARK
        if self.box is None:
            return Fault.NO_HORSE
        if self.box.height < _LEAST_HEIGHT_SHARE * min(self.image.shape[:2]):
            return Fault.FAR
        if self.box.width < _LEAST_ASPECT * self.box.height:
            return Fault.CUT_OFF if self.leaves_at_a_side else Fault.NOT_SIDE_ON
        return None

    @property
    def corners(self) -> Floats:
        assert self.box is not None
        return np.array([self.box.left, self.box.top, self.box.right, self.box.bottom])

    @property
    def gaps(self) -> Floats:
        """From the horse to the picture's left, top, right and bottom, in heights of its box."""
        height, width = self.image.shape[:2]
        return np.abs(self.corners - (0, 0, width, height)) / (self.corners[3] - self.corners[1])

    @property
    def leaves_at_a_side(self) -> bool:
        return bool(self.gaps[::2].min() < TOUCHING)


def look_at(images: Sequence[Image], times_s: Sequence[float]) -> list[Look]:
    return list(map(Look, times_s, images, map(main_horse, find_horses(images))))


def grey(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
