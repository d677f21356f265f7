"""Measures of how well scores pick out elite horses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_TOP_SHARE = 0.05
_RESAMPLES = 500
# Out of fold, two horses that happen to look alike each lift the other's score, so one piece of luck
# counts twice. Taken as independent, noise passed a test at 0.5% in 2.7% of 300 simulated archives.
_OUT_OF_FOLD_VARIANCE = 2.0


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
        import pandas as pd
        from scipy.special import ndtr

        day = np.unique(self.sale_day, return_inverse=True)[1]
        horses, elite = np.bincount(day), np.bincount(day, self.elite)
        rank = pd.Series(self.scores).groupby(day).rank().to_numpy()
        centred = rank / (horses[day] + 1) - 0.5
        pairs = elite * (horses - elite)
        if not pairs.any():
            return Ranking(np.nan, np.nan)
        lead = centred @ self.elite
        variance = np.sum(pairs / (horses * np.maximum(horses - 1, 1)) * np.bincount(day, centred**2))
        p_value = ndtr(-lead / np.sqrt(variance) / self._widening) if variance > 0 else 1.0
        return Ranking(float(0.5 + lead / np.sum(pairs / (horses + 1))), float(p_value))

    def precision_top(self) -> float:
        """The elite share among the best-scored 5%, where a horse is placed against its own sale day."""
        import pandas as pd

        if not len(self.scores):
            return np.nan
        days = pd.Series(self.scores).groupby(self.sale_day)
        standing = (days.rank() / (days.transform("size") + 1)).to_numpy()
        best = np.lexsort((self.scores, standing))[-max(1, round(_TOP_SHARE * len(standing))) :]
        return float(self.elite[best].mean())

    def resamples(self, seed: int) -> np.ndarray:
        """Rows for a bootstrap over horses. Equal seeds and sizes give equal rows, which pairs two trials."""
        return np.random.default_rng(seed).integers(max(1, len(self.scores)), size=(_RESAMPLES, len(self.scores)))

    def interval(self, measure: Callable[["Trial"], float], seed: int) -> tuple[float, float]:
        """A 95% bootstrap interval for a measure that lies between 0 and 1."""
        values = np.array([measure(self.of(rows)) for rows in self.resamples(seed)])
        if np.isnan(values).all():
            return np.nan, np.nan
        seen = measure(self)
        low, high = (seen + self._widening * (np.nanquantile(values, [0.025, 0.975]) - seen)).clip(0, 1)
        return float(low), float(high)

    @property
    def _widening(self) -> float:
        return _OUT_OF_FOLD_VARIANCE**0.5 if self.out_of_fold else 1.0


def calibration_bins(probability: np.ndarray, outcome: np.ndarray, bins: int = 10) -> np.ndarray:
    """A row of (mean probability, observed rate, horses) per equal-sized group, least likely first."""
    groups = [rows for rows in np.array_split(np.argsort(probability), bins) if len(rows)]
    return np.array([(probability[rows].mean(), outcome[rows].mean(), len(rows)) for rows in groups]).reshape(-1, 3)
