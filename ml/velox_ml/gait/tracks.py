"""From any skeleton's raw keypoints to a walk that is comparable with every other."""

from dataclasses import dataclass

import numpy as np

from velox_ml.gait.cycle import Cycle, find_rhythm, fit_cycle
from velox_ml.pose.framing import Framing, follow_horse, frame_horse
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.skeleton import FAR_LEG_POINTS, HOOVES, NEAR_LEG_POINTS, POINTS
from velox_ml.video.features import UnusableWalk

TYPICAL_STRIDE_S = 1.15
WALK_STRIDE_S = (0.8, 2.0)
# The search is wider than a walk, so that a trot or a wrong frame rate is told for what it is.
STRIDE_RANGE_S = (0.5, 3.0)
STRIDE_RANGE_FRAMES = (8.0, 160.0)
# One period describes a few strides well; over more, a real horse drifts out of step with it.
MAX_STRIDES = 4
MIN_FRAMES = 10
MIN_HOOVES_SEEN = 0.5
MIN_REGULARITY = 0.55
MIN_SWING = 0.15
_MAX_GAP_S = 0.5
_MIN_POINT_SEEN = 0.3
_STRAY_DISTANCES = (0.4, 0.25, 0.15, 0.15)
_SWAP_MARGIN = 0.1
# Withers heights a second: near the speed of a planted hoof, so that a tracker's jumps count for little.
_HOOF_SPEED_CAP = 1.0
_SMOOTHING_S = 0.1


@dataclass(frozen=True)
class Walk:
    """A few strides, facing right, in withers heights from the middle of the trunk.

    A pose is the horse's typical stride plus what was seen to depart from it at that moment, so
    a gap is filled with the stride and not with a straight line.
    """

    times_s: Floats
    framing: Framing
    cycle: Cycle
    departures: Floats
    """(frame, point, 2); NaN where the point was unsure or stray."""
    tracked: np.ndarray
    """Per point, whether it was seen often enough to have a track."""

    @property
    def stride_s(self) -> float:
        return self.cycle.period

    @property
    def stride_start_s(self) -> float:
        """The first moment at which the near fore hoof is furthest forward."""
        peak_s = self.cycle.first_peak(2 * HOOVES[0])
        return float(self.times_s[0] + (peak_s - self.times_s[0]) % self.stride_s)

    def poses_at(self, times_s: Floats) -> Floats:
        """(time, point, 2), NaN for points with no track."""
        departures = self.departures.reshape(len(self.times_s), -1)
        weight = np.exp(-0.5 * ((times_s[:, None] - self.times_s) / _SMOOTHING_S) ** 2)
        evidence = weight @ np.isfinite(departures)
        departure = weight @ np.nan_to_num(departures) / (evidence + 0.5)
        poses = (self.cycle.at(times_s) + departure).reshape(len(times_s), -1, 2)
        return np.where(self.tracked[:, None], poses, np.nan)


def _longest_pass(framing: Framing, times: Floats, max_gap: float) -> slice:
    """The rows of the longest stretch with the horse in view and heading one way."""
    best = np.empty(0, dtype=int)
    for facing in (1, -1):
        rows = np.flatnonzero(framing.facing == facing)
        passes = np.split(rows, np.flatnonzero(np.diff(times[rows]) > max_gap) + 1)
        best = max([best, *passes], key=len)
    if len(best) < MIN_FRAMES:
        raise UnusableWalk(f"A whole side-on horse could be followed for only {len(best)} of {len(times)} frames.")
    return slice(best[0], best[-1] + 1)


def _relative_points(keypoints: Keypoints, rows: slice, times_s: Floats) -> tuple[Floats, Framing]:
    framing = follow_horse(frame_horse(keypoints.confident_points()[rows]), times_s, times_s)
    points = keypoints.confident_points(facing_right=bool(framing.facing[0] > 0))[rows]
    relative = (points - framing.centre[:, None]) / framing.height[:, None, None]
    relative[..., 0] *= framing.facing[0]
    relative[np.abs(relative).max(axis=2) > 2] = np.nan
    return relative, framing


def _times_from_stride(keypoints: Keypoints) -> Floats:
    """With no frame rate to go by, time is scaled so that the stride takes the usual time."""
    frames = keypoints.frames.astype(float)
    points = keypoints.confident_points()
    framing = frame_horse(points)
    rows = _longest_pass(framing, frames, STRIDE_RANGE_FRAMES[0] * 2)
    swing = ((points[:, HOOVES, 0] - framing.centre[:, :1]) / framing.height[:, None])[rows]
    period = find_rhythm(frames[rows], swing, *STRIDE_RANGE_FRAMES).period
    period = find_rhythm(frames[rows], swing, period / 1.1, period * 1.1).period
    return frames * TYPICAL_STRIDE_S / period


