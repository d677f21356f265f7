"""How far a card has earned trust against the pool: the w of card^w x pool^(1 - w).

This is the second stage of Benter (1994), "Computer Based Horse Race Handicapping and Wagering Systems",
with the two weights held to a sum of one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from velox_ml.pricing.choices import Choices, fit_choices

# A card's 0 is a rounding, not a proof: as a true 0 it would outvote the pool at any weight.
LEAST_CHANCE = 1e-4
RECENT_RACES = 1500
"""An edge fades as the public learns it, so older races earn no trust."""


@dataclass(frozen=True)
class Trust:
    weight: float
    """The most likely w from 0 to 1."""
    low: float
    high: float
    """Its 95% interval."""
    races: int


def blend(card: ArrayLike, pool: ArrayLike, weight: float) -> np.ndarray:
    """One race's win probabilities. `pool` is the money on each runner, or anything in proportion to it."""
    if not 0 <= weight <= 1:
        raise ValueError(f"A trust of {weight} is not from 0 to 1.")
    card, pool = np.asarray(card, float), np.asarray(pool, float)
    shares = pool / pool.sum()
    blended = _above_zero(card) ** weight * _above_zero(shares) ** (1 - weight) if weight < 1 else card
    return blended / blended.sum()


def fit_trust(race: ArrayLike, card: ArrayLike, pool: ArrayLike, won: ArrayLike) -> Trust:
    """Fit w by maximum likelihood, from a row per starter, in any order.

    `race` is any label of the row's race, `card` an out-of-sample probability, and `pool` the money on the
    runner or one over its odds. Horses in a dead heat all `won`. A race with no winner, or with any figure
    unknown, is left out. With no race to learn from, the card has earned no trust.
    """
    race = np.unique(np.asarray(race), return_inverse=True)[1]
    card, pool, won = np.asarray(card, float), np.asarray(pool, float), np.asarray(won, float)
    known = np.isfinite(card) & np.isfinite(pool) & np.isfinite(won)
    totals = [np.bincount(race, np.where(known, column, 0)) for column in (card, pool, won)]
    whole = (np.bincount(race, ~known) == 0) & np.all(np.array(totals) > 0, axis=0)
    kept = whole[race]
    if not kept.any():
        return Trust(0.0, 0.0, 1.0, 0)
    ours, theirs, winners = (
        column[kept] / total[race[kept]] for column, total in zip((card, pool, won), totals, strict=True)
    )
    offset = np.log(_above_zero(theirs))
    fit = fit_choices(Choices(race[kept], (np.log(_above_zero(ours)) - offset)[:, None], winners, offset))
    weight, margin = float(fit.coefficients[0]), 1.96 * float(fit.errors[0])
    best, low, high = np.clip([weight, weight - margin, weight + margin], 0, 1).tolist()
    return Trust(best, low, high, int(whole.sum()))


def earned_trust(race: ArrayLike, card: ArrayLike, pool: ArrayLike, won: ArrayLike) -> float:
    """The weight to stake on: the low end of w's interval over the latest races, whose labels must rise with time.

    Bets go where the card and the pool differ most, so a w that is too high by luck promises an edge that is not
    there, while one that is too low only bets less.
    """
    order = np.unique(np.asarray(race), return_inverse=True)[1]
    recent = order > order.max(initial=0) - RECENT_RACES
    return fit_trust(*(np.asarray(column)[recent] for column in (order, card, pool, won))).low


def _above_zero(chances: np.ndarray) -> np.ndarray:
    return np.where(chances > 0, chances, LEAST_CHANCE)
