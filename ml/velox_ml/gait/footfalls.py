"""When and where each foot lands, by fitting a walk's shape to the four feet at once.

Over the ground a foot climbs a staircase: it stands, then swings one stride ahead. Fitting that
shape times a footfall to less than a frame, and uses every frame however many are missing. Whatever
moves all four feet together is left out of the fit, so a pan or a shake makes no difference.

Feet are in the order near fore, near hind, far fore, far hind. Lengths are withers heights.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from velox_ml.gait.rhythm import Beat
from velox_ml.pose.keypoints import Floats

OTHER_SIDE = [2, 3, 0, 1]

# A swing is a blend of an even speed and half a cosine. With this much of it even, a foot stands for
# as long as it is seen to move at under half the horse's speed.
_EVEN_SHARE = 0.35
_USUAL_SWING = 0.37
_KNOT_STRIDES = 0.6
# Standard deviations: of a tracked foot, of a swing's timing in strides, and of the trunk's place.
_FOOT_NOISE, _TIMING_NOISE, _TRUNK_NOISE = 0.02, 0.012, 0.04
# Of the change in tempo from one knot to the next, in strides.
_TEMPO_NOISE = 0.02
# Extra doubt in each round of the fit, so that a rough start does not cast out good points.
_DOUBTS = (0.15, 0.08, 0.04, 0.02, 0.0, 0.0, 0.0)
_STRAY_NOISES = 4.5

_PLACE, _DRIFT, _MID_SWING, _SWING = (np.arange(4) + 4 * group for group in range(4))
# As a horse crosses a tilted or wide lens, its feet drift against its trunk: all together, and each a little.
# On a curved path it is foreshortened at both ends, which bows the fore feet toward the hind.
_LENGTH, _LENGTHENING, _SHARED_DRIFT, _BOW, _KNOTS = range(16, 21)
# Priors around the starting values. The first mid-swing is pinned, since it defines phase.
_PRIOR_NOISE = np.array([*[1.0] * 4, *[0.03] * 4, 1e-4, *[0.1] * 3, *[0.1] * 4, 1.0, 0.06, 0.2, 0.02])


@dataclass(frozen=True)
class Footfalls:
    phase: Floats
    """Per frame, in strides. The near fore lands at each whole number."""
    stride_length: float
    landing: Floats
    """Per foot, the phase at which it lands, from 0 to 1."""
    stance: Floats
    """Per foot, the share of a stride for which it stands."""
    stance_error: Floats
    """The standard error of that, which is large where the swing was not seen."""
    place: Floats
    """Per foot, its mean distance ahead of the middle of the trunk."""
    swapped: NDArray[np.bool_]
    """(frame, foot): where the tracker gave it the name of the foot on the other side."""
    misses: Floats
    """(frame, foot): how far ahead of the fit it was seen. NaN where unseen or stray."""

    def reach(self, phase: Floats) -> Floats:
        """(phase, foot): how far each is ahead of the middle of the trunk."""
        swing = 1 - self.stance
        return self.place + self.stride_length * _sawtooth(phase[:, None] - self.landing + swing / 2, swing)[0]

    def planted(self, phase: Floats) -> NDArray[np.bool_]:
        return (phase[:, None] - self.landing) % 1 < self.stance

    @property
    def prints(self) -> Floats:
        """Where on the ground each foot lands in the stride that starts at phase 0."""
        return self.place + self.stride_length * (self.landing + self.stance / 2)


def _sawtooth(from_mid_swing: Floats, swing: Floats) -> tuple[Floats, Floats, Floats]:
    """A foot's lead on the trunk in stride lengths, and its slopes by phase and by the swing's length."""
    within = (from_mid_swing + 0.5) % 1 - 0.5
    done = np.clip(within / swing, -0.5, 0.5)
    travel = _EVEN_SHARE * done + (1 - _EVEN_SHARE) * np.sin(np.pi * done) / 2
    speed = (np.abs(done) < 0.5) * (_EVEN_SHARE + (1 - _EVEN_SHARE) * np.pi * np.cos(np.pi * done) / 2) / swing
    return travel - within, speed - 1, -speed * done


def _knot_shares(times: Floats, strides: float) -> Floats:
    """(frame, knot): the weights that interpolate between evenly spaced knots."""
    count = int(strides / _KNOT_STRIDES) + 2
    position = (times - times[0]) / (times[-1] - times[0]) * (count - 1)
    return np.maximum(1 - np.abs(position[:, None] - np.arange(count)), 0)


def _starting_values(feet_x: Floats, beat: Beat) -> tuple[Floats, Floats]:
    """The feet's values, and the phase. Most frames decide which side is which."""
    spreads = feet_x[:, :2] - feet_x[:, 2:]
    mid_swing = np.array([0, -beat.limb_phase, 0.5, 0.5 - beat.limb_phase])
    vote = np.nansum(spreads * np.sin(2 * np.pi * (beat.phase[:, None] - mid_swing[:2])))
    values = np.zeros(_KNOTS)
    values[_PLACE] = np.tile([np.nanmean(feet_x[:, ::2]), np.nanmean(feet_x[:, 1::2])], 2)
    values[_MID_SWING], values[_SWING] = mid_swing, _USUAL_SWING
    values[_LENGTH] = 2 * np.quantile(np.append(np.abs(spreads[np.isfinite(spreads)]), 0), 0.85)
    return values, beat.phase + 0.5 * (vote < 0)


