"""The conditional logit, by Newton's method."""

import numpy as np

from velox_ml.racing.likelihood import Lesson

_MOST_STEPS = 50


def information(matrix: np.ndarray, lesson: Lesson, chances: list[np.ndarray], weights: list[np.ndarray]) -> np.ndarray:
    """The loss's second derivative by the coefficients."""
    from scipy.sparse import csr_array

    races, kind = lesson.races, matrix.dtype
    overall = np.sum([races.each(weight) * chance for chance, weight in zip(chances, weights, strict=True)], axis=0)
    weighted = matrix * np.sqrt(overall).astype(kind)[:, None]
    total = (weighted.T @ weighted).astype(float)
    layout = (np.arange(len(matrix)), np.append(races.starts, len(matrix)))
    for chance, weight in zip(chances, weights, strict=True):
        means = csr_array(((chance * races.each(np.sqrt(weight))).astype(kind), *layout)) @ matrix
        total -= means.T @ means
    return total


def fit_logit(matrix: np.ndarray, lesson: Lesson, ridge: float | np.ndarray = 0.0) -> np.ndarray:
    """The coefficients that minimise the lesson's loss plus ridge / 2 times their squares."""
    coefficients = np.zeros(matrix.shape[1])
    penalty = np.broadcast_to(ridge, coefficients.shape)
    slopes = lesson.slopes(np.zeros(len(matrix)))
    loss, enough = slopes.loss, np.finfo(matrix.dtype).eps ** 0.7 * slopes.loss
    for _ in range(_MOST_STEPS):
        gradient = slopes.gradient.astype(matrix.dtype) @ matrix + penalty * coefficients
        curvature = information(matrix, lesson, slopes.chances, slopes.weights) + np.diag(penalty)
        step = np.linalg.solve(curvature, gradient)
        if gradient @ step <= enough:
            return coefficients - step
        for length in 0.5 ** np.arange(20):
            tried = coefficients - length * step
            slopes = lesson.slopes((matrix @ tried.astype(matrix.dtype)).astype(float))
            if (lower := slopes.loss + penalty @ tried**2 / 2) <= loss:
                break
        coefficients, loss = tried, lower
    return coefficients
