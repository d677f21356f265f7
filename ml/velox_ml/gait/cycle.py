"""A typical stride: a smooth periodic curve for each of several series, fitted through gaps."""

from dataclasses import dataclass

import numpy as np

from velox_ml.pose.keypoints import Floats

_HARMONICS = np.arange(1, 7)
# Curvature costs something, or the higher harmonics would swing freely through an unseen phase. The
# cost is per frame, so the curve is as smooth at any frame rate.
_ROUGHNESS = np.diag(np.concatenate([[0], *[(_HARMONICS / 8) ** 4 / 2] * 2, [0]]))
# The last entry holds back the drift, which a single stride cannot tell from its own swing.
_RIDGE = np.diag([1e-6, *[0.02] * 2 * len(_HARMONICS), 2.0])


@dataclass(frozen=True)
class Cycle:
    coefficients: Floats
    """(series, term): the mean, then the sines, then the cosines of a Fourier series in strides."""

    def at(self, phase: Floats) -> Floats:
        return _waves(phase) @ self.coefficients.T

    @property
    def means(self) -> Floats:
        return self.coefficients[:, 0]

    def amplitudes(self, harmonic: int) -> Floats:
        """Of each series' motion that repeats so many times a stride."""
        return np.hypot(self.coefficients[:, harmonic], self.coefficients[:, harmonic + len(_HARMONICS)])


def _waves(phase: Floats) -> Floats:
    angle = 2 * np.pi * np.outer(phase, _HARMONICS)
    return np.column_stack([np.ones(len(phase)), np.sin(angle), np.cos(angle)])


def fit_cycle(phase: Floats, series: Floats) -> tuple[Cycle, Floats]:
    """The cycle of each column, leaving out NaNs, and its value at each frame.

    That value includes a steady drift, as when a horse angles away from the camera.
    """
    design = np.column_stack([_waves(phase), phase - phase.mean()])
    seen = np.isfinite(series).T.astype(float)
    products = (design[:, :, None] * design[:, None]).reshape(len(phase), -1)
    normal = (seen @ products).reshape(-1, *_RIDGE.shape) + _RIDGE + seen.sum(axis=1)[:, None, None] * _ROUGHNESS
    solved = np.linalg.solve(normal, (np.nan_to_num(series).T @ design)[..., None])[..., 0].astype(float)
    return Cycle(solved[:, :-1]), design @ solved.T
