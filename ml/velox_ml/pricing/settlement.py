"""What bets returned, from a race's result and the dividends declared."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.pricing.dividends import declared, divide, mean_breakage, paid_first, rebate_rates
from velox_ml.pricing.money import Money
from velox_ml.pricing.pools import Pool, PricingError, combination_name, entry_of, find_pool
from velox_ml.pricing.rules import PoolRules, Tote
from velox_ml.pricing.staking import Bet

REFUNDED = ""
"""In place of a combination among a pool's dividends: the whole pool was refunded."""


@dataclass(frozen=True)
class Result:
    home: tuple[tuple[str, ...], ...]
    """The entries of the finishers, place by place. Horses in a dead heat share a tuple."""
    starters: frozenset[str]
    favourite: str | None = None
    """In a pick 3 to 6, it stands in for a scratched horse."""

    @classmethod
    def of(cls, positions: Mapping[str, float | None], favourite: str | None = None) -> "Result":
        """From every starter's number and its place, or None. With no finisher, the race is void."""
        placed = sorted((place, entry_of(number)) for number, place in positions.items() if place and place > 0)
        home: list[tuple[str, ...]] = []
        for place, tied in itertools.groupby(placed, key=lambda runner: runner[0]):
            # After a gap the order is not known. A dead heat may be followed by the next number, or skip one.
            if place > sum(map(len, home)) + 1:
                break
            home.append(tuple(entry for _, entry in tied))
        return cls(tuple(home), frozenset(map(entry_of, positions)), favourite)


@dataclass(frozen=True)
class Settled:
    bet: Bet
    outcome: str
    """won, lost or refunded."""
    dividend: float
    rebate: float

    @property
    def profit(self) -> float:
        return self.bet.stake * (self.dividend - 1) + self.rebate


def winning_parts(pool: Pool, results: Sequence[Result], tote: Tote) -> dict[str, float]:
    """The winning combinations, each with its part of the pool. Empty where too few horses finished."""
    if pool.legs > 1:
        runs = set(itertools.product(*(result.home[0] if result.home else () for result in results)))
        return {combination_name(pool, run): 1 / len(runs) for run in runs}
    (result,) = results
    if pool.places:
        # Every way to break the ties is as good as another, which gives the rule books' halves and sixths.
        depth = min(tote.places(pool, len(result.starters)), sum(map(len, result.home)))
        counts = Counter(entry for order in _orders(result.home, depth, distinct=False) for entry in order)
        return {entry: count / counts.total() for entry, count in counts.items()}
    names = {combination_name(pool, order) for order in _orders(result.home, pool.picks, distinct=True)}
    return dict.fromkeys(sorted(names), 1 / max(len(names), 1))


def declare(pool: str, results: Sequence[Result], money: Money, tote: Tote) -> dict[str, float]:
    """The dividends that a final pool gives, for those winning combinations on which it shows money."""
    rules, parts = tote.rules(pool), winning_parts(find_pool(pool), results, tote)
    held = np.array([money.shown.get(name, 0.0) for name in parts])
    if not held.any():
        return {}
    refunds = sum(amount for name, amount in money.shown.items() if _has_non_starter(name, results))
    net = _paid_out(rules) * (money.size - refunds) + money.carryover
    dividends = declared(rules, divide(rules, net, held, np.array(list(parts.values()))).unbroken)
    return {name: float(paid) for name, paid, amount in zip(parts, dividends, held, strict=True) if amount}


def is_settled(pool: str, results: Sequence[Result], dividends: Mapping[str, float], tote: Tote) -> bool:
    """Whether every winning combination has its dividend."""
    winners = winning_parts(find_pool(pool), results, tote)
    return REFUNDED in dividends or (bool(winners) and winners.keys() <= dividends.keys())


