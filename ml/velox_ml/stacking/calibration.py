"""From a score on a 50:50 table to the chance that a buyer faces."""

from dataclasses import dataclass

import numpy as np

from velox_ml.models.logistic import fit_logistic, sigmoid
from velox_ml.models.population import Population

_DRAWS = 400
# No horse's chance is carried further than scores have been seen, in standard deviations.
_SCORE_LIMIT = 3.5


@dataclass(frozen=True)
class Curve:
    """A logistic curve in the score (Platt, 1999)."""

    coefficients: np.ndarray
    draws: np.ndarray
    """Other coefficients that the data allow, a row each."""

    def at(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(_design(scores) @ self.coefficients)

    def drawn_at(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(_design(scores) @ self.draws.T)


@dataclass(frozen=True)
class Chances:
    probability: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Calibration:
    makes_starts: Curve
    elite_given_starts: Curve
    base_rate: np.ndarray
    """One number: the mean chance over the horses that it was fitted on."""

    def chances(self, scores: np.ndarray) -> Chances:
        """P(enough starts) x P(elite, given that), with a 95% interval for how well the two are known."""
        drawn = self.makes_starts.drawn_at(scores) * self.elite_given_starts.drawn_at(scores)
        low, high = np.quantile(drawn, [0.025, 0.975], axis=1)
        return Chances(self.makes_starts.at(scores) * self.elite_given_starts.at(scores), low, high)


def calibrate(scores: np.ndarray, horses: Population, seed: int) -> Calibration:
    """Fit on out-of-fold scores of everyone in settled crops, the middle included and the holdout not."""
    rng = np.random.default_rng(seed)
    scored = horses.may_train & ~np.isnan(scores)

    def curve(outcome: np.ndarray, slope_precision: float) -> Curve:
        rows = scored & horses.settled & ~np.isnan(outcome)
        prior = np.array([slope_precision, 0.05])
        best, precision = fit_logistic(_design(scores[rows]), outcome[rows], np.ones(rows.sum()), np.zeros(2), prior)
        return Curve(best, rng.multivariate_normal(best, np.linalg.inv(precision), size=_DRAWS))

    # A walk says little about soundness and luck, so that slope is held closer to flat.
    starts, elite = curve(horses.made_starts, slope_precision=25), curve(horses.elite, slope_precision=0.25)
    fitted_on = scores[scored] if scored.any() else np.zeros(1)
    return Calibration(starts, elite, np.array([np.mean(starts.at(fitted_on) * elite.at(fitted_on))]))


def _design(scores: np.ndarray) -> np.ndarray:
    return np.column_stack([scores.clip(-_SCORE_LIMIT, _SCORE_LIMIT), np.ones(len(scores))])
