"""Finishing orders by discounted Harville.

Harville (1973) fills each place in proportion to the win probabilities of the horses left. Lo, Bacon-Shone
and Busche (1995) and Benter (1994) raise those to a power below one, as a beaten favourite is often well beaten.
"""

from dataclasses import dataclass

import numpy as np

from velox_ml.pricing.cards import Card
from velox_ml.pricing.pools import PricingError

# Where only horses of no chance are left, they share the place equally.
_LEAST_WEIGHT = 1e-200
MAX_EXPONENT = 2.0


@dataclass(frozen=True)
class Exponents:
    """Benter's, by default. Plain Harville is (1, 1)."""

    second: float = 0.81
    later: float = 0.65

    def __post_init__(self) -> None:
        if not (0 <= self.second <= MAX_EXPONENT and 0 <= self.later <= MAX_EXPONENT):
            raise PricingError(f"Exponents run from 0 to {MAX_EXPONENT:g}, as in 0.81,0.65.")


@dataclass(frozen=True)
class Finishes:
    """A row for each way in which the first places can be filled, as indices into a card's interests."""

    probabilities: np.ndarray
    placed: np.ndarray
    """The interests of the first horses home, on which place and show pay. A coupled entry may repeat."""
    order: np.ndarray
    """The first interests home, on which the other pools pay: an entry counts once, at its best place."""


def finishes(card: Card, depth: int, exponents: Exponents) -> Finishes:
    """The first `depth` places, up to three. `one_deeper` adds the fourth."""
    horses, probabilities = np.arange(len(card.numbers))[:, None], card.probabilities
    for exponent in (exponents.second, exponents.later)[: depth - 1]:
        horses, probabilities = _extend(horses, probabilities, _weights(card, exponent))
    placed = card.interest_of[horses]
    if not card.is_coupled:
        return Finishes(probabilities, placed, placed)
    first = first_mentions(placed)
    parts = []
    for distinct in np.unique(first.sum(axis=1)):
        rows = first.sum(axis=1) == distinct
        order, chances = placed[rows][first[rows]].reshape(-1, distinct), probabilities[rows]
        while order.shape[1] < min(depth, len(card.interests)):
            order, chances = one_deeper(card, order, chances, exponents)
        parts.append((chances, placed[rows].repeat(len(order) // rows.sum(), axis=0), order))
    return Finishes(*map(np.concatenate, zip(*parts, strict=True)))


def one_deeper(
    card: Card, order: np.ndarray, probabilities: np.ndarray, exponents: Exponents
) -> tuple[np.ndarray, np.ndarray]:
    """Each order of interests, followed in turn by every other, once two or more horses are home.

    From third place on the weights do not change, so passing over the stablemates of horses already home
    leaves the others' proportions as they are.
    """
    return _extend(order, probabilities, np.bincount(card.interest_of, _weights(card, exponents.later)))


def first_mentions(rows: np.ndarray) -> np.ndarray:
    """Where a value is the first of its kind in its row."""
    return ~np.tril(rows[:, :, None] == rows[:, None, :], -1).any(axis=2)


def _weights(card: Card, exponent: float) -> np.ndarray:
    return np.maximum(card.probabilities**exponent, _LEAST_WEIGHT)


def _extend(order: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, depth = order.shape
    free = np.ones((rows, len(weights)), bool)
    free[np.arange(rows)[:, None], order] = False
    # Summed afresh, since taking a near certainty from the total would leave only its rounding error.
    left = free * weights
    left *= (probabilities / left.sum(axis=1))[:, None]
    longer = np.empty((depth + 1, rows * (len(weights) - depth)), np.int8)
    longer[:depth] = order.T.astype(np.int8).repeat(len(weights) - depth, axis=1)
    longer[depth] = np.tile(np.arange(len(weights), dtype=np.int8), rows)[free.ravel()]
    return longer.T, left[free]
