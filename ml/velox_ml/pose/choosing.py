"""Which of the horses that were followed is the lot, and where an editor cut from one shot to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.search import BACKGROUND_RATIO
from velox_ml.pose.skeleton import HOOVES

# At a walk, the gap between the fore hooves or that between the hind ones changes by a quarter of
# the withers height in this time, and a standing horse's by a fiftieth.
_STEP_S, _MIN_STEP = 0.2, 0.08
_STEADY_S = 2.0
# Stepping for longer than this makes a horse no likelier to be the lot.
_ENOUGH_STEPPING_S = 10
# A glimpse of something like a horse does not put a real one in the background.
_GLIMPSE_S = 0.8
# A change of picture this many times that of the frames around it, plus levels of 255, is a cut.
_CUT_RATIO, _CUT_MARGIN = 2.0, 4.0


@dataclass(frozen=True)
class Passage:
    """One horse's time in view within one shot, over consecutive rows of the frames that were tracked."""

    rows: slice
    keypoints: Keypoints
    times_s: Floats
    height: float

    @property
    def prominence(self) -> tuple[float, float]:
        """Nearness counts for much, and walking for more than standing. Sureness settles a tie."""
        return self.height**3 * min(self.stepping_s, _ENOUGH_STEPPING_S) ** 0.5, self.keypoints.likelihood.sum()

    @cached_property
    def stepping_s(self) -> float:
        """Time spent stepping steadily. A standing horse that shifts a foot has none."""
        x = self.keypoints.confident_points()[:, HOOVES, 0] / self.height
        # Unsigned, since a network may trade the near and far legs of a horse that stands still.
        gaps = np.abs(x[:, :2] - x[:, 2:])
        later = np.minimum(np.searchsorted(self.times_s, self.times_s + 0.9 * _STEP_S), len(gaps) - 1)
        steps = np.concatenate([[0], np.cumsum((np.abs(gaps[later] - gaps) > _MIN_STEP).any(axis=1))])
        first, last = np.searchsorted(self.times_s, [self.times_s - _STEADY_S / 2, self.times_s + _STEADY_S / 2])
        return float(np.mean(steps[last] - steps[first] > (last - first) / 2) * np.ptp(self.times_s))

    def shared_s(self, other: "Passage") -> float:
        return float(min(self.times_s[-1], other.times_s[-1]) - max(self.times_s[0], other.times_s[0]))


def find_cuts(changes: Floats, times_s: Floats) -> NDArray[np.intp]:
    """The rows that start a new shot, from how much each differs from the row before."""
    gaps_s = np.diff(times_s, prepend=times_s[0])
    changes = changes / np.maximum(gaps_s / max(np.median(gaps_s), 1e-6), 1)
    around = np.delete(np.lib.stride_tricks.sliding_window_view(np.pad(changes, 4), 9), 4, axis=1)
    return np.flatnonzero(changes > _CUT_RATIO * around.max(axis=1) + _CUT_MARGIN)


def passages_of_the_lot(passages: Sequence[Passage]) -> list[Passage]:
    """The lot is the nearest horse, and among horses about as near, the one that walks. Best first."""
    steady = [passage for passage in passages if np.ptp(passage.times_s) > _GLIMPSE_S]
    foreground = [
        passage
        for passage in passages
        if not any(other.height > BACKGROUND_RATIO * passage.height and passage.shared_s(other) > 0 for other in steady)
    ]
    chosen: list[Passage] = []
    for passage in sorted(foreground, key=lambda passage: passage.prominence, reverse=True):
        is_far_off = bool(chosen) and chosen[0].height > BACKGROUND_RATIO**2 * passage.height
        if not is_far_off and all(passage.shared_s(better) < _GLIMPSE_S for better in chosen):
            chosen.append(passage)
    return chosen


def best_for_a_walk(passages: Sequence[Passage]) -> list[Passage]:
    """Of the lot's passages, those about as near as its best, with the longest walk first."""
    near = [passage for passage in passages if BACKGROUND_RATIO * passage.height > passages[0].height]
    return sorted(near if passages[0].stepping_s else passages, key=lambda passage: -passage.stepping_s)
