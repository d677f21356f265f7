"""The stakes of most expected log wealth, if a tote took any amount and breakage were always its average.

The method is scaled gradient projection (Bonettini, Zanella and Zanni, 2009). A step is a few passes over the
outcomes, whereas general optimisers take longer over their own bookkeeping at tens of thousands of bets.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from velox_ml.pricing.books import Market
from velox_ml.pricing.dividends import declared

# Work is bounded by a count, never by the clock, so that the same card always gives the same stakes.
_WORK = 1_500_000
_LEAST_STEPS, _MOST_STEPS = 60, 1000
_TOLERANCE = 1e-8
# Of a minimum bet. The first cent on a combination that nobody has backed would otherwise have no finite slope.
_TRACE = 1e-6


@dataclass(frozen=True)
class Point:
    """Growth, and its slope and curvature along each stake, all in money: times the wealth."""

    stakes: np.ndarray
    gain: float
    slope: np.ndarray
    curvature: np.ndarray


def ascend(market: Market, wealth: float, budget: float, rebates: np.ndarray) -> Point:
    """`rebates` is the rate that each bet earns, whatever its size."""
    is_open = np.concatenate([book.is_open for book in market.books])
    here = best = measure(market, np.zeros(market.size), wealth, rebates)
    recent, short_steps = deque([0.0], maxlen=8), deque[float](maxlen=3)
    length, switch = 1.0, 0.5
    for _ in range(int(np.clip(_WORK // len(market.chances), _LEAST_STEPS, _MOST_STEPS))):
        reach = is_open * length / here.curvature
        move = _within(here.stakes + reach * here.slope, reach, budget) - here.stakes
        promise = here.slope @ move
        if promise <= _TOLERANCE * min(length, 1) * best.gain:
            break
        for share in 0.4 ** np.arange(30):
            there = measure(market, here.stakes + share * move, wealth, rebates)
            if there.gain >= min(recent) + 1e-4 * share * promise:
                break
        else:
            break
        moved = there.stakes - here.stakes
        turned = (here.slope - there.slope) * (moved != 0)
        # Barzilai and Borwein's long and short steps, in turns: long ones cross the flat valleys between
        # pools that pay on the same horses.
        bend = moved @ turned
        if bend > 0:
            long, short = (moved * there.curvature) @ moved / bend, bend / ((turned / there.curvature) @ turned)
            short_steps.append(short)
            length, switch = (min(short_steps), switch * 0.9) if short < switch * long else (long, switch * 1.1)
        here = there
        recent.append(here.gain)
        best = here if here.gain > best.gain else best
    return best


def measure(market: Market, stakes: np.ndarray, wealth: float, rebates: np.ndarray) -> Point:
    won, marginal = [], []
    for (book, own), (_, rates) in zip(market.split(stakes), market.split(rebates), strict=True):
        ours = book.on_winners(own)
        division = book.division(ours + _TRACE * book.rules.minimum_bet * book.counted, own.sum())
        dividends = declared(book.rules, division.unbroken, exact=False)
        # What one more unit in the pool adds to each unit on a winner. At the minimum dividend, nothing.
        rise = book.discounted(division.parts / division.money * (dividends > book.rules.minimum_dividend))
        dividends = book.discounted(dividends)
        if book.rules.rebate_on == "losing":
            dividends = dividends - book.on_winners(rates)
        thinning = rise * division.left / division.money
        our_share = (ours * rise).sum(axis=1)
        won.append((ours * dividends).sum(axis=1))
        gained = dividends - ours * thinning - our_share[:, None] * division.first
        marginal.append((gained, 2 * thinning * (1 - ours / division.money), our_share))
    costs = 1 - rebates
    profits = market.by_outcome(won) - costs @ stakes
    gain = wealth * market.growth(profits, wealth)
    if gain == -np.inf:
        return Point(stakes, gain, stakes, stakes)
    worth = market.chances * wealth / (wealth + profits)
    risk = worth / (wealth + profits)
    slopes, curvatures = [], []
    for (book, cost), (gained, bending, our_share), case_worth, case_risk in zip(
        market.split(costs), marginal, market.by_case(worth), market.by_case(risk), strict=True
    ):
        slopes.append(book.by_combination(case_worth[:, None] * gained) + book.paid_out * (case_worth @ our_share))
        swing = gained * (gained - 2 * cost[book.winners])
        curvatures.append(book.by_combination(case_risk[:, None] * swing + case_worth[:, None] * bending))
    curvature = np.concatenate(curvatures) + costs**2 * risk.sum()
    return Point(stakes, gain, np.concatenate(slopes) - costs * worth.sum(), curvature.clip(1e-6 / wealth))


def _within(stakes: np.ndarray, reach: np.ndarray, budget: float) -> np.ndarray:
    """The nearest stakes from 0 up that keep to the budget, where each gives way in proportion to its reach."""
    kept = stakes.clip(0)
    while kept.sum() > budget * (1 + 1e-9):
        kept = (kept - reach * (kept.sum() - budget) / reach[kept > 0].sum()).clip(0) * (kept > 0)
    return kept
