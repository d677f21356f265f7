"""A race's runners and their chances of winning."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from velox_ml.pricing.pools import PricingError, entry_of, in_card_order
from velox_ml.pricing.trust import LEAST_CHANCE

MAX_RUNNERS = 40
SUM_TOLERANCE = 0.02
"""What rounding a card to whole percents can explain."""


@dataclass(frozen=True, eq=False)
class Card:
    """Make one with `Card.of`, which checks it."""

    numbers: tuple[str, ...]
    probabilities: np.ndarray
    entries: tuple[str, ...]
    """The number that each runner is backed under."""
    scratched: frozenset[str] = frozenset()
    """Entries with no runner left. Money on them is refunded."""

    @classmethod
    def of(cls, probabilities: Mapping[str, float], entries: Mapping[str, str] | None = None) -> "Card":
        """From each runner's number and chance. 1 and 1A are coupled; `entries` couples any others."""
        numbers = tuple(map(str, probabilities))
        chances = np.array(list(probabilities.values()), float)
        if not 2 <= len(numbers) <= MAX_RUNNERS:
            raise PricingError(f"A race has 2 to {MAX_RUNNERS} runners, and this one has {len(numbers):,}.")
        if not (chances >= 0).all():
            raise PricingError("Every runner needs a probability from 0 to 1.")
        if abs(chances.sum() - 1) > SUM_TOLERANCE + 1e-9:
            raise PricingError(
                f"The probabilities add up to {chances.sum():.4g}, not 1. Give every runner, and its chance of winning."
            )
        coupled = entries or {}
        return cls(numbers, chances / chances.sum(), tuple(coupled.get(each, entry_of(each)) for each in numbers))

    @cached_property
    def interests(self) -> tuple[str, ...]:
        """What can be backed: the entries, each once, in the order of their numbers."""
        return tuple(in_card_order(set(self.entries)))

    @cached_property
    def interest_of(self) -> np.ndarray:
        return np.array([self.interests.index(entry) for entry in self.entries])

    @property
    def is_coupled(self) -> bool:
        return len(self.interests) < len(self.numbers)

    @property
    def win_chances(self) -> np.ndarray:
        """Of each interest."""
        return np.bincount(self.interest_of, self.probabilities)

    def with_win_chances(self, chances: np.ndarray) -> "Card":
        """The same runners under another opinion of the interests. Coupled runners keep their proportions."""
        own = np.maximum(self.probabilities, LEAST_CHANCE**2)
        within = own / np.bincount(self.interest_of, own)[self.interest_of]
        return replace(self, probabilities=within * chances[self.interest_of] / chances.sum())

    def without(self, numbers: Iterable[str]) -> "Card":
        """After scratchings, whose chances go to the other runners in proportion."""
        out = set(numbers)
        if unknown := out.difference(self.numbers):
            raise PricingError(f"The card has no runner {', '.join(in_card_order(unknown))} to scratch.")
        kept = [at for at, number in enumerate(self.numbers) if number not in out]
        chances, entries = self.probabilities[kept], tuple(self.entries[at] for at in kept)
        if len(kept) < 2 or not chances.sum():
            raise PricingError("The scratchings leave no race: it needs two runners, and one with a chance.")
        gone = self.scratched | set(self.entries).difference(entries)
        return Card(tuple(self.numbers[at] for at in kept), chances / chances.sum(), entries, gone)
