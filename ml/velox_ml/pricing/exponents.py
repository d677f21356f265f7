"""Fits the exponents of discounted Harville to real finishes."""

from dataclasses import dataclass

import numpy as np

from velox_ml.pricing.choices import Choices, fit_choices
from velox_ml.pricing.harville import MAX_EXPONENT, Exponents
from velox_ml.pricing.pools import PricingError
from velox_ml.pricing.trust import LEAST_CHANCE

_PLACES = (2, 3, 4)
"""Those that a pool pays on. Further back, beaten horses are eased."""


@dataclass(frozen=True)
class ExponentFit:
    exponents: Exponents
    errors: tuple[float, float]
    """Standard errors."""


def fit_exponents(race: np.ndarray, probability: np.ndarray, position: np.ndarray) -> ExponentFit:
    """By maximum likelihood, from a row per starter: its race's label, its chance of winning, and its place or NaN."""
    choices, _ = _place_choices(race, probability, position)
    if not choices.features.any(axis=0).all():
        raise PricingError("No race has its second and third horses, so exponents cannot be fitted.")
    fit = fit_choices(choices)
    second, later = fit.coefficients.clip(0, MAX_EXPONENT).tolist()
    return ExponentFit(Exponents(second, later), (float(fit.errors[0]), float(fit.errors[1])))


def gains_over_harville(
    race: np.ndarray, probability: np.ndarray, position: np.ndarray, exponents: Exponents
) -> np.ndarray:
    """For each race, the log likelihood of its places under the exponents, less that under plain Harville."""
    choices, races = _place_choices(race, probability, position)
    gains = choices.log_chances(np.array([exponents.second, exponents.later])) - choices.log_chances(np.ones(2))
    return np.bincount(np.unique(races, return_inverse=True)[1], choices.chosen * gains)


def _place_choices(race: np.ndarray, probability: np.ndarray, position: np.ndarray) -> tuple[Choices, np.ndarray]:
    """Each place as a choice among the horses not yet home, and each row's race. A dead heat shares its place."""
    race, position = np.unique(race, return_inverse=True)[1], np.asarray(position, float)
    strength = np.log(np.maximum(probability, LEAST_CHANCE))
    groups, features, chosen = [], [], []
    for place in _PLACES:
        ahead, here = position < place, position == place
        sharing = np.bincount(race, here)[race]
        rows = ~ahead & (np.bincount(race, ahead)[race] == place - 1) & (sharing > 0)
        groups.append(race[rows] * 10 + place)
        features.append(np.outer(strength[rows], [place == 2, place > 2]))
        chosen.append(here[rows] / sharing[rows])
    labels = np.concatenate(groups)
    group = np.unique(labels, return_inverse=True)[1]
    return Choices(group, np.concatenate(features), np.concatenate(chosen)), labels // 10
