"""Chances of winning from past speed figures alone: the highest next figure wins.

Given what a race's horses share (spreads, and the field's standard), they are independent. So each model is a
weighted sum, over a grid of those shared values, of one-dimensional integrals, and needs no sampler.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr, softmax

LOWEST, HIGHEST, _WIDEST = 0.0, 120.0, 40.0
"""The bounds of `plain`'s uniform priors."""
_LEEWAY = 15
_SPREADS, _POINTS = 24, 160
_STALE_DAYS = 180
"""A figure this old has twice the noise variance of a fresh one."""
_NOISE_PER_LOSS = (0.35, 0.6, 1.0)
_JOCKEY_PRIOR_RIDES = 15


class OutOfScale(ValueError):
    """Figures that `plain`'s priors rule out."""


@dataclass(frozen=True)
class Horse:
    name: str
    figures: np.ndarray
    age_days: np.ndarray
    jockeys: Sequence[str | None]
    """Who rode for each figure."""
    jockey: str | None = None
    """Today's."""


@dataclass(frozen=True)
class Curves:
    grid: np.ndarray
    density: np.ndarray
    """A row for each horse, or one for the race."""


@dataclass(frozen=True)
class Forecast:
    chances: np.ndarray
    ability: Curves
    """The mean figure or, for `trip`, the ceiling."""
    spread: Curves
    """The standard deviation of figures or, for `trip`, the mean loss."""
    next_figure: Curves


def forecast(races: Sequence[Sequence[Horse]], model: str, card: Sequence[Sequence[Horse]] = ()) -> list[Forecast]:
    """For each race. `trip` learns its jockeys from the whole `card` or, without one, from these races."""
    if model == "plain":
        return [plain(horses) for horses in races]
    losses = _jockey_losses(card or races) if model == "trip" else None
    return [_pooled(horses, losses) for horses in races]


def highest_wins(masses: np.ndarray) -> np.ndarray:
    """Each horse's chance of the highest draw, from masses on a grid: (..., horse, point) to (..., horse)."""
    below = np.maximum(np.cumsum(masses, axis=-1) - masses / 2, 1e-300)
    chances = (masses * (below.prod(axis=-2, keepdims=True) / below)).sum(axis=-1)
    return chances / chances.sum(axis=-1, keepdims=True)


