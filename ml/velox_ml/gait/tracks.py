"""From any skeleton's raw keypoints to a walk that is comparable with every other."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from velox_ml.gait.cycle import Cycle, fit_cycle
from velox_ml.gait.footfalls import Footfalls, fit_footfalls
from velox_ml.gait.passes import MIN_FRAMES, find_passes, walking_stretch
from velox_ml.gait.rhythm import WALK_LIMB_PHASE
from velox_ml.pose.framing import Framing, follow_horse, frame_horse
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.skeleton import FAR_LEG_POINTS, HOOVES, LEGS, NEAR_LEG_POINTS, POINTS
from velox_ml.video.features import UnusableWalk

TYPICAL_STRIDE_S = 1.15
WALK_STRIDE_S = (0.8, 2.0)
TROT_STRIDE_S = (0.45, 1.0)
_LEAST_WALK_STANCE, _MOST_TROT_STANCE = 0.45, 0.52
# In withers heights. A real walk is near 1.1.
MIN_STRIDE_LENGTH = 0.35
# The share of the feet's sightings that must lie on the fitted walk.
MIN_FITTING = 0.7
MIN_FEET_SEEN = 0.5
_MIN_POINT_SEEN = 0.3
# With less to go on than this, some walk can be fitted to any scatter of points.
_MIN_SIGHTINGS = 56
# The typical miss as a share of the stride's length. With fewer frames to a stride, the fit must be closer.
_MAX_MISS, _AMPLE_FRAMES_A_STRIDE = 0.04, 22
_MAX_PASSES = 8
# In withers heights: no horse can put a pair of feet further apart.
_MAX_SPREAD = 1.2
_STRAY_DISTANCES = (0.25, 0.12)
_SWAP_MARGIN = 0.1
_SMOOTHING_STRIDES = 0.085

_IRREGULAR = "The hooves show no regular stride."
_FETLOCKS = [POINTS.index(leg[-2]) for leg in LEGS.values()]
_PAIR_OF_POINT = [int("hind" in POINTS[point]) for point in NEAR_LEG_POINTS]


@dataclass(frozen=True)
class Walk:
    """A run of strides, facing right, in withers heights from the middle of the trunk.

    A pose is the horse's typical stride plus what was seen to depart from it at that moment, so
    a gap is filled with the stride and not with a straight line.
    """

    times_s: Floats
    timed: bool
    """False where there was no frame rate, and time is scaled so that a stride takes the usual time."""
    stride_s: float
    rows: np.ndarray
    """Of the keypoints that it was made from."""
    framing: Framing
    footfalls: Footfalls
    cycle: Cycle
    points: Floats
    """(frame, point, 2), with swapped legs mended; NaN where the point was unsure or stray."""
    departures: Floats
    """The same, less the typical stride."""
    tracked: np.ndarray
    """Per point, whether it was seen often enough to have a track."""
    swapped: np.ndarray
    """(frame, leg point): where a near point and its far fellow had traded names."""

    @property
    def is_trot(self) -> bool:
        return _kind_of_gait(self.footfalls) == "trot"

    @property
    def strides(self) -> float:
        return float(np.ptp(self.footfalls.phase))

    @property
    def stride_start_s(self) -> float:
        """The first moment at which the near fore hoof lands."""
        phase = self.footfalls.phase
        return float(np.interp(np.ceil(phase[0]), phase, self.times_s))

    def phase_at(self, times_s: Floats) -> Floats:
        """In strides, following the horse's changes of tempo. The near fore lands at each whole number."""
        beyond_s = times_s - np.clip(times_s, self.times_s[0], self.times_s[-1])
        return np.interp(times_s, self.times_s, self.footfalls.phase) + beyond_s / self.stride_s

    def poses_at(self, times_s: Floats) -> Floats:
        """(time, point, 2), NaN for points with no track."""
        phase = self.phase_at(times_s)
        departures = self.departures.reshape(len(self.times_s), -1)
        weight = np.exp(-0.5 * ((phase[:, None] - self.footfalls.phase) / _SMOOTHING_STRIDES) ** 2)
        evidence = weight @ np.isfinite(departures)
        departure = weight @ np.nan_to_num(departures) / (evidence + 0.5)
        poses = (self.cycle.at(phase) + departure).reshape(len(times_s), -1, 2)
        return np.where(self.tracked[:, None], poses, np.nan)


