"""What a walk measures. A measure that the walk cannot support is NaN."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from velox_ml.gait.cycle import fit_cycle
from velox_ml.gait.names import MEASURES
from velox_ml.gait.tracks import Walk
from velox_ml.pose.keypoints import Floats
from velox_ml.pose.skeleton import HIP, HOOVES, LEGS, POINTS, WITHERS

# In strides. A foot whose stance is less sure than this was hardly seen in the air.
_MAX_STANCE_ERROR = 0.035
# Until a little of the stride has come round again, its time is a guess.
_MIN_TIMED_STRIDES = 1.2
# Two sides can be compared only where each has had more than one turn.
_MIN_SYMMETRY_STRIDES = 2.0
# A joint unseen for more of the stride than this may have had its extreme there.
_MAX_PHASE_GAP = 0.17
_MAX_ANGLE_ERROR_DEG = 8.0
_SLIP_DEG = 15.0
# As a share of its usual length: of the limb above the knee or hock, the cannon and the pastern.
_MAX_STRETCH = np.array([0.3, 0.3, 0.5])
# In withers heights from the poll's usual level.
_MAX_NOD = 0.3
_PHASES = np.linspace(0, 1, 50, endpoint=False)
_POLL = POINTS.index("poll")
_FORE, _HIND, _NEAR, _FAR = slice(0, 4, 2), slice(1, 4, 2), slice(0, 2), slice(2, 4)
_CHAINS = [[HIP if "hind" in leg else WITHERS, *map(POINTS.index, joints)] for leg, joints in LEGS.items()]


@dataclass(frozen=True)
class Gait:
    values: dict[str, float]
    """By the names in `MEASURES`."""

    def vector(self) -> NDArray[np.float32]:
        return np.array([self.values[name] for name in MEASURES], np.float32)


def _mean(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else np.nan


def _evenness(near: Floats, far: Floats) -> float:
    """The lesser side as a share of the greater, over the fore and the hind pair."""
    return _mean(np.minimum(near, far) / np.maximum(near, far))


def _footfall_measures(walk: Walk, body: float) -> dict[str, float]:
    falls = walk.footfalls
    unseen = np.where(walk.tracked[HOOVES], 0.0, np.nan)
    unsure = unseen + np.where(falls.stance_error < _MAX_STANCE_ERROR, 0.0, np.nan)
    landing, stance, prints = falls.landing + unsure, falls.stance + unsure, falls.prints + unseen
    # Each hind foot is compared with the print that the fore foot of its side made last.
    overtrack = prints[_HIND] - prints[_FORE] + falls.stride_length * (falls.landing[_HIND] < falls.landing[_FORE])
    # Mid-stance is better known than either end of the stance.
    mid_stance = landing + stance / 2
    step = (mid_stance[_FAR] - mid_stance[_NEAR]) % 1
    enough = 0.0 if walk.strides >= _MIN_SYMMETRY_STRIDES else np.nan
    return {
        "duty_factor": (_mean(stance[_FORE]) + _mean(stance[_HIND])) / 2,
        "overtrack_body": _mean(overtrack) / body,
        "limb_phase": _mean((landing[_FORE] - landing[_HIND] + 0.25) % 1 - 0.25),
        "step_symmetry": _evenness(step, 1 - step) + enough,
        "stance_symmetry": _evenness(stance[_NEAR], stance[_FAR]) + enough,
    }


def _medians(values: Floats) -> Floats:
    """Down the first axis, leaving out NaNs. NumPy's own is slow on small arrays, and warns of empty columns."""
    count = np.isfinite(values).sum(axis=0, keepdims=True)
    return np.take_along_axis(np.sort(values, axis=0), np.concatenate([(count - 1) // 2, count // 2]), 0).mean(axis=0)


def _joint_angles_deg(points: Floats) -> Floats:
    """(frame, leg, angle): the whole limb from the vertical, the knee or hock, and the fetlock."""
    joints = (points[..., 1] + 1j * points[..., 0])[:, _CHAINS]
    bones = np.diff(joints, axis=2)
    # Bones keep their length, so one that does not has a misplaced end.
    stretch = np.abs(bones) / (_medians(np.abs(bones)) + 1e-9)
    upper, cannon, pastern = np.moveaxis(np.where(np.abs(stretch - 1) < _MAX_STRETCH, bones, np.nan), 2, 0)
    limb = joints[..., -1] - joints[..., 0]
    return np.angle(np.stack([limb, cannon * upper.conj(), pastern * cannon.conj()], axis=2), deg=True)


def _widest_gaps(phase: Floats, seen: np.ndarray) -> Floats:
    """For each column of `seen`, the longest share of the stride in which it was never seen."""
    ordered = np.sort(np.where(seen, phase[:, None] % 1, np.nan), axis=0)
    around = 1 + ordered[0] - np.fmax.reduce(ordered, axis=0)
    return np.asarray(np.fmax(np.fmax.reduce(np.diff(ordered, axis=0), axis=0), np.nan_to_num(around, nan=1)))


def _ranges_deg(phase: Floats, angles: Floats) -> Floats:
    """Each angle's range over the typical stride of a pair of legs.

    `phase` is (frame, side), and `angles` (frame, side, angle). The sides are laid over each other, so
    that each fills the other's gaps and shows up its slips.
    """
    phase, series = phase.ravel(), (angles - _medians(angles)).reshape(phase.size, -1)
    order = np.argsort(phase % 1)
    expected = np.empty_like(series)
    expected[order] = _medians(series[np.stack([np.roll(order, shift) for shift in range(-3, 4)])])
    for _ in range(2):
        misses = np.abs(series - expected)
        scatter = 1.48 * _medians(misses)
        kept = misses <= np.maximum(4 * scatter, _SLIP_DEG)
        cycle, expected = fit_cycle(phase, np.where(kept, series, np.nan))
    error = scatter * np.sqrt(cycle.coefficients.shape[1] / np.maximum(kept.sum(axis=0), 1))
    supported = (_widest_gaps(phase, kept) <= _MAX_PHASE_GAP) & (error < _MAX_ANGLE_ERROR_DEG)
    return np.where(supported, np.ptp(cycle.at(_PHASES), axis=0), np.nan)


def _range_measures(walk: Walk) -> dict[str, float]:
    phase = walk.footfalls.phase[:, None] - walk.footfalls.landing - walk.footfalls.stance / 2
    angles = _joint_angles_deg(np.where(walk.tracked[:, None], walk.points, np.nan))
    ranges = np.concatenate([_ranges_deg(phase[:, legs], angles[:, legs]) for legs in (_FORE, _HIND)])
    fore = ("fore_swing_deg", "knee_range_deg", "fore_fetlock_range_deg")
    hind = ("hind_swing_deg", "hock_range_deg", "hind_fetlock_range_deg")
    return dict(zip(fore + hind, ranges.tolist(), strict=True))


def _head_nod(walk: Walk) -> float:
    """The poll's rise and fall against the withers, twice a stride. A toss of the head is no part of it."""
    drop = walk.points[:, [_POLL], 1] - walk.points[:, [WITHERS], 1]
    if not walk.tracked[_POLL] or _widest_gaps(walk.footfalls.phase, np.isfinite(drop))[0] > _MAX_PHASE_GAP:
        return np.nan
    drop[np.abs(drop - _medians(drop)) > _MAX_NOD] = np.nan
    return 2 * float(fit_cycle(walk.footfalls.phase, drop)[0].amplitudes(2)[0])


def body_length(walk: Walk) -> float:
    """Twice the distance from the withers to the hip, in withers heights."""
    trunk = walk.cycle.means.reshape(-1, 2)[[WITHERS, HIP]]
    return 2 * float(np.linalg.norm(trunk[0] - trunk[1])) if walk.tracked[[WITHERS, HIP]].all() else np.nan


def shows_its_tempo(walk: Walk) -> bool:
    return walk.strides >= _MIN_TIMED_STRIDES


def measure(walk: Walk) -> Gait:
    body, length = body_length(walk), walk.footfalls.stride_length
    stride_s = walk.stride_s if walk.timed and shows_its_tempo(walk) else np.nan
    values = {
        "stride_s": stride_s,
        "stride_length_body": length / body,
        "stride_length_height": length if walk.tracked[HOOVES].sum() > 2 else np.nan,
        "speed_body_s": length / body / stride_s,
        **_footfall_measures(walk, body),
        "head_nod_body": _head_nod(walk) / body,
        **_range_measures(walk),
    }
    return Gait({name: values[name] for name in MEASURES})
