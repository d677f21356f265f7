"""Whether a scan shows a heart beating."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.cardio.beat import find_beat
from velox_ml.cardio.cine import Cine
from velox_ml.cardio.sector import Greys, cut_to_sector, find_sector, longest_shot, looks_like_ultrasound
from velox_ml.detection.retakes import Retake

_SHORTEST_S = 1.0
_FEWEST_FRAMES = 10
# Two beats of a resting horse. A shorter scan with no beat in it may only have been too short.
_AMPLE_S = 4
# In levels of 255. The lining of the heart is the brightest thing in a scan, and is set near white.
_DIMMEST_ECHOES = 50
_TOO_SHORT = f"Too short: record at least {_AMPLE_S} seconds, so that the heart beats twice or more."


@dataclass(frozen=True)
class BeatingHeart:
    sector: Greys
    """Every frame, cut to the sector and cleared of writing."""
    times_s: NDArray[np.float64]
    beat_s: float


def _require_length(times_s: NDArray[np.float64]) -> None:
    if len(times_s) < _FEWEST_FRAMES or np.ptp(times_s) < _SHORTEST_S:
        raise Retake(_TOO_SHORT)


def find_beating_heart(cine: Cine) -> BeatingHeart:
    """Raises `Retake`."""
    _require_length(cine.times_s)
    greys = np.array([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in cine.images], np.uint8)
    shot = longest_shot(greys)
    images, greys, times_s = cine.images[shot], greys[shot], cine.times_s[shot]
    _require_length(times_s)
    sector, middle = find_sector(greys), len(greys) // 2
    if np.quantile(greys[middle] if sector is None else greys[middle][sector], 0.99) < _DIMMEST_ECHOES:
        raise Retake("Too dark: there are few echoes. Use more gel or spirit, or raise the gain.")
    if not any(looks_like_ultrasound(images[index]) for index in (middle, 0, -1)):
        raise Retake("No scan: it shows no ultrasound sector. Export the B-mode cine loop from the scanner.")
    if sector is None:
        raise Retake("No heartbeat: the picture is frozen. Record the live scan.")
    cut = cut_to_sector(greys, sector)
    if (beat := find_beat(cut, times_s)) is None:
        raise Retake(f"No heartbeat: none was found. Hold the probe still over the heart for {_AMPLE_S} seconds.")
    return BeatingHeart(cut, times_s, beat.period_s)