def _on_feet(points: Floats) -> Floats:
    """The points with a fetlock in place of any hoof that is mostly hidden, by grass or the picture's edge."""
    seen = np.isfinite(points[..., 0]).sum(axis=0)
    stood = points.copy()
    stood[:, HOOVES] = points[:, np.where(seen[HOOVES] < 0.4 * seen[_FETLOCKS], _FETLOCKS, HOOVES)]
    return stood


def _traded(points: Floats, swapped: np.ndarray) -> Floats:
    """`swapped` is (frame, leg point): where a near point and its far fellow trade names."""
    near, far = points[:, NEAR_LEG_POINTS], points[:, FAR_LEG_POINTS]
    mended = points.copy()
    mended[:, NEAR_LEG_POINTS] = np.where(swapped[..., None], far, near)
    mended[:, FAR_LEG_POINTS] = np.where(swapped[..., None], near, far)
    return mended


def _mend(points: Floats, footfalls: Footfalls) -> tuple[Cycle, Floats, Floats, np.ndarray]:
    """The typical stride, the points that agree with it under their right names, where it has them, and the swaps."""
    # A leg is usually swapped whole, so the feet give a first guess. Each point then answers for itself.
    kept = _traded(points, footfalls.swapped[:, _PAIR_OF_POINT])
    kept[:, HOOVES] = np.where(np.isnan(footfalls.misses)[..., None], np.nan, kept[:, HOOVES])
    traded = _traded(points, np.ones((1, len(NEAR_LEG_POINTS)), bool))
    for distance in _STRAY_DISTANCES:
        expected = fit_cycle(footfalls.phase, kept.reshape(len(points), -1))[1].reshape(points.shape)
        as_named, as_traded = (np.nan_to_num(np.linalg.norm(xy - expected, axis=2)) for xy in (points, traded))
        gain = np.minimum(as_named, 2 * distance) - np.minimum(as_traded, 2 * distance)
        swapped = gain[:, NEAR_LEG_POINTS] + gain[:, FAR_LEG_POINTS] > _SWAP_MARGIN
        mended = _traded(points, swapped)
        stray = np.linalg.norm(mended - expected, axis=2, keepdims=True) > distance
        # The head goes its own way, and is not stray for being raised or lowered.
        stray[:, : POINTS.index("withers")] = False
        kept = np.where(stray, np.nan, mended)
    cycle, expected = fit_cycle(footfalls.phase, kept.reshape(len(points), -1))
    return cycle, kept, expected.reshape(points.shape), swapped


def _check_footfalls(footfalls: Footfalls, feet_x: Floats) -> None:
    fitting = np.isfinite(footfalls.misses)
    strides = np.ptp(footfalls.phase)
    if strides < 1:
        raise UnusableWalk("The horse could be followed for less than one stride.")
    # A frame with no foot at all counts as lost, and not as a failure to follow one.
    fitting = fitting[np.isfinite(feet_x).any(axis=1)]
    max_miss = _MAX_MISS * min(len(fitting) / strides / _AMPLE_FRAMES_A_STRIDE, 1)
    if (
        footfalls.stride_length < MIN_STRIDE_LENGTH
        or fitting.sum() < MIN_FITTING * np.isfinite(feet_x).sum()
        or fitting.sum() < _MIN_SIGHTINGS
        or np.nanmedian(np.abs(footfalls.misses)) > max_miss * footfalls.stride_length
        or np.diff(footfalls.phase).min() < 0
    ):
        raise UnusableWalk(_IRREGULAR)
    seen = np.sort(fitting.mean(axis=0))
    if seen[1] < _MIN_POINT_SEEN or seen[1:].mean() < MIN_FEET_SEEN:
        raise UnusableWalk(f"The hooves could be followed in only {seen.mean():.0%} of frames.")
    if _kind_of_gait(footfalls) is None:
        raise UnusableWalk("The hooves do not fall in the four beats of a walk.")


def _kind_of_gait(footfalls: Footfalls) -> Literal["walk", "trot"] | None:
    mid_stance = footfalls.landing + footfalls.stance / 2
    limb_phase = ((mid_stance[::2] - mid_stance[1::2] + 0.25) % 1 - 0.25).mean()
    if WALK_LIMB_PHASE[0] < limb_phase < WALK_LIMB_PHASE[1]:
        return "walk" if footfalls.stance.mean() > _LEAST_WALK_STANCE else None
    # One pair of legs taken for both also moves in diagonals, so a trot has more to prove.
    trots = abs(limb_phase - 0.5) < 0.1 and footfalls.stance.mean() < _MOST_TROT_STANCE
    return "trot" if trots and np.ptp(footfalls.phase) >= 2 else None


