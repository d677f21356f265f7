"""The stride as a periodic motion: its time, and a typical cycle fitted through gaps."""

from dataclasses import dataclass

import numpy as np

from velox_ml.pose.keypoints import Floats

_HARMONICS = np.arange(1, 5)
# Shrinks the higher harmonics, which would otherwise swing freely through an unseen phase.
# The last entry holds back the drift, which a single stride cannot tell from its own swing.
_PENALTY = np.diag(np.concatenate([[1e-6], *[0.02 * _HARMONICS**2] * 2, [2.0]]))


@dataclass(frozen=True)
class Rhythm:
    period: float
    regularity: float
    """The share of the series' variance that one sine wave of that period explains."""


@dataclass(frozen=True)
class Cycle:
    """A Fourier series for each of several coordinates."""

    period: float
    coefficients: Floats

    def at(self, times: Floats) -> Floats:
        return _waves(times, self.period) @ self.coefficients.T

    def first_peak(self, series: int) -> float:
        """When the fundamental of one series peaks, within the first period after time zero."""
        sine, cosine = self.coefficients[series, [1, 1 + len(_HARMONICS)]]
        return float(np.arctan2(sine, cosine) / (2 * np.pi) % 1 * self.period)


def _waves(times: Floats, period: float) -> Floats:
    angle = 2 * np.pi * np.outer(times / period, _HARMONICS)
    return np.column_stack([np.ones(len(times)), np.sin(angle), np.cos(angle)])


def _least_squares(design: Floats, series: Floats, penalty: Floats) -> tuple[Floats, Floats]:
    """Coefficients and moments for each column of `series`, leaving out its NaNs."""
    weighted = np.isfinite(series).T[:, None, :] * np.swapaxes(design, -1, -2)[..., None, :, :]
    moments = weighted @ np.nan_to_num(series).T[:, :, None]
    solved = np.linalg.solve(weighted @ design[..., None, :, :] + penalty, moments)
    return solved[..., 0].astype(float), moments[..., 0]


def find_rhythm(times: Floats, series: Floats, shortest: float, longest: float) -> Rhythm:
    """The strongest period shared by the columns, by a least-squares periodogram (Lomb, 1976)."""
    seen = np.isfinite(series)
    centred = series - np.nansum(series, axis=0) / np.maximum(seen.sum(axis=0), 1)
    periods = np.geomspace(shortest, longest, 96)
    angle = 2 * np.pi * times / periods[:, None]
    design = np.stack([np.ones_like(angle), np.sin(angle), np.cos(angle)], axis=-1)
    solved, moments = _least_squares(design, centred, 1e-3 * np.eye(3))
    explained = (solved * moments).sum(axis=(1, 2))
    best = int(explained.argmax())
    return Rhythm(float(periods[best]), float(explained[best] / (np.nansum(centred**2) + 1e-12)))


def fit_cycle(times: Floats, series: Floats, period: float) -> tuple[Cycle, Floats]:
    """The cycle, and beside it each series' steady drift, as when a horse angles away from the camera."""
    from_middle = times - times.mean()
    solved, _ = _least_squares(np.column_stack([_waves(times, period), from_middle]), series, _PENALTY)
    return Cycle(period, solved[:, :-1]), np.outer(from_middle, solved[:, -1])