def settle(
    bets: Sequence[Bet],
    results: Sequence[Result],
    dividends: Mapping[str, Mapping[str, float]],
    tote: Tote,
    pools: Mapping[str, Money] | None = None,
) -> list[Settled]:
    """Settle one ticket. `results` has its race, or each of its legs.

    Dividends are by pool and combination. Where `pools` has a pool's final size without our bets, its dividends
    are worked out again with them in it.
    """
    settled = []
    for name in dict.fromkeys(bet.pool for bet in bets):
        pool, rules, paid = find_pool(name), tote.rules(name), dividends.get(name, {})
        own = [bet for bet in bets if bet.pool == name]
        void = REFUNDED in paid or not all(result.home for result in results)
        standing = [None if void else _standing(pool, bet.combination, results) for bet in own]
        ours: dict[str, float] = {}
        for bet, combination in zip(own, standing, strict=True):
            if combination:
                ours[combination] = ours.get(combination, 0.0) + bet.stake
        parts = winning_parts(pool, results, tote)
        if missing := sorted((ours.keys() & parts.keys()) - paid.keys()):
            raise PricingError(f"The {name} {missing[0]} won, but has no dividend. Import it.")
        if pools and name in pools and ours.keys() & paid.keys():
            paid = _diluted(rules, paid, parts, pools[name], ours)
        for bet, combination in zip(own, standing, strict=True):
            rebate = bet.stake * float(rebate_rates(rules, np.array(bet.stake)))
            if combination is None:
                settled.append(Settled(bet, "refunded", 1.0, 0.0))
            elif combination in paid:
                settled.append(Settled(bet, "won", paid[combination], rebate * (rules.rebate_on == "all")))
            else:
                settled.append(Settled(bet, "lost", 0.0, rebate))
    return settled


def _orders(home: Sequence[tuple[str, ...]], depth: int, *, distinct: bool) -> Iterator[tuple[str, ...]]:
    """The first `depth` entries, for every way to break the dead heats among them."""
    if depth <= 0:
        yield ()
    elif home:
        tied = sorted(set(home[0])) if distinct else home[0]
        later = [tuple(entry for entry in group if not (distinct and entry in tied)) for group in home[1:]]
        for first in itertools.permutations(tied, min(depth, len(tied))):
            yield from (first + rest for rest in _orders(later, depth - len(tied), distinct=distinct))


def _has_non_starter(combination: str, results: Sequence[Result]) -> bool:
    return any(entry not in result.starters for entry, result in zip(combination.split("-"), itertools.cycle(results)))


def _standing(pool: Pool, combination: str, results: Sequence[Result]) -> str | None:
    """What a bet is on once the scratchings are known; None if it is refunded."""
    entries = [entry_of(number) for number in combination.split("-")]
    if pool.legs > 2:
        legs = zip(entries, results, strict=True)
        entries = [entry if entry in leg.starters else leg.favourite or entry for entry, leg in legs]
    name = combination_name(pool, entries)
    return None if _has_non_starter(name, results) else name


def _paid_out(rules: PoolRules) -> float:
    return (1 - rules.takeout) * (1 - rules.consolation)


def _diluted(
    rules: PoolRules, paid: Mapping[str, float], parts: Mapping[str, float], money: Money, ours: Mapping[str, float]
) -> dict[str, float]:
    """The dividends, had our bets been in the pool. Where the winners' money is not shown, the dividends imply it."""
    shares = np.array([parts[name] for name in paid] if parts.keys() == paid.keys() else [1 / len(paid)] * len(paid))
    was, net = np.array(list(paid.values())), _paid_out(rules) * money.size + money.carryover
    unbroken = was + mean_breakage(rules)
    if all(money.shown.get(name) for name in paid):
        held = np.array([money.shown[name] for name in paid])
        worked = divide(rules, net, held, shares).unbroken
        unbroken = np.where(np.isclose(declared(rules, worked), was), worked, unbroken)
    else:
        first = paid_first(rules)
        held = shares / np.maximum(unbroken - first, 1e-3)
        held *= net / (1 + first * held.sum())
    before = divide(rules, net, held, shares).unbroken
    mine = np.array([ours.get(name, 0.0) for name in paid])
    after = divide(rules, net + _paid_out(rules) * math.fsum(ours.values()), held + mine, shares).unbroken
    return dict(zip(paid, declared(rules, unbroken * after / before).tolist(), strict=True))
