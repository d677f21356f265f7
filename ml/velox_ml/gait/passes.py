"""The stretches of a clip in which a side-on horse walks one way without a halt or a cut."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from velox_ml.gait.rhythm import Beat, follow_beat, strongest_period
from velox_ml.pose.framing import Framing
from velox_ml.pose.keypoints import Floats

MIN_FRAMES = 10
# More add little to a typical stride, and this bounds the cost of a long clip.
MAX_STRIDES = 12
# The tempo is not known until a pass is found, so gaps are judged first in frames and then in strides.
_MAX_GAP_FRAMES, _MAX_GAP_STRIDES = 60, 1.0
# Of the strongest beat in the pass. A halt and a turn away from the camera both fall below it.
_MIN_STRENGTH = 0.4
# In withers heights, between neighbouring frames: no horse moves or grows so much, so the film was cut.
_CUT_SHIFT, _CUT_GROWTH = 0.6, 0.25


@dataclass(frozen=True)
class Stretch:
    rows: slice
    period: float
    beat: Beat


def _cuts(framing: Framing, rows: np.ndarray, frames_apart: Floats) -> np.ndarray:
    """Between each row and the next, whether the horse jumps to another place or size and stays there."""
    x, y, height = median_filter([*framing.centre[rows].T, framing.height[rows]], size=(1, 7), mode="nearest")
    shift = np.hypot(np.diff(x), np.diff(y)) / height[1:]
    return (shift > _CUT_SHIFT * frames_apart) | (np.abs(np.diff(np.log(height))) > _CUT_GROWTH * frames_apart**0.5)


def find_passes(framing: Framing, times: Floats) -> list[np.ndarray]:
    """The rows of each unbroken sight of the horse heading one way, longest first."""
    passes = []
    for facing in (1, -1):
        rows = np.flatnonzero(framing.facing == facing)
        if len(rows) >= MIN_FRAMES:
            gaps = np.diff(times[rows])
            frames_apart = np.maximum(gaps / (np.median(gaps) + 1e-9), 1)
            breaks = (frames_apart > _MAX_GAP_FRAMES) | _cuts(framing, rows, frames_apart)
            passes += np.split(rows, np.flatnonzero(breaks) + 1)
    whole = (rows for rows in passes if len(rows) >= MIN_FRAMES and times[rows[-1]] > times[rows[0]])
    return sorted(whole, key=len, reverse=True)


def walking_stretch(times: Floats, spreads: Floats) -> Stretch | None:
    """The longest run of a pass with a steady beat, as rows of `times`. None where the feet never move."""
    period = strongest_period(times, spreads)
    beat = follow_beat(times, spreads, period)
    seen = np.isfinite(spreads).any(axis=1)
    weak = seen & (beat.strength <= max(_MIN_STRENGTH * beat.strength[seen].max(initial=0), 1e-3))
    steady = np.flatnonzero(seen & ~weak)
    breaks = (np.diff(np.cumsum(weak)[steady]) > 0) | (np.diff(times[steady]) > _MAX_GAP_STRIDES * period)
    run = max(np.split(steady, np.flatnonzero(breaks) + 1), key=len)
    if len(run) < MIN_FRAMES:
        return None
    run = run[np.abs(times[run] - (times[run[0]] + times[run[-1]]) / 2) <= MAX_STRIDES * period / 2]
    rows = slice(run[0], run[-1] + 1)
    return Stretch(rows, period, Beat(beat.phase[rows], beat.strength[rows], beat.limb_phase))
