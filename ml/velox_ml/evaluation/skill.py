"""Measures of how well scores pick out elite horses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_TOP_SHARE = 0.05
_RESAMPLES = 500
# Out of fold, two horses that happen to look alike each lift the other's score, so one piece of luck
# counts twice. Taken as independent, noise passed a test at 0.5% in 2.7% of 300 simulated archives.
_OUT_OF_FOLD_VARIANCE = 2.0

Measure = Callable[[np.ndarray], float]
"""A figure, from how many times each horse counts."""


@dataclass(frozen=True)
class Ranking:
    auc: float
    """The chance that an elite horse outscores a non-elite one from the same sale day."""
    p_value: float
    """One-sided, against scores that know nothing but the day."""


@dataclass(frozen=True)
class Trial:
    """Labelled horses, and the scores of a model that never saw them."""

    scores: np.ndarray
    elite: np.ndarray
    sale_day: np.ndarray
    out_of_fold: bool = False
    """Whether the horses trained one another's models."""

    def of(self, rows: np.ndarray) -> "Trial":
        return Trial(self.scores[rows], self.elite[rows], self.sale_day[rows], self.out_of_fold)

    def ranking(self) -> Ranking:
        """Wilcoxon's rank-sum test within each day, with the days combined as by van Elteren (1960)."""
        from scipy.special import ndtr

        day, centred = self._day, self._standing - 0.5
        horses, elite = np.bincount(day), np.bincount(day, self.elite)
        pairs = elite * (horses - elite)
        if not pairs.any():
            return Ranking(np.nan, np.nan)
        variance = np.sum(pairs / (horses * np.maximum(horses - 1, 1)) * np.bincount(day, centred**2))
        p_value = ndtr(-(centred @ self.elite) / np.sqrt(variance) / self.widening) if variance > 0 else 1.0
        return Ranking(self.auc(), float(p_value))

    def auc(self, times: np.ndarray | float = 1.0) -> float:
        """With each horse counted so many `times`, as in a resample."""
        tie, day = self._ties
        elite, others = (np.bincount(tie, times * side, len(day)) for side in (self.elite, 1 - self.elite))
        day_elite, day_others = np.bincount(day, elite), np.bincount(day, others)
        beaten = np.cumsum(others) - others / 2 - (np.cumsum(day_others) - day_others)[day]
        worth = 1 / (day_elite + day_others + 1)
        pairs = worth @ (day_elite * day_others)
        return float(worth[day] @ (elite * beaten) / pairs) if pairs else np.nan

    def precision_top(self, times: np.ndarray | float = 1.0, share: float = _TOP_SHARE) -> float:
        """The elite share among the best-scored 5%, where a horse is placed against its own sale day."""
        if not len(self.scores):
            return np.nan
        counts = np.broadcast_to(times, self.scores.shape)[self._best_first]
        places = max(1, round(share * counts.sum()))
        taken = np.diff(np.cumsum(counts).clip(max=places), prepend=0)
        return float(taken @ self.elite[self._best_first] / places)

    def resampled(self, measure: Measure, seed: int) -> np.ndarray:
        """A measure in a bootstrap over horses. Equal seeds and sizes draw the same horses, which pairs two trials."""
        rng, size = np.random.default_rng(seed), len(self.scores)
        draws = (np.bincount(rng.integers(max(1, size), size=size), minlength=size) for _ in range(_RESAMPLES))
        return np.array([measure(times) for times in draws])

    def interval(self, measure: Measure, seed: int) -> tuple[float, float]:
        """A 95% bootstrap interval for a measure that lies between 0 and 1."""
        values = self.resampled(measure, seed) if len(self.scores) else np.array([np.nan])
        if np.isnan(values).all():
            return np.nan, np.nan
        seen = measure(np.ones(len(self.scores)))
        low, high = (seen + self.widening * (np.nanquantile(values, [0.025, 0.975]) - seen)).clip(0, 1)
        return float(low), float(high)

    @cached_property
    def _day(self) -> np.ndarray:
        return np.unique(self.sale_day, return_inverse=True)[1]

    @cached_property
    def _ties(self) -> tuple[np.ndarray, np.ndarray]:
        """Each horse's group of equal day and score, numbered in that order; and each group's day."""
        groups, tie = np.unique(np.column_stack([self._day, self.scores]), axis=0, return_inverse=True)
        return tie, groups[:, 0].astype(int)

    @cached_property
    def _standing(self) -> np.ndarray:
        """Each horse's rank in its day, between 0 and 1."""
        tie, day = self._ties
        tied, horses = np.bincount(tie), np.bincount(self._day)
        rank = np.cumsum(tied) - (tied - 1) / 2 - (np.cumsum(horses) - horses)[day]
        return (rank / (horses[day] + 1))[tie]

    @cached_property
    def _best_first(self) -> np.ndarray:
        return np.lexsort((self.scores, self._standing))[::-1]

    @property
    def widening(self) -> float:
        """Of a bootstrap's spread."""
        return _OUT_OF_FOLD_VARIANCE**0.5 if self.out_of_fold else 1.0


def calibration_bins(probability: np.ndarray, outcome: np.ndarray, bins: int = 10) -> np.ndarray:
    """A row of (mean probability, observed rate, horses) per equal-sized group, least likely first."""
    groups = [rows for rows in np.array_split(np.argsort(probability), bins) if len(rows)]
    return np.array([(probability[rows].mean(), outcome[rows].mean(), len(rows)) for rows in groups]).reshape(-1, 3)


def calibration_error(bins: np.ndarray) -> float:
    """The mean gap between the chance given and the rate seen."""
    return float(np.average(np.abs(bins[:, 0] - bins[:, 1]), weights=bins[:, 2])) if len(bins) else np.nan