def _best_names(feet_x: Floats, expected: Floats, noise: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """The misses once near and far are traded wherever that fits clearly better, and where that is."""
    as_named, traded = feet_x - expected, feet_x[:, OTHER_SIDE] - expected
    gain = np.nan_to_num(np.log1p((as_named / noise) ** 2)) - np.nan_to_num(np.log1p((traded / noise) ** 2))
    swapped = gain + gain[:, OTHER_SIDE] > 1.5
    return np.where(swapped, traded, as_named), swapped


def fit_footfalls(times: Floats, feet_x: Floats, beat: Beat) -> Footfalls:
    """Fit (frame, foot) distances ahead of the trunk, by Gauss-Newton steps that discount outliers."""
    start, phase = _starting_values(feet_x, beat)
    shares = _knot_shares(times, float(np.ptp(phase)))
    bends = np.diff(np.eye(shares.shape[1]), 2, axis=0) / _TEMPO_NOISE
    prior = np.diag(np.concatenate([_PRIOR_NOISE**-2, np.zeros(shares.shape[1])]))
    prior[_KNOTS:, _KNOTS:] = bends.T @ bends
    knots = np.linalg.solve(shares.T @ shares / _TEMPO_NOISE**2 + bends.T @ bends, shares.T @ phase / _TEMPO_NOISE**2)
    values, start = np.concatenate([start, knots]), np.concatenate([start, 0 * knots])
    from_middle, feet = (phase - phase.mean())[:, None], np.arange(4)

    slopes = np.zeros((*feet_x.shape, len(values)))
    slopes[:, feet, _PLACE], slopes[:, feet, _DRIFT], slopes[..., _SHARED_DRIFT] = 1, from_middle, from_middle
    slopes[..., _BOW] = (from_middle**2 - from_middle.var()) * (1, -1, 1, -1)
    shift = np.zeros((len(times), 1))
    for doubt in _DOUBTS:
        phase = shares @ values[_KNOTS:]
        lead, by_phase, by_swing = _sawtooth(phase[:, None] - values[_MID_SWING], values[_SWING])
        length = values[_LENGTH] + values[_LENGTHENING] * from_middle
        expected = values[_PLACE] + (values[_DRIFT] + values[_SHARED_DRIFT]) * from_middle + length * lead
        expected += values[_BOW] * slopes[..., _BOW]
        slopes[:, feet, _MID_SWING], slopes[:, feet, _SWING] = -length * by_phase, length * by_swing
        slopes[..., _LENGTH], slopes[..., _LENGTHENING] = lead, lead * from_middle
        slopes[..., _KNOTS:] = (length * by_phase)[..., None] * shares[:, None]

        noise = np.sqrt(_FOOT_NOISE**2 + doubt**2 + (_TIMING_NOISE * length * (by_phase + 1)) ** 2)
        misses, swapped = _best_names(feet_x, expected + shift, noise)
        kept = np.abs(misses) < _STRAY_NOISES * np.hypot(noise, _FOOT_NOISE)
        misses = np.where(kept, misses, 0)
        weight = kept / (noise**2 + misses**2 / 4)
        # Each frame has a shift of its own that all feet share. It is solved for, and taken out.
        shift_precision = weight.sum(axis=1, keepdims=True) + _TRUNK_NOISE**-2
        unshifted = misses + shift
        shift = (weight * unshifted).sum(axis=1, keepdims=True) / shift_precision
        weighted = slopes * weight[..., None]
        shared = weighted.sum(axis=1)
        weighted = weighted.reshape(-1, len(values))
        precision = weighted.T @ slopes.reshape(weighted.shape) - shared.T @ (shared / shift_precision)
        precision += prior + np.eye(len(values))
        values += np.linalg.solve(precision, weighted.T @ (unshifted - shift).ravel() - prior @ (values - start))
        values[_SWING] = np.clip(values[_SWING], 0.1, 0.8)

    landing = values[_MID_SWING] + values[_SWING] / 2
    return Footfalls(
        phase=shares @ values[_KNOTS:] - landing[0],
        stride_length=float(values[_LENGTH]),
        landing=(landing - landing[0]) % 1,
        stance=1 - values[_SWING],
        stance_error=np.sqrt(np.diag(np.linalg.inv(precision))[_SWING]),
        place=values[_PLACE],
        swapped=swapped,
        misses=np.where(kept, unshifted - shift, np.nan),
    )
