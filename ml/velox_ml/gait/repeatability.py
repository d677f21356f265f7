"""How far a measure belongs to the horse, and how far to the day on which it was filmed."""

from dataclasses import dataclass

import numpy as np

from velox_ml.pose.keypoints import Floats


@dataclass(frozen=True)
class Repeatability:
    icc: float
    """The share of the variance that lies between horses: ICC(1) of Shrout and Fleiss (1979)."""
    within_sd: float
    """The standard deviation of one horse's walks, in the measure's units."""
    walks: int
    horses: int


def repeatability(values: Floats, horses: np.ndarray) -> Repeatability:
    """By one-way analysis of variance, over the horses that have a value more than once."""
    known = np.isfinite(values)
    _, horse, counts = np.unique(horses[known], return_inverse=True, return_counts=True)
    repeated = counts[horse] > 1
    values = values[known][repeated]
    _, horse, counts = np.unique(horse[repeated], return_inverse=True, return_counts=True)
    means = np.bincount(horse, values) / counts
    within = np.sum((values - means[horse]) ** 2) / (len(values) - len(counts))
    between = counts @ (means - values.mean()) ** 2 / (len(counts) - 1)
    walks_each = (len(values) - counts @ counts / len(values)) / (len(counts) - 1)
    icc = (between - within) / (between + (walks_each - 1) * within)
    return Repeatability(float(icc), float(np.sqrt(within)), len(values), len(counts))


def at_one_speed(values: Floats, speeds: Floats, horses: np.ndarray) -> Floats:
    """Each value as it would be at the mean speed.

    The slope comes from each horse's own faster and slower walks, so that differences between
    horses are not mistaken for the effect of speed.
    """
    known = np.isfinite(values + speeds)
    horse = np.unique(horses[known], return_inverse=True)[1]
    value, speed = (x[known] - (np.bincount(horse, x[known]) / np.bincount(horse))[horse] for x in (values, speeds))
    return np.asarray(values - (value @ speed) / (speed @ speed) * (speeds - speeds[known].mean()))
