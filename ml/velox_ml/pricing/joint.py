"""The `joint` rule: the bets of most expected log wealth, over all of a race's pools at once.

`ascent` solves the smooth problem. From there a search over the stakes that the tote takes meets minimum
bets, the steps of breakage, thresholds of rebates and jackpots as they really are.
"""

from collections.abc import Iterator

import numpy as np

from velox_ml.pricing.ascent import Point, ascend
from velox_ml.pricing.books import Book, Market
from velox_ml.pricing.simple import has_edge, simple_stakes

_WORK = 60_000
_LEAST_ROUNDS, _MOST_ROUNDS = 5, 100
_TOLERANCE = 1e-7
_SINGLE_MOVES = 6


def joint_stakes(market: Market, wealth: float, budget: float) -> np.ndarray:
    """Stakes that the tote takes, which come to `budget` at most, and never grow less than `simple`'s."""
    if not any(has_edge(book, budget) for book in market.books):
        return np.zeros(market.size)

    def growth(stakes: np.ndarray) -> float:
        return market.growth(market.profits(stakes), wealth)

    starts = []
    for smooth, floors in _smooth_solutions(market, wealth, budget):
        start = market.bettable(np.maximum(smooth.stakes, floors))
        if start.sum() > budget or growth(start) == -np.inf:
            start = market.bettable(smooth.stakes, down=True)
        if smooth.stakes.sum() > 0.999 * budget:
            # Each unit of a full budget has a price: what it would earn in the best bet left out.
            toll = max(smooth.slope @ smooth.stakes / smooth.stakes.sum(), 0.0)
            start = _search(market, start, wealth, budget, toll)
        starts.append(start)
    best = max([np.zeros(market.size), _search(market, max(starts, key=growth), wealth, budget)], key=growth)
    plain = simple_stakes(market, wealth, budget)
    return _search(market, plain, wealth, budget) if growth(plain) > growth(best) else best


def _smooth_solutions(market: Market, wealth: float, budget: float) -> Iterator[tuple[Point, np.ndarray | float]]:
    """With no bet over a rebate's threshold; and with those that come near it, each with the least it must be."""
    rates, thresholds = (
        np.concatenate([np.full(book.size, getattr(book.rules, name), float) for book in market.books])
        for name in ("rebate", "rebate_from")
    )
    sure = thresholds == 0
    yield ascend(market, wealth, budget, rates * sure), 0.0
    hoped = ~sure & (rates > 0) & (thresholds <= budget)
    # Half the threshold is where, on a parabola, a bet raised to the threshold stops paying.
    while hoped.any():
        smooth = ascend(market, wealth, budget, rates * (sure | hoped))
        short = hoped & (smooth.stakes < thresholds / 2)
        if not (short & (smooth.stakes > 0)).any():
            yield smooth, thresholds * (hoped & ~short)
            return
        hoped &= ~short


def _search(market: Market, stakes: np.ndarray, wealth: float, budget: float, toll: float = 0.0) -> np.ndarray:
    """Make the moves that promise most, as many at once as really gain. `toll` is charged on each unit staked."""
    profits = market.profits(stakes)
    gain = wealth * market.growth(profits, wealth) - toll * stakes.sum()
    for _ in range(int(np.clip(_WORK // len(market.chances), _LEAST_ROUNDS, _MOST_ROUNDS))):
        targets, promises = _best_moves(market, stakes, profits, wealth, budget - stakes.sum(), toll)
        ranked = np.flatnonzero(promises > _TOLERANCE * abs(gain))
        ranked = ranked[np.argsort(-promises[ranked])]
        batches = [ranked[: len(ranked) >> halvings] for halvings in range(len(ranked).bit_length())]
        for batch in [*batches, *ranked[1:_SINGLE_MOVES, None]]:
            tried = stakes.copy()
            tried[batch] = targets[batch]
            if tried.sum() > budget * (1 + 1e-12):
                continue
            outcome = market.profits(tried)
            if (reached := wealth * market.growth(outcome, wealth) - toll * tried.sum()) > gain:
                stakes, profits, gain = tried, outcome, reached
                break
        else:
            break
    return stakes


def _best_moves(
    market: Market, stakes: np.ndarray, profits: np.ndarray, wealth: float, spare: float, toll: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each bet, its best other stake while the rest stand still, and about what that would gain."""
    worth = market.chances * wealth / (wealth + profits)
    risk = worth / (wealth + profits)
    whole_worth, whole_risk = worth.sum(), risk.sum()
    targets, promises = stakes.copy(), np.zeros(market.size)
    for book, part, case_worth, case_risk in zip(
        market.books, market.slices, market.by_case(worth), market.by_case(risk), strict=True
    ):
        own, staked = stakes[part], stakes[part].sum()
        ours = book.on_winners(own)
        won = book.winnings(ours, staked).sum(axis=1)
        # A case's outcomes are taken as one, at the wealth that gives their slope and their curvature.
        case_wealth = np.where(case_risk > 0, case_worth / np.maximum(case_risk, 1e-300), wealth)
        division = book.division(ours, staked)
        returning = book.paid_out * case_worth * (ours * division.parts / division.money).sum(axis=1)
        elsewhere = returning.sum() - book.by_combination(returning[:, None])
        for target in _targets(book, own):
            change, cost = target - own, book.costs(target) - book.costs(own)
            gains = (elsewhere - toll) * change - whole_worth * cost - whole_risk * cost**2 / 2
            for column, moved in enumerate(book.each_alone(change)):
                cases = np.flatnonzero(moved[:, column])
                after = book.within(cases).winnings(ours[cases] + moved[cases], staked + moved[cases, column, None])
                winner = book.winners[cases, column]
                ratio = (after.sum(axis=1) - won[cases]) / np.maximum(case_wealth[cases] - cost[winner], 1e-9)
                felt = case_worth[cases] * case_wealth[cases] * np.log1p(ratio.clip(-1 + 1e-12))
                gains += np.bincount(winner, felt, book.size)
            better = (gains > promises[part]) & (change <= spare + 1e-9)
            targets[part][better], promises[part][better] = target[better], gains[better]
    return targets, promises


def _targets(book: Book, stakes: np.ndarray) -> Iterator[np.ndarray]:
    """Stakes worth trying in place of each of these."""
    rules, held = book.rules, stakes > 0
    yield np.where(held, 0.0, rules.minimum_bet * book.is_open)
    if rules.rebate and rules.rebate_from:
        yield book.bettable(np.full(book.size, rules.rebate_from))
    if not held.any():
        return
    # Where breakage is known to the cent, the best stake may be far off, just short of a step in the dividend.
    doublings = int(stakes.max() / rules.bet_step).bit_length() if book.exact and rules.breakage else 1
    for doubling in range(doublings):
        step = rules.bet_step * 2**doubling
        for signed in (step, -step):
            moved = (stakes + signed).round(9)
            yield np.where(held & (moved >= rules.minimum_bet) & (step <= stakes), moved, stakes)
