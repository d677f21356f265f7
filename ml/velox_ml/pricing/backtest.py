"""Bets on past races, each day with only what earlier days had taught."""

import datetime as dt
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from velox_ml.pricing.history import PastRace
from velox_ml.pricing.late_money import LateMoney
from velox_ml.pricing.learning import learn_earned_trust, learn_exponents, learn_late_money
from velox_ml.pricing.money import Money, shown_combinations, spread
from velox_ml.pricing.pools import POOLS, Pool, PricingError
from velox_ml.pricing.prices import price
from velox_ml.pricing.rules import Tote
from velox_ml.pricing.settlement import REFUNDED, Settled, declare, is_settled, settle
from velox_ml.pricing.snapshots import at_the_close
from velox_ml.pricing.staking import Bet, Policy, stake, stake_sequence
from velox_ml.pricing.trust import RECENT_RACES

LEAST_RACES = 300
"""Fewer earlier races than this fit nothing."""
FITTED = frozenset({"trust", "exponents", "late_money"})
_REFIT_SHARE = 0.1
_BOTTOMLESS = 1e13
"""Stands in for a pool whose size is not known: no stake moves it."""


@dataclass(frozen=True)
class Entry:
    """A settled bet, in its race."""

    race: PastRace
    settled: Settled
    sized: bool
    """Whether its pool's size was known, so that it moved its own dividend."""


@dataclass
class Ledger:
    bankroll: float
    """At the start."""
    entries: list[Entry] = field(default_factory=list)
    offered: Counter[str] = field(default_factory=Counter)
    """The races in which each pool could be bet; under "all", any."""
    unsettled: Counter[str] = field(default_factory=Counter)
    """Those left out, bet or not, as a winning combination had no dividend."""
    unlearnt: int = 0
    """Races not bet, as too few came before them to fit the trust."""
    trusts: list[float] = field(default_factory=list)
    """Each that was used."""


@dataclass(frozen=True)
class _Offer:
    """Pools that can be settled, over one race or over the legs that end with it."""

    legs: Sequence[PastRace]
    dividends: Mapping[str, Mapping[str, float]]


def backtest(
    races: Sequence[PastRace],
    tote: Tote,
    policy: Policy,
    *,
    start: dt.date = dt.date.min,
    pools: Collection[str] = POOLS,
    fit: Collection[str] = FITTED,
    minutes: float | None = None,
    on_race: Callable[[], object] = lambda: None,
) -> Ledger:
    """Bet from `start` on, with a bankroll that grows and shrinks.

    What `fit` names is fitted again whenever a tenth of the races that earn trust are new; the rest is the
    policy's or the tote's. Bets see the final odds or, with `minutes`, the snapshots up to that long before
    the last.
    """
    ledger, bankroll, fitted_on, seen = Ledger(policy.bankroll), policy.bankroll, 0, 0
    for date, same_day in itertools.groupby(races, key=lambda race: race.date):
        day, earlier = list(same_day), races[:seen]
        seen += len(day)
        if date < start:
            continue
        if len(earlier) >= max(LEAST_RACES, fitted_on + _REFIT_SHARE * min(fitted_on, RECENT_RACES)):
            fitted_on = len(earlier)
            policy = replace(policy, trust=learn_earned_trust(earlier)) if "trust" in fit else policy
            tote = _refitted(tote, earlier, policy.trust, minutes, fit)
        if "trust" in fit and not fitted_on:
            ledger.unlearnt += len(day)
            continue
        ledger.trusts.append(policy.trust)
        # A ticket is bought before its first leg, from what that race's other tickets leave of bankroll and cap.
        purses: dict[PastRace, Policy | None] = {}
        for race in day:
            on_race()
            purses[race] = replace(policy, bankroll=bankroll) if bankroll > 0 else None
            for offer in _offers(race, day, tote, pools, ledger):
                if (purse := purses[offer.legs[0]]) is None:
                    continue
                bets = _bets(offer, tote, purse, minutes)
                purses[offer.legs[0]] = _after(purse, sum(bet.stake for bet in bets))
                for each in settle(bets, [leg.result for leg in offer.legs], offer.dividends, tote, race.pools):
                    ledger.entries.append(Entry(race, each, each.bet.pool in race.pools))
                    bankroll += each.profit
    return ledger


def follow_the_public(
    races: Sequence[PastRace],
    tote: Tote,
    *,
    pools: Collection[str] = POOLS,
    on_race: Callable[[], object] = lambda: None,
) -> Ledger:
    """One unit in each pool of each race, spread as the public's money is. It should lose the takeout."""
    ledger = Ledger(0.0)
    for _, same_day in itertools.groupby(races, key=lambda race: race.date):
        day = list(same_day)
        for race in day:
            on_race()
            for offer in _offers(race, day, tote, pools, ledger):
                for name, paid in offer.dividends.items():
                    if REFUNDED not in paid:
                        bet = Bet(name, "the field", 1.0, expected_profit=-tote.rules(name).takeout)
                        returned = _public_return(POOLS[name], offer.legs, paid, tote)
                        ledger.entries.append(Entry(race, Settled(bet, "won", returned, 0.0), sized=False))
    ledger.bankroll = float(len(ledger.entries))
    return ledger


