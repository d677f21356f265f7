"""What the public has bet into a pool, and on which combinations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from velox_ml.pricing.cards import Card
from velox_ml.pricing.pools import Pool, PricingError
from velox_ml.pricing.prices import Prices

# A total and its split are seldom read at the same instant.
_TOTAL_TOLERANCE = 0.01


@dataclass(frozen=True)
class Money:
    """One pool, before our own bets. Give `shown`, `total` or both.

    What a total holds beyond the combinations shown is spread over the others by an estimate.
    With no total, a combination that is not shown is not bet.
    """

    shown: Mapping[str, float] = field(default_factory=dict)
    total: float | None = None
    carryover: float = 0.0
    """Added after takeout, and shared by the winning tickets."""
    jackpot: float | None = None
    """Paid only to a lone winning ticket of the minimum bet."""
    late: float = 0.0
    """Money still to come, which is spread by that estimate."""
    exact: bool = True
    """False where the amounts are a forecast, so that breakage is known only on average."""

    def __post_init__(self) -> None:
        amounts = [*self.shown.values(), self.total or 0, self.carryover, self.jackpot or 0, self.late]
        if not all(0 <= amount < math.inf for amount in amounts):
            raise PricingError("Money in a pool must be a number from 0 up.")
        if self.total is not None and sum(self.shown.values()) > self.total * (1 + _TOTAL_TOLERANCE):
            raise PricingError(
                f"A pool's combinations hold {sum(self.shown.values()):,.0f}, more than its total of {self.total:,.0f}."
            )

    @property
    def size(self) -> float:
        return max(self.total or 0, sum(self.shown.values()))


@dataclass(frozen=True)
class Spread:
    amounts: np.ndarray
    """On each combination."""
    is_open: np.ndarray
    """Whether enough is known of a combination to bet it."""
    total: float
    exact: bool


def win_money(card: Card, money: Money) -> np.ndarray:
    """The win pool, on each interest."""
    shown_combinations(Pool("win", 1), [card], money)
    if missing := [interest for interest in card.interests if interest not in money.shown]:
        raise PricingError(f"The win pool shows nothing for runner {missing[0]}. Give its money, or scratch it.")
    amounts = np.array([money.shown[interest] for interest in card.interests], float)
    if not amounts.sum():
        raise PricingError("The win pool is empty. Take the figures again nearer the off.")
    return amounts


def shown_combinations(pool: Pool, cards: Sequence[Card], money: Money) -> tuple[np.ndarray, np.ndarray]:
    """The shown combinations as indices into the interests, and their money. Refunded ones are left out."""
    slots = list(cards) if pool.legs > 1 else [cards[0]] * pool.picks
    indices = [{interest: at for at, interest in enumerate(card.interests)} for card in slots]
    rows, amounts = [], []
    for name, amount in money.shown.items():
        numbers = name.split("-")
        if len(numbers) != pool.picks or (pool.legs == 1 and len(set(numbers)) < pool.picks):
            raise PricingError(f"{name} is not a combination of the {pool.name} pool.")
        row = [index.get(number, -1) for index, number in zip(indices, numbers, strict=True)]
        if -1 not in row:
            rows.append(row if pool.ordered else sorted(row))
            amounts.append(amount)
        elif amount and any(
            at < 0 and n not in card.scratched for at, n, card in zip(row, numbers, slots, strict=True)
        ):
            raise PricingError(
                f"The {pool.name} pool has money on {name}, with a runner that is not on the card. "
                "Add the runner, or scratch it."
            )
    return np.array(rows, np.int8).reshape(-1, pool.picks), np.array(amounts, float)


def spread(pool: Pool, cards: Sequence[Card], money: Money, public: Prices) -> Spread:
    """The money on each combination of `public`, which holds the shares that they are estimated to have."""
    shares = public.probabilities / (public.probabilities.sum() if pool.places else 1)
    combinations, given = shown_combinations(pool, cards, money)
    rows = public.find(combinations) if len(given) else np.empty(0, int)
    amounts = np.bincount(rows, given, len(shares)).astype(float)
    is_shown = np.bincount(rows, minlength=len(shares)) > 0
    unshown = money.size - sum(money.shown.values())
    if pool.places and money.total is None and not is_shown.all():
        # Each placed horse's dividend depends on the money on the others.
        missing = cards[0].interests[public.combinations[~is_shown][0, 0]]
        raise PricingError(f"The {pool.name} pool shows nothing for runner {missing}. Give its money, or scratch it.")
    left = 1 - shares[is_shown].sum()
    if left > 1e-12:
        amounts[~is_shown] = unshown * shares[~is_shown] / left
    else:
        amounts *= 1 + unshown / max(given.sum(), 1e-12)
    total = given.sum() + unshown + money.late
    exact = money.exact and not money.late and not unshown
    return Spread(amounts + money.late * shares, is_shown | (money.total is not None), total, exact)
