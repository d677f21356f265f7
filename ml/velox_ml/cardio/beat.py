"""The length of a heartbeat, from the motion of the heart's walls.

The picture itself repeats poorly, because the probe slides and the chest breathes. Its motion repeats well.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.cardio.sector import Greys
from velox_ml.detection.rhythm import Rhythm, evenly_timed, find_rhythm, levelled, smoothed

# From a fit horse at rest to one that has just galloped.
SLOWEST_BPM, FASTEST_BPM = 20, 240

_SIZE = (48, 36)
_BLOCK_PX = 4
_SMOOTHING_S = 0.035
# Breathing and a sliding probe are slower than this.
_DRIFT_S = 0.4
_NOISE_CORRELATION = -0.25
_LEAST_CONTRAST = 0.48
_LEAST_CONTRAST_IN_NOISE = 0.75


def _block_sums(values: Any) -> NDArray[Any]:
    frames, height, width = values.shape
    size = (width // _BLOCK_PX, frames * height // _BLOCK_PX)
    return np.asarray(cv2.resize(values.reshape(-1, width), size, interpolation=cv2.INTER_AREA)).reshape(frames, -1)


def wall_motion(greys: Greys) -> NDArray[np.float32]:
    """A row per step between frames: how fast each small block moves across the edges in it."""
    small = np.array([cv2.resize(grey, _SIZE, interpolation=cv2.INTER_AREA) for grey in greys], np.float32)
    small = np.array([cv2.GaussianBlur(frame, (0, 0), 1.0) for frame in small])
    change = np.diff(small, axis=0)
    down, across = np.gradient((small[1:] + small[:-1]) / 2, axis=(1, 2))
    edges = _block_sums(down**2 + across**2)
    # A block with no edge in it, such as blood, shows no motion, only noise.
    edges += edges.mean() + 1e-6
    return np.hstack([_block_sums(change * slope) / edges for slope in (down, across)])


def find_beat(greys: Greys, times_s: NDArray[np.float64]) -> Rhythm | None:
    """None where nothing beats."""
    steps_s = np.diff(times_s)
    motion = wall_motion(greys) / steps_s[:, None]
    # Noise undoes each step's change in the next; a wall carries on.
    noisy = np.sum(motion[1:] * motion[:-1]) < _NOISE_CORRELATION * np.sum(motion**2)
    even, step_s = evenly_timed(levelled(motion), times_s[:-1], _SMOOTHING_S)
    beat = find_rhythm(even - smoothed(even, _DRIFT_S / step_s), step_s, 60 / FASTEST_BPM, 60 / SLOWEST_BPM)
    least_contrast = _LEAST_CONTRAST_IN_NOISE if noisy else _LEAST_CONTRAST
    return beat if beat and beat.contrast >= least_contrast and beat.likeness > 0 else None