def _within_bounds(mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The chance that a normal lies within the prior's bounds, from the nearer tail, where it is accurate."""
    off_centre, half = np.abs(mean - (LOWEST + HIGHEST) / 2), (HIGHEST - LOWEST) / 2
    return ndtr((half - off_centre) / spread) - ndtr((-half - off_centre) / spread) + 1e-300


def plain(horses: Sequence[Horse]) -> Forecast:
    """Each horse's mean is uniform on 0 to 120, the race's one spread is uniform on 0 to 40, and figures are normal."""
    count = np.array([len(horse.figures) for horse in horses])[:, None]
    mean = np.array([horse.figures.mean() if len(horse.figures) else 0.0 for horse in horses])[:, None]
    squares = sum(((horse.figures - own) ** 2).sum() for horse, own in zip(horses, mean, strict=True))
    raced = count[:, 0] > 0
    for horse, own in zip(horses, mean[:, 0], strict=True):
        if not LOWEST - _LEEWAY <= own <= HIGHEST + _LEEWAY:
            raise OutOfScale(f"{horse.name} averages {own:.0f}, and plain is for figures of {LOWEST:g} to {HIGHEST:g}.")

    def log_posterior(spread: np.ndarray) -> np.ndarray:
        bounded = np.log(_within_bounds(mean[raced], spread / np.sqrt(count[raced]))).sum(axis=0)
        return bounded - (count.sum() - raced.sum()) * np.log(spread) - squares / (2 * spread**2)

    # A fine pass finds where the spread can lie, and Gauss-Legendre nodes then cover only that.
    fine = np.linspace(0.05, _WIDEST, 800)
    density = softmax(log_posterior(fine))
    likely = fine[density > 1e-6 * density.max()]
    nodes, weights = np.polynomial.legendre.leggauss(_SPREADS)
    spreads = np.interp(nodes, [-1, 1], [likely[0] - 0.05, likely[-1]])
    weights = softmax(log_posterior(spreads) + np.log(weights))

    def next_figure(figure: np.ndarray) -> np.ndarray:
        spread = spreads[:, None, None]
        bounded = _within_bounds((count * mean + figure) / (count + 1), spread / np.sqrt(count + 1))
        return softmax(np.log(bounded) - count / (count + 1) * ((figure - mean) / spread) ** 2 / 2, axis=-1)

    ends = np.clip([mean.min(), mean.max() if raced.all() else HIGHEST], LOWEST, HIGHEST)
    grids = np.linspace(ends[0] - 6 * spreads, ends[1] + 6 * spreads, _POINTS * 2, axis=-1)
    masses = next_figure(grids[:, None])
    shown = np.linspace(grids[-1, 0], grids[-1, -1], _POINTS * 2)
    means = np.linspace(LOWEST, HIGHEST, _POINTS * 2)
    abilities = softmax(-count * ((means - mean) / spreads[:, None, None]) ** 2 / 2, axis=-1)
    return Forecast(
        weights @ highest_wins(masses),
        _curves(means, np.tensordot(weights, abilities, 1)),
        _curves(fine, density[None]),
        _curves(shown, np.tensordot(weights, next_figure(shown), 1)),
    )


def _curves(grid: np.ndarray, masses: np.ndarray) -> Curves:
    return Curves(grid, masses / np.gradient(grid))


def _log_normal(shortfall: np.ndarray, noise: np.ndarray, _: np.ndarray) -> np.ndarray:
    return -((shortfall / noise) ** 2) / 2 - np.log(noise)


def _log_trip(shortfall: np.ndarray, noise: np.ndarray, loss: np.ndarray) -> np.ndarray:
    """An exponential loss, plus the normal error with which any figure is made."""
    return (noise / loss) ** 2 / 2 - shortfall / loss + log_ndtr(shortfall / noise - noise / loss) - np.log(loss)


def _pooled(horses: Sequence[Horse], losses: Mapping[str | None, float] | None) -> Forecast:
    """Abilities are normal about the field's standard, so a horse with few figures or none leans on its rivals'.

    With `losses`, each jockey's against the usual, an ability is a ceiling. Priors are set by the figures' own
    spread, so that any scale serves.
    """
    figures = np.concatenate([horse.figures for horse in horses])
    centre, scale = (figures.mean(), figures.std() or 1.0) if len(figures) else (0.0, 1.0)
    log_density: Callable[..., np.ndarray] = _log_normal if losses is None else _log_trip
    spreads, ratios = scale * np.geomspace(0.15, 1.6, 12), (1.0,) if losses is None else _NOISE_PER_LOSS
    loss, noise = np.repeat(spreads, len(ratios))[:, None, None], np.outer(spreads, ratios).reshape(-1, 1, 1)
    grid = centre + scale * np.linspace(-7, 6, _POINTS)

    def ridden(jockeys: Sequence[str | None]) -> np.ndarray:
        return loss * np.array([(losses or {}).get(jockey, 1.0) for jockey in jockeys])[:, None]

    # Axes: the spread, the field's standard and its range, the horse, and the ability.
    fits = np.stack(
        [
            log_density(
                grid - horse.figures[:, None],
                noise * np.sqrt(1 + horse.age_days / _STALE_DAYS)[:, None],
                ridden(horse.jockeys),
            ).sum(axis=1)
            for horse in horses
        ],
        axis=1,
    )
    standard, reach = (each.ravel() for each in np.meshgrid(np.linspace(-1.5, 2, 15), (0.25, 0.4, 0.6, 0.9)))
    priors = softmax(-((((grid - centre) / scale - standard[:, None]) / reach[:, None]) ** 2) / 2, axis=-1)
    peaks = fits.max(axis=-1, keepdims=True)
    likelihood = np.exp(fits - peaks) + 1e-200
    weights = softmax((np.log(likelihood @ priors.T) + peaks).sum(axis=1))

    chances, ability, coming = np.zeros(len(horses)), np.zeros(fits.shape[1:]), np.zeros(fits.shape[1:])
    today, step = ridden([horse.jockey for horse in horses]), grid[1] - grid[0]
    gaps = np.subtract.outer(np.arange(_POINTS), np.arange(_POINTS)) + _POINTS - 1
    for at in np.flatnonzero(weights.sum(axis=1) > 1e-4):
        posterior = likelihood[at][:, None] * priors
        posterior /= posterior.sum(axis=-1, keepdims=True)
        kernel = softmax(log_density(step * np.arange(1 - _POINTS, _POINTS), noise[at], today[at]), axis=-1)
        masses = posterior @ kernel[:, gaps]
        masses /= masses.sum(axis=-1, keepdims=True)
        chances += weights[at] @ highest_wins(masses.swapaxes(0, 1))
        ability += weights[at] @ posterior
        coming += weights[at] @ masses
    by_spread = weights.reshape(len(spreads), -1).sum(axis=1)[None]
    return Forecast(chances / chances.sum(), _curves(grid, ability), _curves(spreads, by_spread), _curves(grid, coming))


def _jockey_losses(races: Sequence[Sequence[Horse]]) -> dict[str | None, float]:
    """How far below its horse's best each jockey's rides fall, against that horse's other rides, shrunk toward 1."""
    rides: dict[str | None, list[float]] = {}
    for horse in (horse for horses in races for horse in horses if len(set(horse.jockeys)) > 1):
        lost = horse.figures.max() - horse.figures
        for jockey, share in zip(horse.jockeys, lost / lost.mean() if lost.any() else lost + 1, strict=True):
            rides.setdefault(jockey, []).append(share)
    prior = _JOCKEY_PRIOR_RIDES
    return {jockey: (sum(own) + prior) / (len(own) + prior) for jockey, own in rides.items() if jockey}
