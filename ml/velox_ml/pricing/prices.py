"""The chance of every combination of a pool."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.pricing.cards import Card
from velox_ml.pricing.harville import finishes, first_mentions, one_deeper
from velox_ml.pricing.pools import Pool, PricingError, find_pool
from velox_ml.pricing.rules import Tote

MAX_COMBINATIONS = 3_000_000
_NAMED_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Prices:
    interests: tuple[tuple[str, ...], ...]
    """For each pick of a combination, the numbers that it indexes."""
    combinations: np.ndarray
    probabilities: np.ndarray

    def names(self) -> Iterator[str]:
        """The combinations, as 2-4-3."""
        numbers = [np.array(each, object) for each in self.interests]
        for start in range(0, len(self.combinations), _NAMED_AT_ONCE):
            picks = self.combinations[start : start + _NAMED_AT_ONCE].T
            yield from map("-".join, zip(*(each[at] for each, at in zip(numbers, picks, strict=True)), strict=True))

    def as_dict(self) -> dict[str, float]:
        return dict(zip(self.names(), self.probabilities.tolist(), strict=True))

    def take(self, rows: np.ndarray) -> "Prices":
        return Prices(self.interests, self.combinations[rows], self.probabilities[rows])

    def likeliest(self, top: int | None = None) -> "Prices":
        return self.take(np.argsort(-self.probabilities, kind="stable")[:top])

    def find(self, combinations: np.ndarray) -> np.ndarray:
        """The rows of these combinations, which must all be here."""
        own, wanted = (_codes(self.interests, each) for each in (self.combinations, combinations))
        rising = np.argsort(own, kind="stable")
        return rising[np.searchsorted(own[rising], wanted)]


def price(card: Card, pool: str, tote: Tote) -> Prices:
    """Every combination of a pool of one race."""
    kind = find_pool(pool)
    if kind.legs > 1:
        raise PricingError(f"A {pool} runs over {kind.legs} races. Price it with price_sequence.")
    depth = paying_depth(card, kind, tote)
    home = finishes(card, min(depth, 3), tote.exponents)
    interests = (card.interests,) * kind.picks
    if kind.places:
        placed = np.bincount(
            home.placed.ravel(), (first_mentions(home.placed) * home.probabilities[:, None]).ravel()
        ).clip(max=1)
        return Prices(interests, np.arange(len(placed))[:, None], placed)
    order, probabilities = home.order, home.probabilities
    if depth == 4:
        order, probabilities = one_deeper(card, order, probabilities, tote.exponents)
    if kind.ordered and not card.is_coupled:
        return Prices(interests, order, probabilities)
    combinations, rows = distinct_rows(interests, order if kind.ordered else np.sort(order, axis=1))
    return Prices(interests, combinations, np.bincount(rows, probabilities))


def price_sequence(cards: Sequence[Card], top: int | None = None) -> Prices:
    """A double or a pick 3 to 6: every run of winners, or only the `top` likeliest."""
    count = math.prod(len(card.interests) for card in cards)
    if min(count, top or count) > MAX_COMBINATIONS:
        raise PricingError(
            f"These races have {count:,} combinations, and the limit is {MAX_COMBINATIONS:,}. "
            "Ask for the likeliest, as with --top 1000."
        )
    combinations, probabilities = np.empty((1, 0), np.int8), np.ones(1)
    for card in cards:
        longer = np.outer(probabilities, card.win_chances).ravel()
        # A run among the likeliest begins with one that is among the likeliest of its length.
        kept = np.sort(np.argpartition(-longer, top)[:top]) if top and top < len(longer) else np.arange(len(longer))
        start, winner = np.divmod(kept, len(card.interests))
        combinations, probabilities = np.column_stack([combinations[start], winner.astype(np.int8)]), longer[kept]
    return Prices(tuple(card.interests for card in cards), combinations, probabilities)


def paying_depth(card: Card, pool: Pool, tote: Tote) -> int:
    """How many places settle a pool in this race."""
    depth = tote.places(pool, len(card.interests)) if pool.places else pool.picks
    if not 0 < depth <= len(card.numbers if pool.places else card.interests):
        raise PricingError(f"A field of {len(card.interests)} is too small for the {pool.name} pool.")
    return depth


def distinct_rows(interests: Sequence[Sequence[str]], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows, and which of them each row is."""
    _, first, which = np.unique(_codes(interests, rows), return_index=True, return_inverse=True)
    return rows[first], which


def _codes(interests: Sequence[Sequence[str]], rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.ravel_multi_index(tuple(rows.T), [len(each) for each in interests]))
