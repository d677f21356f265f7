"""How soon a many-sided signal repeats: the beat of a heart, or the step of a horse."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# A period is believed only where the signal runs on for some two fifths of another.
_LONGEST_SHARE = 0.72
# Multiples of the period repeat about as well as the period does.
_NEAR_THE_BEST = 0.6


@dataclass(frozen=True)
class Rhythm:
    period_s: float
    likeness: float
    """The correlation of the signal with itself one period on."""
    contrast: float
    """How far that is above the lowest correlation at any shorter lag."""


def smoothed(signal: NDArray[Any], sigma_rows: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(signal, (1, 0), 0, sigmaY=sigma_rows), float)


def levelled(signal: NDArray[Any]) -> Floats:
    """With its rows brought nearer to one size, so that one jolt of the camera does not outweigh several periods."""
    sizes = np.linalg.norm(signal, axis=1, keepdims=True)
    return np.asarray(signal / (sizes + sizes.mean() / 2 + 1e-9), float)


def evenly_timed(signal: NDArray[Any], times_s: Floats, smoothing_s: float) -> tuple[Floats, float]:
    """A signal with a row per time, smoothed and at one step, which is given too."""
    step_s = float(np.median(np.diff(times_s)))
    places = np.interp(np.arange(times_s[0], times_s[-1] + step_s / 2, step_s), times_s, np.arange(len(times_s)))
    before, share = places.astype(int), (places % 1)[:, None]
    even = signal[before] * (1 - share) + signal[np.minimum(before + 1, len(signal) - 1)] * share
    return smoothed(even, smoothing_s / step_s), step_s


def autocorrelation(signal: Floats) -> Floats:
    """At each lag, over the rows that overlap. No column has much more say than a typical one."""
    centred = signal - signal.mean(axis=0)
    centred /= centred.std(axis=0) + centred.std() + 1e-9
    products = centred @ centred.T
    energy = np.cumsum(products.diagonal())
    early, late = energy[::-1], energy[-1] - energy + products.diagonal()
    return np.array([products.trace(lag) for lag in range(len(signal))]) / np.sqrt(np.maximum(early * late, 1e-18))


def find_rhythm(signal: Floats, step_s: float, shortest_s: float, longest_s: float) -> Rhythm | None:
    """The first of the autocorrelation's clearest peaks between two periods, if it has any."""
    likeness = autocorrelation(signal)
    contrast = likeness - np.minimum.accumulate(likeness)
    last = min(round(longest_s / step_s), int(_LONGEST_SHARE * len(signal)), len(signal) - 2)
    lags = np.arange(max(2, int(shortest_s / step_s)), last + 1)
    peaks = lags[(likeness[lags] > likeness[lags - 1]) & (likeness[lags] >= likeness[lags + 1])]
    if not len(peaks):
        return None
    lag = peaks[contrast[peaks] >= _NEAR_THE_BEST * contrast[peaks].max()][0]
    before, at, after = likeness[lag - 1 : lag + 2]
    between = (before - after) / (2 * (before - 2 * at + after))
    return Rhythm(float((lag + between) * step_s), float(at), float(contrast[lag]))