def _walk_in(points: Floats, framing: Framing, times: Floats, seen: np.ndarray, timed: bool) -> Walk:
    """The walk in one pass. `seen` are the pass's rows, and `points` have their legs named for its direction."""
    rows, facing = np.arange(seen[0], seen[-1] + 1), framing.facing[seen[0]]
    feet = _on_feet(points[rows])[:, HOOVES]
    spreads = facing * (feet[:, :2, 0] - feet[:, 2:, 0]) / np.interp(rows, seen, framing.height[seen])[:, None]
    stretch = walking_stretch(times[rows], np.where(np.abs(spreads) < _MAX_SPREAD, spreads, np.nan))
    if stretch is None:
        raise UnusableWalk(_IRREGULAR)
    rows, feet = rows[stretch.rows], feet[stretch.rows]
    seen = np.intersect1d(seen, rows)
    if len(seen) < MIN_FRAMES or np.isnan(feet[..., 0]).reshape(-1, 2).all(axis=0).any():
        raise UnusableWalk("The hooves could not be followed.")

    # Smoothing goes by the stride, so that slow motion is treated like any other film.
    usual_s = times * TYPICAL_STRIDE_S / stretch.period
    framing = Framing(framing.centre[seen], framing.height[seen], framing.facing[seen])
    framing = follow_horse(framing, usual_s[seen], usual_s[rows])
    relative = np.hstack([feet, points[rows]]) - framing.centre[:, None]
    relative *= np.array([facing, 1]) / framing.height[:, None, None]
    relative[np.abs(relative).max(axis=2) > 2] = np.nan
    feet_x, points, times = relative[:, :4, 0], relative[:, 4:], times[rows]
    footfalls = fit_footfalls(times, feet_x, stretch.beat)
    _check_footfalls(footfalls, feet_x)

    period = float(1 / np.polyfit(times - times[0], footfalls.phase, 1)[0])
    times_s, stride_s = (times, period) if timed else (times * TYPICAL_STRIDE_S / period, TYPICAL_STRIDE_S)
    cycle, points, expected, swapped = _mend(points, footfalls)
    placed = np.isfinite(points[..., 0])
    tracked = placed.sum(axis=0) >= _MIN_POINT_SEEN * placed.any(axis=1).sum()
    return Walk(times_s, timed, stride_s, rows, framing, footfalls, cycle, points, points - expected, tracked, swapped)


def find_walk(keypoints: Keypoints, times_s: Floats | None) -> Walk:
    """The longest run of regular strides, at whatever tempo, and a trot if there is no walk.

    `times_s` has each row's time, where known. Raises `UnusableWalk`.
    """
    times = keypoints.frames.astype(float) if times_s is None else times_s
    framing = frame_horse(_on_feet(keypoints.confident_points()))
    passes = find_passes(framing, times)
    if not passes:
        raise UnusableWalk(
            f"A whole side-on horse could be followed for only {framing.seen.sum()} of {len(times)} frames."
        )
    walks, refusals = [], []
    for seen in passes[:_MAX_PASSES]:
        points = keypoints.confident_points(facing_right=bool(framing.facing[seen[0]] > 0))
        try:
            walks.append(_walk_in(points, framing, times, seen, times_s is not None))
        except UnusableWalk as refusal:
            refusals.append(refusal)
    if not walks:
        raise refusals[0]
    return max(walks, key=lambda walk: (not walk.is_trot, walk.strides))


def clean_walk(keypoints: Keypoints, times_s: Floats | None) -> Walk:
    """A walk that the models can use: all four hooves tracked, at a walk's tempo."""
    walk = find_walk(keypoints, times_s)
    if walk.is_trot:
        raise UnusableWalk("The horse is trotting. Film it at the walk.")
    if not walk.tracked[HOOVES].all():
        lost = POINTS[HOOVES[int(walk.tracked[HOOVES].argmin())]]
        raise UnusableWalk(f"The {lost.replace('_', ' ')} could not be followed. Keep all four hooves in view.")
    if not WALK_STRIDE_S[0] <= walk.stride_s <= WALK_STRIDE_S[1]:
        raise UnusableWalk(
            f"A stride of {walk.stride_s:.1f} s is not a walk. If the frame rate is wrong, as in slow motion, "
            "import it again with --fps."
        )
    return walk
