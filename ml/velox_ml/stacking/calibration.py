"""From a score on a 50:50 table to the chance that a buyer faces."""

from dataclasses import dataclass

import numpy as np

from velox_ml.models.logistic import fit_logistic, sigmoid
from velox_ml.models.population import Population

_DRAWS = 400
# No horse's chance is carried further than scores have been seen, in standard deviations.
_SCORE_LIMIT = 3.5
_FEWEST_ELITE_LOTS = 30
# The share of yearlings that make three starts, until past catalogues show the user's own.
_USUAL_STARTERS = 0.6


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


@dataclass(frozen=True)
class Categories:
    """From a score for distance to one of the ordered categories."""

    at_least: np.ndarray
    """For each category after the first, a row of the coefficients of the chance of it or a longer one."""

    def likeliest(self, scores: np.ndarray) -> np.ndarray:
        """The median category, 0 to 3, which is seldom far wrong; NaN where the score is."""
        return np.where(np.isnan(scores), np.nan, (_design(scores) @ self.at_least.T > 0).sum(axis=1))


def calibrate(scores: np.ndarray, horses: Population, seed: int) -> Calibration:
    """Fit on out-of-fold scores of everyone in settled crops, the middle included and the holdout not."""
    rng = np.random.default_rng(seed)
    scored = horses.may_train & ~np.isnan(scores)
    # Lots are the pick of a crop, so other runners set the level only where lots are too few.
    if np.sum(scored & horses.catalogued & horses.settled & (horses.elite == 1)) >= _FEWEST_ELITE_LOTS:
        scored &= horses.catalogued

    def curve(outcome: np.ndarray, prior_mean: list[float], prior_precision: list[float]) -> Curve:
        best, precision = _fit(scores, np.where(scored & horses.settled, outcome, np.nan), prior_mean, prior_precision)
        return Curve(best, rng.multivariate_normal(best, np.linalg.inv(precision), size=_DRAWS))

    # A score says little about soundness and luck, so that slope is held closer to flat.
    starts = curve(horses.made_starts, [0, np.log(_USUAL_STARTERS / (1 - _USUAL_STARTERS))], [25, 8])
    elite = curve(horses.elite, [0, 0], [0.25, 0.05])
    fitted_on = scores[scored] if scored.any() else np.zeros(1)
    return Calibration(starts, elite, np.array([np.mean(starts.at(fitted_on) * elite.at(fitted_on))]))


def fit_categories(scores: np.ndarray, horses: Population) -> Categories:
    category = np.where(horses.may_train & horses.settled, horses.distance_category, np.nan)
    reached = (np.where(np.isnan(category), np.nan, category >= step) for step in (1, 2, 3))
    return Categories(np.array([_fit(scores, outcome, [0, 0], [0.25, 0.05])[0] for outcome in reached]))


def _fit(
    scores: np.ndarray, outcome: np.ndarray, prior_mean: list[float], prior_precision: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    rows = ~np.isnan(scores + outcome)
    prior = np.array(prior_mean), np.array(prior_precision)
    return fit_logistic(_design(scores[rows]), outcome[rows], np.ones(rows.sum()), *prior)


def _design(scores: np.ndarray) -> np.ndarray:
    return np.column_stack([scores.clip(-_SCORE_LIMIT, _SCORE_LIMIT), np.ones(len(scores))])