def _busiest_strides(times_s: Floats, swing: Floats, stride_s: float) -> slice:
    """The `MAX_STRIDES` in which the hooves are most in view and in motion."""
    moved = np.abs(np.diff(swing, axis=0, append=swing[-1:]))
    moved = np.nansum(np.minimum(moved, _HOOF_SPEED_CAP * np.median(np.diff(times_s))), axis=1)
    total = np.concatenate([[0], np.cumsum(moved)])
    ends = np.searchsorted(times_s, times_s + MAX_STRIDES * stride_s)
    start = int((total[ends] - total[:-1]).argmax())
    return slice(start, ends[start])


def _unswapped(points: Floats, expected: Floats) -> Floats:
    """Trade the names of a near and a far point wherever that brings them closer to their stride."""
    near, far = points[:, NEAR_LEG_POINTS], points[:, FAR_LEG_POINTS]

    def misfit(as_near: Floats, as_far: Floats) -> Floats:
        apart = np.stack([as_near - expected[:, NEAR_LEG_POINTS], as_far - expected[:, FAR_LEG_POINTS]])
        return np.nansum(np.linalg.norm(apart, axis=-1, keepdims=True), axis=0)

    swapped = misfit(far, near) + _SWAP_MARGIN < misfit(near, far)
    mended = points.copy()
    mended[:, NEAR_LEG_POINTS] = np.where(swapped, far, near)
    mended[:, FAR_LEG_POINTS] = np.where(swapped, near, far)
    return mended


def _fit_stride(times_s: Floats, points: Floats, stride_s: float) -> tuple[Cycle, Floats, float]:
    """The typical stride, the departures from it of all but stray points, and the stride's regularity."""
    kept = points
    for distance in _STRAY_DISTANCES:
        cycle, drift = fit_cycle(times_s, kept.reshape(len(times_s), -1), stride_s)
        expected = (cycle.at(times_s) + drift).reshape(points.shape)
        mended = _unswapped(points, expected)
        stray = np.linalg.norm(mended - expected, axis=2, keepdims=True) > distance
        kept = np.where(stray, np.nan, mended)
        swing = (mended - drift.reshape(points.shape))[:, HOOVES, 0]
        rhythm = find_rhythm(times_s, swing, stride_s / 1.12, stride_s * 1.12)
        stride_s = rhythm.period
    return cycle, kept - expected, rhythm.regularity


def clean_walk(keypoints: Keypoints, times_s: Floats | None) -> Walk:
    """Normalise direction, scale and frame rate; `times_s` has each row's time, where known."""
    if times_s is None:
        times_s = _times_from_stride(keypoints)
    rows = _longest_pass(frame_horse(keypoints.confident_points()), times_s, _MAX_GAP_S)
    times_s = times_s[rows]
    points, framing = _relative_points(keypoints, rows, times_s)

    window = _busiest_strides(times_s, points[:, HOOVES, 0], TYPICAL_STRIDE_S)
    rough_s = find_rhythm(times_s[window], points[window, HOOVES, 0], *STRIDE_RANGE_S).period
    window = _busiest_strides(times_s, points[:, HOOVES, 0], rough_s)
    times_s, points = times_s[window], points[window]
    framing = Framing(framing.centre[window], framing.height[window], framing.facing[window])
    cycle, departures, regularity = _fit_stride(times_s, points, rough_s)
    if times_s[-1] - times_s[0] < max(cycle.period, WALK_STRIDE_S[0]):
        raise UnusableWalk("The horse could be followed for less than one stride.")
    seen = np.isfinite(departures[..., 0]).mean(axis=0)
    if seen[HOOVES].mean() < MIN_HOOVES_SEEN or seen[HOOVES].min() < _MIN_POINT_SEEN:
        worst = HOOVES[int(seen[HOOVES].argmin())]
        raise UnusableWalk(
            f"The hooves could not be followed (the {POINTS[worst].replace('_', ' ')} in {seen[worst]:.0%} of frames)."
        )
    walk = Walk(times_s, framing, cycle, departures, seen >= _MIN_POINT_SEEN)
    swing = np.ptp(walk.poses_at(times_s)[:, HOOVES, 0], axis=0).min()
    if regularity < MIN_REGULARITY or swing < MIN_SWING:
        raise UnusableWalk("The hooves show no regular stride.")
    if not WALK_STRIDE_S[0] <= walk.stride_s <= WALK_STRIDE_S[1]:
        raise UnusableWalk(
            f"A stride of {walk.stride_s:.1f} s is not a walk. If the frame rate is wrong, as in slow motion, "
            "import it again with --fps."
        )
    return walk
