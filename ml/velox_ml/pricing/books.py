"""What any set of stakes would return, in every way that a race can end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from velox_ml.pricing.dividends import Division, declared, divide, rebate_rates
from velox_ml.pricing.prices import Prices
from velox_ml.pricing.rules import PoolRules


@dataclass(frozen=True, eq=False)
class Book:
    """One pool. A case is one way in which it can be won: arrays of cases have a column per winning combination."""

    pool: str
    rules: PoolRules
    prices: Prices
    is_open: np.ndarray
    winners: np.ndarray
    """For each case, rows of `prices`."""
    parts: np.ndarray
    """Each winner's part of the pool. It is 0 where a coupled entry repeats."""
    others: np.ndarray
    """The public's money on each winner."""
    chances: np.ndarray
    """Of each case."""
    total: float
    exact: bool
    carryover: float = 0.0
    jackpot: float | None = None
    discounts: np.ndarray | None = None
    """What is left of each winner's chance once the pool's own opinion is heard. Its winnings are scaled by it."""
    case_of: np.ndarray | None = None
    """The case of each stem. Without it, the cases are the leaves."""

    @property
    def size(self) -> int:
        return len(self.is_open)

    @property
    def paid_out(self) -> float:
        """The share of each unit bet that goes to the winners."""
        withheld = self.rules.consolation if self.jackpot is None else self.rules.jackpot_share
        return (1 - self.rules.takeout) * (1 - withheld)

    @cached_property
    def counted(self) -> np.ndarray:
        return (self.parts > 0).astype(float)

    def within(self, cases: np.ndarray) -> "Book":
        """The same pool, in these cases only."""
        kept = {name: getattr(self, name)[cases] for name in ("winners", "parts", "others", "chances")}
        return replace(self, **kept, discounts=None if self.discounts is None else self.discounts[cases])

    def discounted(self, values: np.ndarray) -> np.ndarray:
        return values if self.discounts is None else values * self.discounts

    @property
    def win_chances(self) -> np.ndarray:
        """Of each combination, after any discount."""
        return self.by_combination(self.discounted(self.chances[:, None]))

    def on_winners(self, values: np.ndarray) -> np.ndarray:
        """From a value for each combination, that of each case's winners."""
        return values[self.winners] * self.counted

    def by_combination(self, values: np.ndarray) -> np.ndarray:
        """From a value for each case's winners, the sum for each combination."""
        return np.bincount(self.winners.ravel(), (values * self.counted).ravel(), self.size)

    def division(self, ours: np.ndarray, staked: np.ndarray | float) -> Division:
        """With `ours` on the winners, out of `staked` in the whole pool."""
        net = self.paid_out * (self.total + staked) + self.carryover
        return divide(self.rules, net, self.others + ours, self.parts)

    def dividends(self, ours: np.ndarray, staked: np.ndarray | float) -> np.ndarray:
        unbroken = self.division(ours, staked).unbroken
        if self.jackpot is not None:
            everything = (1 - self.rules.takeout) * (self.total + staked) + self.carryover + self.jackpot
            alone = (self.others == 0) & np.isclose(ours, self.rules.minimum_bet)
            unbroken = np.where(alone, everything / self.rules.minimum_bet, unbroken)
        return declared(self.rules, unbroken, exact=self.exact)

    def winnings(self, ours: np.ndarray, staked: np.ndarray | float) -> np.ndarray:
        """What each winner brings in, over what it would if it lost."""
        forfeited = rebate_rates(self.rules, ours) if self.rules.rebate_on == "losing" else 0.0
        return ours * (self.discounted(self.dividends(ours, staked)) - forfeited)

    def costs(self, stakes: np.ndarray) -> np.ndarray:
        """What each bet costs if it loses."""
        return stakes * (1 - rebate_rates(self.rules, stakes))

    def expected_profits(self, stakes: np.ndarray) -> np.ndarray:
        won = self.winnings(self.on_winners(stakes), stakes.sum())
        return self.by_combination(self.chances[:, None] * won) - self.costs(stakes)

    def each_alone(self, stakes: np.ndarray) -> list[np.ndarray]:
        """For each column of winners, our money on the winners if that column's bet were our only one."""
        ours = self.on_winners(stakes)
        return [ours * column for column in np.eye(ours.shape[1])]

    def lone_dividends(self, stakes: np.ndarray) -> np.ndarray:
        """Each combination's mean dividend when it wins, if its stake were our only bet."""
        paid = sum(
            self.dividends(ours, ours.sum(axis=1, keepdims=True)) * (ours > 0) for ours in self.each_alone(stakes)
        )
        return self.by_combination(self.discounted(self.chances[:, None]) * paid) / self.win_chances.clip(1e-300)

    def bettable(self, stakes: np.ndarray, *, down: bool = False) -> np.ndarray:
        """The nearest stakes that the tote takes, or the next below."""
        least, step, lift = self.rules.minimum_bet, self.rules.bet_step, 1e-9 if down else 0.5
        stepped = least + step * np.floor((stakes - least) / step + lift).clip(0)
        return np.where(self.is_open & (stakes >= least * (1 - lift)), stepped.round(9), 0.0)


