"""Logistic regression under a Gaussian prior: the one fit behind heads and calibrators."""

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 * (1 + np.tanh(logits / 2))


def fit_logistic(
    features: np.ndarray,
    outcome: np.ndarray,
    weight: np.ndarray,
    prior_mean: np.ndarray,
    prior_precision: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The most probable coefficients, and the precision matrix around them.

    Shrinking toward a mean other than zero is what ties a cluster's head to the global one, and is
    not offered by the usual libraries. With no rows, the prior comes back.
    """

    def cost(coefficients: np.ndarray) -> float:
        logits = features @ coefficients
        misfit = weight @ (np.logaddexp(0, logits) - outcome * logits)
        return float(misfit + prior_precision @ (coefficients - prior_mean) ** 2 / 2)

    coefficients = prior_mean.astype(float)
    for _ in range(100):
        fitted = sigmoid(features @ coefficients)
        gradient = features.T @ (weight * (fitted - outcome)) + prior_precision * (coefficients - prior_mean)
        precision = (features.T * (weight * fitted * (1 - fitted))) @ features + np.diag(prior_precision)
        step = np.linalg.solve(precision, gradient)
        if np.abs(step).max() < 1e-6:
            break
        # A full Newton step can overshoot where the classes are nearly apart.
        before = cost(coefficients)
        while cost(coefficients - step) > before + 1e-9:
            step /= 2
        coefficients = coefficients - step
    return coefficients, precision
