"""The conditional logit behind exponents, trust and late money: few coefficients, so Newton's method."""

from dataclasses import dataclass

import numpy as np

# Keeps the step finite where the data say nothing, and is far too weak to move a fit that they do inform.
_RIDGE = 1e-6


@dataclass(frozen=True)
class Choices:
    """A row per option. Within a group, an option's chance is in proportion to exp(offset + features @ b)."""

    group: np.ndarray
    """Whole numbers from 0, in any order."""
    features: np.ndarray
    chosen: np.ndarray
    """The share of its group's choice that the option took."""
    offset: np.ndarray | float = 0.0

    def log_chances(self, coefficients: np.ndarray) -> np.ndarray:
        scores = self.offset + self.features @ coefficients
        highest = np.full(self.group.max() + 1, -np.inf)
        np.maximum.at(highest, self.group, scores)
        scores = scores - highest[self.group]
        return scores - np.log(np.bincount(self.group, np.exp(scores))[self.group])


@dataclass(frozen=True)
class Fit:
    coefficients: np.ndarray
    errors: np.ndarray
    """Standard errors, where each group is one choice."""


def fit_choices(choices: Choices) -> Fit:
    """The most likely coefficients."""
    group, features = choices.group, choices.features

    def likelihood(coefficients: np.ndarray) -> float:
        return choices.chosen @ choices.log_chances(coefficients) - _RIDGE / 2 * coefficients @ coefficients

    coefficients = np.zeros(features.shape[1])
    for _ in range(100):
        chances = np.exp(choices.log_chances(coefficients))
        centred = features - np.column_stack([np.bincount(group, chances * column)[group] for column in features.T])
        information = centred.T @ (centred * chances[:, None]) + _RIDGE * np.eye(len(coefficients))
        slope = choices.chosen @ centred - _RIDGE * coefficients
        step = np.linalg.solve(information, slope)
        if slope @ step < 1e-10:
            break
        reached = likelihood(coefficients)
        while likelihood(coefficients + step) < reached:
            step /= 2
        coefficients = coefficients + step
    return Fit(coefficients, np.sqrt(np.diag(np.linalg.inv(information))))
