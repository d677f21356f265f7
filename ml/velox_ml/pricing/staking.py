"""From a card and the pools to a ticket. Velox advises; it never places a bet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.pricing.books import Market
from velox_ml.pricing.cards import Card
from velox_ml.pricing.joint import joint_stakes
from velox_ml.pricing.markets import race_market, sequence_market
from velox_ml.pricing.money import Money, win_money
from velox_ml.pricing.pools import POOLS, PricingError, find_pool
from velox_ml.pricing.rules import Tote
from velox_ml.pricing.simple import simple_stakes
from velox_ml.pricing.trust import blend

RULES = {"joint": joint_stakes, "simple": simple_stakes}


@dataclass(frozen=True)
class Policy:
    bankroll: float
    trust: float
    """The card's weight against the win pool, from 0 to 1."""
    kelly: float = 0.25
    """Stakes are Kelly's for this fraction of the bankroll, and never come to more than it."""
    cap: float = math.inf
    """The most to stake on one race."""
    rule: str = "joint"

    def __post_init__(self) -> None:
        if not (0 < self.bankroll < math.inf and self.cap > 0):
            raise PricingError("The bankroll, and any cap, must be above 0.")
        if not (0 <= self.trust <= 1 and 0 < self.kelly <= 1):
            raise PricingError("Trust runs from 0 to 1, and the fraction of Kelly from above 0 to 1.")
        if self.rule not in RULES:
            raise PricingError(f'There is no rule "{self.rule}". Use {" or ".join(RULES)}.')

    @property
    def wealth(self) -> float:
        return self.bankroll * self.kelly


@dataclass(frozen=True)
class Bet:
    pool: str
    combination: str
    stake: float
    probability: float = math.nan
    """Of its winning, once the card is blended with the pool."""
    expected_profit: float = math.nan
    """With the whole ticket in the pools, after takeout, breakage and rebate."""


@dataclass(frozen=True)
class Ticket:
    bets: tuple[Bet, ...] = ()
    growth: float = 0.0
    """The expected change in the log of the policy's `wealth`: what `joint` makes as large as it can."""
    chance_of_loss: float = 0.0

    @property
    def staked(self) -> float:
        return sum(bet.stake for bet in self.bets)

    @property
    def expected_profit(self) -> float:
        return sum(bet.expected_profit for bet in self.bets)


def stake(
    card: Card, pools: Mapping[str, Money], tote: Tote, policy: Policy, only: Sequence[str] | None = None
) -> Ticket:
    """The bets of one race, in all its `pools` or `only` some. The win pool is needed either way."""
    if "win" not in pools:
        raise PricingError("Stakes need the win pool: the money on each runner.")
    if missing := [name for name in [*pools, *(only or ())] if find_pool(name).name not in pools]:
        raise PricingError(f"Nothing is known of the {missing[0]} pool. Give its money.")
    ours, public = _opinions(card, pools["win"], policy.trust)
    chosen = {name: pools[name] for name in POOLS if name in (pools if only is None else only)}
    chosen = {name: money for name, money in chosen.items() if money.size or money.carryover}
    return _ticket(race_market(ours, public, chosen, tote, policy.wealth, policy.trust), policy) if chosen else Ticket()


def stake_sequence(
    cards: Sequence[Card], win_pools: Sequence[Money], pool: str, money: Money, tote: Tote, policy: Policy
) -> Ticket:
    """The bets of a double or a pick 3 to 6, from each leg's card and win pool."""
    kind = find_pool(pool)
    if not 1 < kind.legs == len(cards) == len(win_pools):
        raise PricingError(f"A {pool} is not a pool over {len(cards)} races.")
    ours, public = zip(*(_opinions(*leg, policy.trust) for leg in zip(cards, win_pools, strict=True)), strict=True)
    return _ticket(sequence_market(ours, public, kind, money, tote, policy.wealth, policy.trust), policy)


def _opinions(card: Card, win_pool: Money, trust: float) -> tuple[Card, Card]:
    """The card blended with the win pool, and the card as the public sees it."""
    amounts = win_money(card, win_pool)
    ours = blend(card.win_chances, amounts, trust)
    # No money on a runner is no sign that the other pools neglect it, so they are taken to rate it as we do.
    return card.with_win_chances(ours), card.with_win_chances(np.where(amounts > 0, amounts / amounts.sum(), ours))


def _ticket(market: Market, policy: Policy) -> Ticket:
    # A hair is kept back, since the log of nothing has no value.
    stakes = RULES[policy.rule](market, policy.wealth, min(policy.cap, policy.wealth * (1 - 1e-6)))
    if not stakes.any():
        return Ticket()
    bets = []
    for book, own in market.split(stakes):
        rows = np.flatnonzero(own)
        rows = rows[np.argsort(-own[rows], kind="stable")]
        chosen = book.prices.take(rows)
        figures = (each.tolist() for each in (own[rows], book.win_chances[rows], book.expected_profits(own)[rows]))
        bets += [Bet(book.pool, *row) for row in zip(chosen.names(), *figures, strict=True)]
    profits = market.profits(stakes)
    return Ticket(tuple(bets), market.growth(profits, policy.wealth), float(market.chances[profits < 0].sum()))