def _after(purse: Policy, spent: float) -> Policy | None:
    if spent >= min(purse.bankroll, purse.cap):
        return None
    return replace(purse, bankroll=purse.bankroll - spent, cap=purse.cap - spent)


def _public_return(pool: Pool, legs: Sequence[PastRace], paid: Mapping[str, float], tote: Tote) -> float:
    cards = [leg.card.with_win_chances(leg.shares) for leg in legs]
    winners, dividends = shown_combinations(pool, cards, Money(paid))
    if pool.legs > 1:
        return float(np.prod([card.win_chances[at] for card, at in zip(cards, winners.T, strict=True)], 0) @ dividends)
    estimate = price(cards[0], pool.name, tote)
    money = legs[-1].pools.get(pool.name)
    held = spread(pool, cards, money if money and money.size else Money(total=1.0), estimate)
    return float(held.amounts[estimate.find(winners)] @ dividends / held.total)


def _refitted(
    tote: Tote, earlier: Sequence[PastRace], trust: float, minutes: float | None, fit: Collection[str]
) -> Tote:
    if "exponents" in fit and any((race.positions == 3).any() for race in earlier):
        tote = replace(tote, exponents=learn_exponents(earlier, trust).exponents)
    late = learn_late_money(earlier, minutes) if minutes and "late_money" in fit else None
    return replace(tote, late_money=late[0]) if late else tote


def _offers(
    race: PastRace, day: Sequence[PastRace], tote: Tote, wanted: Collection[str], ledger: Ledger
) -> list[_Offer]:
    """The pools with all their dividends. Which are left out does not depend on what we would bet."""
    single, offers = {}, []
    for name in tote.pools:
        pool, money = POOLS[name], race.pools.get(name)
        legs = _legs(race, day, pool.legs)
        has_split = money is not None and money.exact and bool(money.shown) and pool.picks == 1
        if name not in wanted or not (name in race.dividends or has_split) or not _runs(pool, legs, tote):
            continue
        results = [leg.result for leg in legs]
        paid = race.dividends.get(name) or declare(name, results, race.pools[name], tote)
        fits = all(
            number in result.starters
            for combination in paid.keys() - {REFUNDED}
            for number, result in zip(combination.split("-"), itertools.cycle(results))
        )
        if not (fits and is_settled(name, results, paid, tote)):
            ledger.unsettled[name] += 1
        elif pool.legs > 1:
            offers.append(_Offer(legs, {name: paid}))
        else:
            single[name] = paid
    offers += [_Offer([race], single)] * bool(single)
    ledger.offered.update([name for offer in offers for name in offer.dividends] + ["all"] * bool(offers))
    return offers


def _legs(last: PastRace, day: Sequence[PastRace], count: int) -> list[PastRace]:
    if count == 1 or not last.race.isdecimal():
        return [last]
    labels = {str(int(last.race) - back) for back in range(count)}
    return [race for race in day if race.course == last.course and race.race in labels]


def _runs(pool: Pool, legs: Sequence[PastRace], tote: Tote) -> bool:
    """Whether the races are all here, and the field large enough for the pool."""
    runners = len(legs[-1].card.interests)
    depth = tote.places(pool, runners) if pool.places else pool.picks // pool.legs
    return len(legs) == pool.legs and 0 < depth <= runners - bool(pool.places)


def _bets(offer: _Offer, tote: Tote, policy: Policy, minutes: float | None) -> Sequence[Bet]:
    race, names = offer.legs[-1], list(offer.dividends)
    first, deadline = offer.legs[0], None
    if minutes is not None:
        if "win" not in first.snapshots:
            return ()
        deadline = first.snapshots["win"][-1].taken - dt.timedelta(minutes=minutes)
    try:
        # Late money is learned for a race about to close, which the later legs are not.
        seen = [
            _seen(leg, names if leg is race else [], deadline, tote.late_money if leg is first else None)
            for leg in offer.legs
        ]
        if not all("win" in each for each in seen):
            return ()
        if len(seen) == 1:
            return stake(race.card, seen[0], tote, policy, only=names).bets
        cards, wins = [leg.card for leg in offer.legs], [each["win"] for each in seen]
        return stake_sequence(cards, wins, names[0], seen[-1][names[0]], tote, policy).bets
    except PricingError as error:
        raise PricingError(f"{race.date} {race.course}, race {race.race}: {error}") from None


def _seen(
    race: PastRace, names: Sequence[str], deadline: dt.datetime | None, late_money: LateMoney | None
) -> dict[str, Money]:
    """The pools as the bettor sees them at the deadline or, with none, at the close."""
    sizes = {name: race.pools[name].size if name in race.pools else _BOTTOMLESS for name in [*names, "win"]}
    estimated = {name: Money(total=size) for name, size in sizes.items()}
    if deadline is None:
        shown = {name: money for name, money in race.pools.items() if name in sizes and money.exact and money.shown}
        odds = Money(dict(zip(race.card.interests, (race.shares * sizes["win"]).tolist(), strict=True)), exact=False)
        return estimated | {"win": odds} | shown
    early = {name: [each for each in race.snapshots.get(name, ()) if each.taken <= deadline] for name in sizes}
    if not early["win"] or not all(early["win"][-1].money.shown.get(each) for each in race.card.interests):
        return {}
    return estimated | at_the_close(race.card, {name: each for name, each in early.items() if each}, late_money)
