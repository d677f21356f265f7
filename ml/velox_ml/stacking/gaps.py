"""What stands in for the base models, or the media, that a horse lacks."""

import numpy as np

# A correlation seen on this many horses counts for half.
_HALF_WEIGHT_HORSES = 30


def joint_spread(logits: np.ndarray) -> np.ndarray:
    """The covariance about zero of columns with gaps, each pair from the horses that have both."""
    known, values = (~np.isnan(logits)).astype(float), np.nan_to_num(logits)
    pairs = known.T @ known
    covariance = values.T @ values / (pairs + _HALF_WEIGHT_HORSES)
    np.fill_diagonal(covariance, (values**2).sum(axis=0) / np.maximum(1, pairs.diagonal()) + 1e-9)
    # Pairs from different horses need not agree with one another.
    deviation = np.sqrt(covariance.diagonal())
    scale = np.outer(deviation, deviation)
    sizes, axes = np.linalg.eigh(covariance / scale)
    return (axes * sizes.clip(min=0.05)) @ axes.T * scale


def fill_gaps(logits: np.ndarray, covariance: np.ndarray, blend: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each gap at what the horse's other columns lead one to expect, and the variance that leaves in the blend.

    Whether a horse was measured tells the models nothing, since that is the buyer's own choice.
    """
    filled, variance = logits.copy(), np.zeros(len(logits))
    patterns, pattern_of = np.unique(np.isnan(logits), axis=0, return_inverse=True)
    for number, gaps in enumerate(patterns):
        rows = pattern_of == number
        slopes = np.linalg.solve(covariance[np.ix_(~gaps, ~gaps)], covariance[np.ix_(~gaps, gaps)])
        filled[np.ix_(rows, gaps)] = logits[np.ix_(rows, ~gaps)] @ slopes
        left = covariance[np.ix_(gaps, gaps)] - covariance[np.ix_(gaps, ~gaps)] @ slopes
        variance[rows] = blend[gaps] @ left @ blend[gaps]
    return filled, variance
