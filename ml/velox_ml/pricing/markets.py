"""Lays out a race's pools as a market that the staking rules can search."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from velox_ml.pricing.books import Book, Market
from velox_ml.pricing.cards import Card
from velox_ml.pricing.harville import Finishes, finishes, first_mentions, one_deeper
from velox_ml.pricing.money import Money, Spread, shown_combinations, spread
from velox_ml.pricing.pools import Pool, PricingError, find_pool
from velox_ml.pricing.prices import Prices, distinct_rows, paying_depth, price, price_sequence
from velox_ml.pricing.rules import PoolRules, Tote
from velox_ml.pricing.trust import blend

MAX_LEAVES = 120_000
"""Superfectas or runs of winners that one ticket chooses from: every superfecta of 20 runners."""
LEAN = 0.2
"""Our card's weight in a split that is not shown. Others see part of any edge, and take it in the exotic pools."""
_FEW_LEAVES = 1000
# A bet that returns less than this is too dear even as a hedge, unless four tenths of the wealth are at stake.
_LEAST_RETURN = 0.6


def race_market(
    card: Card, public: Card, pools: Mapping[str, Money], tote: Tote, wealth: float, trust: float
) -> Market:
    """`public` is the card as the win pool sees it. Superfectas not worth a bet are left out."""
    depths = {name: paying_depth(card, find_pool(name), tote) for name in pools}
    stems = finishes(card, min(max(depths.values()), 3), tote.exponents)
    books, rest = [], stems.probabilities
    leaves, stem_of = np.empty(0), np.empty(0, int)
    for name, money in pools.items():
        pool, rules = find_pool(name), tote.rules(name)
        if pool.legs > 1 or money.jackpot is not None:
            raise PricingError("Pools over several races, and their jackpots, are staked with stake_sequence.")
        if pool.places and depths[name] >= len(card.interests):
            # Every bet would win the minimum dividend, so a tote refunds the pool.
            raise PricingError(f"A field of {len(card.interests)} is too small for a {name} pool. Leave it out.")
        estimate = price(_leaning(card, public), name, tote)
        held = spread(pool, [card], money, estimate)
        if money.shown:
            estimate = price(public, name, tote)
        if depths[name] < 4:
            book = _stem_book(pool, rules, money, held, estimate, stems, depths[name])
            books.append(_heeding(book, money, estimate, trust))
            continue
        order, chances = one_deeper(card, stems.order, stems.probabilities, tote.exponents)
        rows = estimate.find(order) if card.is_coupled else np.arange(len(order))
        book = _leaf_book(name, rules, money, held, estimate, rows, chances, held.amounts[rows])
        book, kept = _pruned(_heeding(book, money, estimate, trust), wealth)
        books.append(book)
        leaves, stem_of = book.chances, kept // (len(order) // len(rest))
        rest = (rest - np.bincount(stem_of, leaves, len(rest))).clip(0)
    return Market(books, np.concatenate([rest, leaves]), stem_of)


def sequence_market(
    cards: Sequence[Card], public: Sequence[Card], pool: Pool, money: Money, tote: Tote, wealth: float, trust: float
) -> Market:
    """A double or a pick 3 to 6, over its likeliest runs of winners and any that the tote shows."""
    rules, likeliest = tote.rules(pool.name), price_sequence(cards, MAX_LEAVES)
    runs = np.concatenate([likeliest.combinations, shown_combinations(pool, cards, money)[0]])
    runs = distinct_rows(likeliest.interests, runs)[0]
    chances, shares, leaning = (
        np.prod([card.win_chances[winner] for card, winner in zip(legs, runs.T, strict=True)], axis=0)
        for legs in (cards, public, list(map(_leaning, cards, public)))
    )
    estimate = Prices(likeliest.interests, runs, shares)
    held = spread(pool, cards, money, replace(estimate, probabilities=leaning))
    rows, others = np.arange(len(runs)), held.amounts
    if money.jackpot is not None and not held.exact:
        # The count of other tickets on a run is taken as Poisson, and the run as two cases: none, or some.
        some = -np.expm1(-others / rules.minimum_bet)
        rows, chances = np.tile(rows, 2), np.concatenate([chances * (1 - some), chances * some])
        others = np.concatenate([0 * others, np.maximum(others / np.maximum(some, 1e-300), rules.minimum_bet)])
    book = _leaf_book(pool.name, rules, money, held, estimate, rows, chances, others)
    book, kept = _pruned(_heeding(book, money, estimate, trust), wealth)
    return Market([book], np.append(max(1 - book.chances.sum(), 0), book.chances), np.zeros(len(kept), int))