@dataclass(frozen=True, eq=False)
class Market:
    """All the pools of a race. Stakes are one array, with each book's combinations in turn.

    Outcomes are stems, which settle every pool but one, and then leaves: the parts of a stem in which one
    superfecta, or one run of winners, comes up. So the deepest pool does not multiply the work of the others.
    """

    books: Sequence[Book]
    chances: np.ndarray
    """Of each stem outside its leaves, and then of each leaf."""
    stem_of: np.ndarray
    """Each leaf's stem."""

    @cached_property
    def slices(self) -> list[slice]:
        ends = np.cumsum([book.size for book in self.books]).tolist()
        return [slice(end - book.size, end) for book, end in zip(self.books, ends, strict=True)]

    @property
    def size(self) -> int:
        return self.slices[-1].stop

    @property
    def stems(self) -> int:
        return len(self.chances) - len(self.stem_of)

    def split(self, stakes: np.ndarray) -> list[tuple[Book, np.ndarray]]:
        return [(book, stakes[part]) for book, part in zip(self.books, self.slices, strict=True)]

    def by_outcome(self, by_case: Sequence[np.ndarray]) -> np.ndarray:
        """The sum over books of a value for each case."""
        stems, leaves = np.zeros(self.stems), np.zeros(len(self.stem_of))
        for book, values in zip(self.books, by_case, strict=True):
            if book.case_of is None:
                leaves += values
            else:
                stems += values[book.case_of]
        return np.concatenate([stems, stems[self.stem_of] + leaves])

    def by_case(self, by_outcome: np.ndarray) -> list[np.ndarray]:
        """For each book, the sum in each case of a value for each outcome."""
        leaves = by_outcome[self.stems :]
        stems = by_outcome[: self.stems] + np.bincount(self.stem_of, leaves, self.stems)
        return [leaves if book.case_of is None else np.bincount(book.case_of, stems) for book in self.books]

    def profits(self, stakes: np.ndarray) -> np.ndarray:
        """In each outcome."""
        parts = self.split(stakes)
        won = [book.winnings(book.on_winners(own), own.sum()).sum(axis=1) for book, own in parts]
        return self.by_outcome(won) - sum(book.costs(own).sum() for book, own in parts)

    def growth(self, profits: np.ndarray, wealth: float) -> float:
        """The expected change in log wealth."""
        return float(self.chances @ np.log1p(profits / wealth)) if profits.min() > -wealth else -np.inf

    def bettable(self, stakes: np.ndarray, *, down: bool = False) -> np.ndarray:
        return np.concatenate([book.bettable(own, down=down) for book, own in self.split(stakes)])
