"""The beat of a walk, from how far apart the two fore feet and the two hind feet are.

That distance owes nothing to the camera's motion, and its size does not change when a tracker
trades a near leg for a far one. `spreads` is (frame, 2): near less far, for fore and then hind.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from velox_ml.pose.keypoints import Floats

STRIDE_RANGE_FRAMES = (5.0, 400.0)
USUAL_LIMB_PHASE = 0.23
# At 0 the legs of a side move together, which is a pace; at 0.5 the diagonals do, which is a trot.
WALK_LIMB_PHASE = (0.07, 0.43)
# The unsigned spread swings half as far as the signed one, so a quarter as much in power.
_UNSIGNED_GAIN = 4
_WINDOW_STRIDES = 0.35
_BINS_PER_STRIDE = 24


@dataclass(frozen=True)
class Beat:
    phase: Floats
    """Per frame, in strides. One fore foot passes the other at every half."""
    strength: Floats
    """Per frame, how far the feet swing to that beat. It is near 0 while the horse stands."""
    limb_phase: float
    """The share of a stride by which a hind foot leads the fore foot of its side."""


def strongest_period(times: Floats, spreads: Floats) -> float:
    """The stride's rough length in the units of `times`, whatever those are."""
    elapsed = times - times[0]
    frame = max(float(np.median(np.diff(times))), elapsed[-1] / (8 * len(times)))
    series = np.column_stack([spreads, np.abs(spreads)])
    series -= np.nansum(series, axis=0) / np.maximum(np.isfinite(series).sum(axis=0), 1)
    # Half-frame ticks leave room for uneven frame times, and the padding sharpens the peak.
    ticks = np.rint(2 * elapsed / frame).astype(int)
    grid = np.zeros((2 ** int(np.log2(ticks[-1] + 1) + 4), 4))
    grid[ticks] = np.nan_to_num(series)
    power = np.abs(np.fft.rfft(grid, axis=0)) ** 2

    shortest, longest = STRIDE_RANGE_FRAMES[0], min(STRIDE_RANGE_FRAMES[1], 1.5 * elapsed[-1] / frame)
    bins = np.arange(int(len(grid) / 2 / longest) + 1, int(len(grid) / 2 / shortest) + 1)
    score = power[bins, :2].sum(axis=1) + _UNSIGNED_GAIN * power[2 * bins, 2:].sum(axis=1)
    # A halt with the feet apart is strong at low frequencies. Leaning against those finds the
    # right peak, and the plain score then finds its top.
    rough = bins[np.argmax(score * bins)]
    best = bins[np.argmax(score * (np.abs(np.log(bins / rough)) < 0.25))]
    return float(len(grid) / best * frame / 2)


def _local_sums(strides: Floats, values: np.ndarray) -> np.ndarray:
    """Gaussian-weighted sums around each frame, at a cost in proportion to the frames."""
    bins = np.rint(strides * _BINS_PER_STRIDE).astype(int)
    sums = np.zeros((bins[-1] + 1, values.shape[1]), values.dtype)
    np.add.at(sums, bins, values)
    return np.asarray(gaussian_filter1d(sums, _WINDOW_STRIDES * _BINS_PER_STRIDE, axis=0, mode="constant")[bins])


def follow_beat(times: Floats, spreads: Floats, period: float) -> Beat:
    """The phase as the tempo drifts around `period`, by complex demodulation at two steps a stride."""
    strides = (times - times[0]) / period
    seen, apart = np.isfinite(spreads), np.abs(np.nan_to_num(spreads))
    weight, total = np.hsplit(_local_sums(strides, np.column_stack([seen, apart])) + 1e-12, 2)
    swing = (apart - total / weight) * seen
    fore, hind = _local_sums(strides, swing * np.exp(-4j * np.pi * strides)[:, None]).T
    lead = np.angle(np.vdot(fore, hind)) if seen.any(axis=0).all() else 4 * np.pi * USUAL_LIMB_PHASE
    both = -(fore + hind * np.exp(-1j * lead)) / weight.sum(axis=1)
    # Without their signs the spreads cannot tell a pace from a trot, and thoroughbreds do not pace.
    limb_phase = (lead / (4 * np.pi) - WALK_LIMB_PHASE[0]) % 0.5 + WALK_LIMB_PHASE[0]
    return Beat(strides + np.unwrap(np.angle(both)) / (4 * np.pi), np.abs(both), float(limb_phase))