def _leaning(card: Card, public: Card) -> Card:
    return public.with_win_chances(blend(card.win_chances, public.win_chances, LEAN))


def _stem_book(
    pool: Pool, rules: PoolRules, money: Money, held: Spread, estimate: Prices, stems: Finishes, depth: int
) -> Book:
    home = (stems.placed if pool.places else stems.order)[:, :depth]
    if pool.places:
        winners, case_of = distinct_rows(estimate.interests * depth, np.sort(home, axis=1))
        # An entry has a part for each of its runners that is placed.
        parts = (winners[:, :, None] == winners[:, None, :]).mean(axis=2) * first_mentions(winners)
        winners = estimate.find(winners.reshape(-1, 1)).reshape(winners.shape)
    else:
        case_of = estimate.find(home if pool.ordered else np.sort(home, axis=1))
        winners = np.arange(len(held.amounts))[:, None]
        parts = np.ones(winners.shape)
    chances = np.bincount(case_of, stems.probabilities)
    others = held.amounts[winners] * (parts > 0)
    book = Book(pool.name, rules, estimate, held.is_open, winners, parts, others, chances, held.total, held.exact)
    ours = replace(estimate, probabilities=book.by_combination(chances[:, None]))
    return replace(book, prices=ours, carryover=money.carryover, case_of=case_of)


def _leaf_book(
    name: str, rules: PoolRules, money: Money, held: Spread, estimate: Prices, rows: np.ndarray, chances: np.ndarray,
    others: np.ndarray,
) -> Book:  # fmt: skip
    """A book with one winner to a case."""
    prices = replace(estimate, probabilities=np.bincount(rows, chances))
    cases = (rows[:, None], np.ones((len(rows), 1)), others[:, None], chances)
    return Book(name, rules, prices, held.is_open, *cases, held.total, held.exact, money.carryover, money.jackpot)


def _heeding(book: Book, money: Money, estimate: Prices, trust: float) -> Book:
    """The book, with the public's share of each chance taken from this pool, where it is shown, and not the win pool.

    A horse that is neglected to place, for its win odds, often does place less. Chances are only ever lowered,
    so that pools which disagree cannot be played against each other.
    """
    if trust == 1 or book.pool == "win" or not money.shown:
        return book
    smooth = replace(book, exact=False, jackpot=None)
    returns = estimate.probabilities * smooth.lone_dividends(np.full(book.size, book.rules.minimum_bet))
    tilts, chances = returns.clip(1e-12) ** (trust - 1), book.prices.probabilities * book.is_open
    # In a minus pool every horse can look profitable, but only by our chance, not the pool's, that the favourite fails.
    best_return = 1 - book.rules.takeout / 2 + book.carryover / max(book.total, 1)
    tilts *= min(chances.sum() / max(chances @ tilts, 1e-300), best_return ** (1 - trust))
    return replace(book, discounts=tilts.clip(max=1)[book.winners])


def _pruned(book: Book, wealth: float) -> tuple[Book, np.ndarray]:
    """A book of leaves less its hopeless combinations, and the cases that it keeps."""
    if book.size <= _FEW_LEAVES:
        return book, np.arange(len(book.chances))
    least = book.rules.minimum_bet
    felt = np.log1p(book.winnings(book.parts * least, least) / wealth) * wealth / least
    worth = book.by_combination(book.chances[:, None] * felt) + book.rules.rebate
    chosen = np.flatnonzero(book.is_open & (worth > _LEAST_RETURN))
    if len(chosen) > MAX_LEAVES:
        promise = book.prices.probabilities[chosen] * (worth[chosen] - 1)
        chosen = np.sort(chosen[np.argpartition(-promise, MAX_LEAVES)[:MAX_LEAVES]])
    renumbered = np.full(book.size, -1)
    renumbered[chosen] = np.arange(len(chosen))
    winners = renumbered[book.winners]
    kept = np.flatnonzero(winners[:, 0] >= 0)
    smaller = replace(book, prices=book.prices.take(chosen), is_open=book.is_open[chosen], winners=winners)
    return smaller.within(kept), kept
