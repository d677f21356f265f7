"""The `simple` rule: bet by bet, the lesser of Kelly's stake and the one at which expected profit peaks."""

import numpy as np

from velox_ml.pricing.books import Book, Market
from velox_ml.pricing.dividends import mean_breakage, rebate_rates

_TOKEN = 1e-9
"""A stake too small to move a dividend."""


def simple_stakes(market: Market, wealth: float, budget: float) -> np.ndarray:
    """Stakes that the tote takes. If they come to more than `budget`, all shrink alike."""
    stakes = np.concatenate([_stakes(book, wealth) for book in market.books])
    if stakes.sum() > budget:
        stakes = market.bettable(stakes * budget / stakes.sum(), down=True)
    # Rounding, breakage or the loss of a rebate can take the edge from a bet.
    return np.concatenate(
        [
            own * (_edges(book, book.lone_dividends(own), rebate_rates(book.rules, own)) > 0)
            for book, own in market.split(stakes)
        ]
    )


def has_edge(book: Book, budget: float) -> bool:
    """Whether any first small bet would be expected to profit, with any rebate within reach."""
    rebate = book.rules.rebate * (budget >= book.rules.rebate_from)
    return bool((book.is_open & (_edges(book, _opening_dividends(book), rebate) > 1e-12)).any())


def peak_stakes(book: Book, rebate: float) -> np.ndarray:
    """The stake at which each bet's expected profit peaks, if it were our only one.

    A stake s on a combination that holds B makes its dividend a + b / (B + s), in split pools too. So the
    profit is s (E[a] - cost) + E[b] s / (B + s), whose slope is 0 at s = sqrt(E[b] B / (cost - E[a])) - B.
    """
    rules, chance, chances = book.rules, book.win_chances, book.discounted(book.chances[:, None])
    division = book.division(_TOKEN * book.counted, 0.0)
    returning = book.paid_out - division.first
    level = book.by_combination(chances * (division.first + division.parts * returning - mean_breakage(rules)))
    falling = book.by_combination(chances * division.parts * (division.left - returning * book.others) * book.others)
    held = book.by_combination(chances * book.others) / np.maximum(chance, 1e-300)
    cost = 1 - rebate * (1 - chance * (rules.rebate_on == "losing"))
    bounded = cost > np.maximum(level, chance * rules.minimum_dividend)
    return np.where(bounded, np.sqrt(falling.clip(0) / np.where(bounded, cost - level, 1)) - held, np.inf).clip(0)


def _stakes(book: Book, wealth: float) -> np.ndarray:
    rules, chance, dividends = book.rules, book.win_chances, _opening_dividends(book)

    def with_rebate(rebate: float) -> np.ndarray:
        lost, won = 1 - rebate, dividends - 1 + rebate * (rules.rebate_on == "all")
        kelly = wealth * (chance / lost - (1 - chance) / np.maximum(won, _TOKEN)).clip(0)
        # A second ticket on a combination would forfeit a jackpot.
        peak = peak_stakes(book, rebate) if book.jackpot is None else np.zeros(book.size)
        return np.minimum(book.bettable(peak.clip(rules.minimum_bet, 1e15)), book.bettable(kelly, down=True))

    stakes = with_rebate(rules.rebate)
    return np.where(stakes >= rules.rebate_from, stakes, with_rebate(0.0)) if rules.rebate_from else stakes


def _opening_dividends(book: Book) -> np.ndarray:
    return book.lone_dividends(np.full(book.size, _TOKEN if book.jackpot is None else book.rules.minimum_bet))


def _edges(book: Book, dividends: np.ndarray, rebate: np.ndarray | float) -> np.ndarray:
    chance = book.win_chances
    return chance * dividends + rebate * (1 - chance * (book.rules.rebate_on == "losing")) - 1
