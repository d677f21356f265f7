"""Past races, put together from tables of starters, predictions, dividends and pools."""

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from velox_ml.pricing.cards import Card
from velox_ml.pricing.money import Money
from velox_ml.pricing.pools import PricingError, entry_of
from velox_ml.pricing.settlement import Result
from velox_ml.pricing.snapshots import Snapshot

_ROWS_FOR_A_UNIT = 10


@dataclass(frozen=True, eq=False)
class PastRace:
    date: dt.date
    course: str
    race: str
    card: Card
    """Of its starters."""
    shares: np.ndarray
    """Of the final win pool, on each interest."""
    positions: np.ndarray
    """Of each starter; NaN where it has none."""
    dividends: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By pool and combination. A pool over several races stands with its last."""
    pools: Mapping[str, Money] = field(default_factory=dict)
    """At the close. One that is not `exact` is only the last snapshot."""
    snapshots: Mapping[str, Sequence[Snapshot]] = field(default_factory=dict)

    @property
    def result(self) -> Result:
        favourite = self.card.interests[int(self.shares.argmax())]
        return Result.of(dict(zip(self.card.numbers, self.positions.tolist(), strict=True)), favourite)


def past_races(
    starters: Iterable[Sequence[Any]],
    predictions: Mapping[Any, Mapping[str, float]] | None = None,
    dividends: Iterable[Sequence[Any]] = (),
    pools: Iterable[Sequence[Any]] = (),
) -> list[PastRace]:
    """Races in the order of their running. `key` is any label of a race.

    Starters are rows of key, date, course, race, number, position, odds; dividends of key, pool, combination,
    dividend; pools of key, pool, time, combination, amount. `predictions` gives, by key, each number's chance;
    without it, the card is the public's. A race is left out unless every starter has a number, a price and a chance.
    """
    runners: dict[Any, list[Sequence[Any]]] = defaultdict(list)
    for key, *runner in starters:
        runners[key].append(runner)
    paid: dict[Any, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for key, pool, combination, dividend in dividends:
        paid[key][pool][combination] = dividend
    held: dict[Any, list[Sequence[Any]]] = defaultdict(list)
    for key, *row in pools:
        held[key].append(row)
    _check_unit(runners, paid)
    races = []
    for key, rows in runners.items():
        if predictions is not None and key not in predictions:
            continue
        try:
            race = _race(
                rows, None if predictions is None else predictions[key], *pools_through_time(held.get(key, ()))
            )
        except PricingError as error:
            raise PricingError(f"{rows[0][0]} {rows[0][1]}, race {rows[0][2]}: {error}") from None
        if race:
            races.append(replace(race, dividends=dict(paid.get(key, {}))))
    return sorted(races, key=lambda race: (race.date, race.course, len(race.race), race.race))


def pools_through_time(rows: Iterable[Sequence[Any]]) -> tuple[dict[str, Money], dict[str, list[Snapshot]]]:
    """One race's final pools and its snapshots, from rows of pool, time, combination, amount.

    A row with no time is final, and one with no combination is a total.
    """
    amounts: dict[tuple[str, Any], dict[str, float]] = defaultdict(dict)
    for pool, time, combination, amount in rows:
        amounts[pool, time][combination] = amount
    final, snapshots = {}, defaultdict(list)
    for (pool, time), shown in sorted(amounts.items(), key=lambda item: item[0][1] or dt.datetime.max):
        total = shown.pop("", None)
        final[pool] = Money(shown, total, exact=time is None)
        if time is not None:
            snapshots[pool].append(Snapshot(time, Money(shown, total)))
    return final, dict(snapshots)


def _race(
    rows: Sequence[Sequence[Any]],
    predicted: Mapping[str, float] | None,
    pools: Mapping[str, Money],
    snapshots: Mapping[str, Sequence[Snapshot]],
) -> PastRace | None:
    dates, courses, labels, numbers, positions, odds = zip(*rows, strict=True)
    if not all(numbers) or len(set(numbers)) < max(len(numbers), 2) or 1 not in positions:
        return None
    even = Card.of(dict.fromkeys(numbers, 1 / len(numbers)))
    win = pools.get("win", Money())
    priced = {entry_of(number): 1 / price for number, price in zip(numbers, odds, strict=True) if price}
    # The pool is finer than the odds, but only if it is the final one.
    sources = [win.shown, priced] if win.exact else [priced, win.shown]
    source = next((each for each in sources if all(each.get(interest) for interest in even.interests)), None)
    if source is None or (predicted is not None and not predicted.keys() >= set(numbers)):
        return None
    shares = np.array([source[interest] for interest in even.interests])
    card = even.with_win_chances(shares)
    if predicted is not None:
        if not any(predicted[number] for number in numbers):
            return None
        card = Card.of(predicted).without(predicted.keys() - set(numbers))
    named = [*pools.values(), *(each.money for series in snapshots.values() for each in series)]
    backed = {number for money in named for name in money.shown for number in name.split("-")}
    card = replace(card, scratched=frozenset(backed.difference(card.interests)))
    place_of = dict(zip(numbers, positions, strict=True))
    places = np.array([place_of[number] or math.nan for number in card.numbers], float)
    return PastRace(dates[0], courses[0], labels[0], card, shares / shares.sum(), places, {}, pools, snapshots)


def _check_unit(runners: Mapping[Any, Sequence[Sequence[Any]]], paid: Mapping[Any, Mapping[str, Any]]) -> None:
    """Results may have been imported after their dividends, which then had no odds to be checked against."""
    ratios = [
        dividend / odds
        for key, rows in runners.items()
        for *_, number, _, odds in rows
        if odds and (dividend := paid.get(key, {}).get("win", {}).get(number))
    ]
    if len(ratios) >= _ROWS_FOR_A_UNIT and (ratio := float(np.median(ratios))) > 1.6:
        raise PricingError(
            f"Win dividends are {ratio:.1f} times the winners' odds, so they are not per unit. "
            "Import them again with --per, as in --per 10."
        )
