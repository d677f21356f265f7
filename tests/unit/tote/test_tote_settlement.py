import datetime as dt
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.tote_late_money import share_errors
from velox_ml.pricing.backtest import Entry, Ledger, backtest, follow_the_public
from velox_ml.pricing.learning import learn_late_money
from velox_ml.pricing.money import Money
from velox_ml.pricing.pools import POOLS, PricingError
from velox_ml.pricing.returns import summarise
from velox_ml.pricing.rules import load_tote
from velox_ml.pricing.settlement import REFUNDED, Result, Settled, declare, settle, winning_parts
from velox_ml.pricing.simulation import simulate_tote
from velox_ml.pricing.staking import Bet, Policy

AMERICA, HONG_KONG = load_tote("north_america"), load_tote("hong_kong")
TWENTY = AMERICA.with_terms(takeout=0.2)
HELD = Money({"1": 3000, "2": 2000, "3": 1000, "4": 500, "5": 3500})


def result(order, favourite=None):
    """From "1 2=3 4"."""
    positions = {}
    for group in order.split():
        positions |= dict.fromkeys(group.split("="), len(positions) + 1)
    return Result.of(positions, favourite)


@pytest.mark.parametrize(
    ("pool", "order", "parts"),
    [
        ("win", "1=2 3", {"1": 1 / 2, "2": 1 / 2}),
        ("place", "1 2=3 4", {"1": 1 / 2, "2": 1 / 4, "3": 1 / 4}),
        ("place", "1=2=3 4", {"1": 1 / 3, "2": 1 / 3, "3": 1 / 3}),
        ("place", "1 1A 2", {"1": 1}),
        ("show", "1 2 3=4", {"1": 1 / 3, "2": 1 / 3, "3": 1 / 6, "4": 1 / 6}),
        ("show", "1 2=3=4", {"1": 1 / 3, "2": 2 / 9, "3": 2 / 9, "4": 2 / 9}),
        ("show", "1 2 1A 3", {"1": 2 / 3, "2": 1 / 3}),
        ("exacta", "1 1A 2", {"1-2": 1}),
        ("exacta", "2=1 3", {"1-2": 1 / 2, "2-1": 1 / 2}),
        ("quinella", "10=2 3", {"2-10": 1}),
        ("trifecta", "1 2 3=4", {"1-2-3": 1 / 2, "1-2-4": 1 / 2}),
        ("superfecta", "1 2 3", {}),
    ],
)
def test_dead_heats_and_coupled_entries_share_a_pool_as_the_rule_books_say(pool, order, parts):
    assert winning_parts(POOLS[pool], [result(order)], AMERICA) == pytest.approx(parts)


def test_the_worked_example_of_west_virginias_rules():
    # Table 178-5C: 194,230 bet, 1,317 refunded, 18% taken out and 23,872 on the winner make 6.6265357.
    money = Money({"1": 23_872, "2": 194_230 - 1317 - 23_872, "3": 1317})
    tote = AMERICA.with_terms(takeout=0.18)
    assert declare("win", [result("1 2")], money, tote.with_terms(breakage=0)) == pytest.approx({"1": 6.6265357})
    assert declare("win", [result("1 2")], money, tote) == {"1": 6.6}


@pytest.mark.parametrize(
    ("split", "dividends"),
    [
        ("profit", {"1": 1.2, "2": 1.3, "3": 1.6}),  # 2,000 of profit in thirds
        ("net", {"1": 1.1, "2": 1.3, "3": 1.8}),  # 0.8 back, and 3,200 in thirds
        ("pool", {"1": 1.05, "2": 1.3, "3": 2.6}),  # 8,000 in thirds, and the minimum
    ],
)
def test_a_show_pool_under_each_split(split, dividends):
    tote = replace(TWENTY, pools={"show": replace(TWENTY.pools["show"], split=split)})
    assert declare("show", [result("1 2 3 4 5")], HELD, tote) == dividends


def test_a_minus_pool_pays_the_minimum_and_an_unbacked_horse_leaves_its_part():
    assert set(declare("place", [result("1 2 3")], Money({"1": 9000, "2": 500, "3": 500}), AMERICA).values()) == {1.05}
    assert declare("place", [result("1 2 3")], Money({"1": 2000, "2": 0, "3": 8000}), TWENTY) == {"1": 4.0}


def test_hong_kong_halves_the_pool_in_a_dead_heat_and_rounds_to_the_nearest():
    money = Money({"1": 825 / 7.07, "2": 825 / 2.0, "3": 1000 - 825 / 7.07 - 825 / 2.0})
    assert declare("win", [result("1=2 3")], money, HONG_KONG) == {"1": 3.55, "2": 1.05}


def test_bets_win_lose_or_are_refunded_with_their_rebates():
    bets = [Bet("win", "1", 10_000), Bet("win", "2", 10_000), Bet("win", "3", 9990), Bet("win", "9", 10_000)]
    bets += [Bet("quinella", "2-1", 10), Bet("exacta", "1-9", 10), Bet("trio", "1-2-3", 10)]
    paid = {"win": {"1": 3.5}, "quinella": {"1-2": 8.0}, "exacta": {"1-2": 20.0}, "trio": {REFUNDED: 1.0}}
    settled = settle(bets, [result("1 2 3 4")], paid, HONG_KONG)
    assert [each.profit for each in settled] == [25_000, -9000, -9990, 0, 70, 0, 0]
    void = Result.of({"1": None, "2": None})
    assert {each.outcome for each in settle(bets, [void], {}, HONG_KONG)} == {"refunded"}


def test_a_winning_bet_with_no_dividend_is_never_counted_as_lost():
    with pytest.raises(PricingError, match="has no dividend"):
        settle([Bet("win", "2", 10)], [result("1=2 3")], {"win": {"1": 2.0}}, AMERICA)


def test_the_favourite_stands_in_for_a_scratching_in_a_pick_three():
    legs = [result("1 2"), result("2 1", favourite="2"), result("3 1")]
    (settled,) = settle([Bet("pick3", "1-7-3", 2)], legs, {"pick3": {"1-2-3": 50.0}}, AMERICA)
    assert settled.profit == 98


@pytest.mark.parametrize(("pool", "order"), [("win", "3 2 1 4 5"), ("win", "3=2 1 4 5"), ("show", "3 2 4=1 5")])
@pytest.mark.parametrize("known", [HELD, Money(total=10_000)])
def test_our_bets_lower_the_dividend_as_if_they_had_been_in_the_pool(pool, order, known):
    tote, results = TWENTY.with_terms(breakage=0), [result(order)]
    bets = [Bet(pool, "3", 400), Bet(pool, "5", 100)]
    won = settle(bets, results, {pool: declare(pool, results, HELD, tote)}, tote, {pool: known})[0]
    with_ours = Money({**HELD.shown, "3": 1400, "5": 3600})
    assert won.dividend == pytest.approx(declare(pool, results, with_ours, tote)["3"])


@pytest.fixture(scope="module")
def simulated():
    return simulate_tote(600, seed=0, card_noise=0.05)


def test_late_money_is_forecast_better_than_by_the_last_snapshot(simulated):
    model, races = learn_late_money(simulated[:300], minutes=2)
    snapshot, forecast = share_errors(simulated[300:], model).mean(axis=0)
    assert races == 300
    assert forecast < 0.75 * snapshot
    assert model.growth == pytest.approx(0.35 / 0.65, rel=0.1)


def test_a_backtest_sees_neither_later_results_nor_later_snapshots(simulated):
    def stakes(races):
        ledger = backtest(races, AMERICA.with_terms(rebate=0.1), Policy(1e6, 0), start=races[-1].date, minutes=2)
        # Stakes follow the bankroll, which does depend on the day's earlier results.
        return [(each.settled.bet.combination, each.settled.bet.probability) for each in ledger.entries]

    def rewritten(race):
        final = Money(dict(zip(race.card.interests, 2e5 * race.shares[::-1], strict=True)))
        series = [*race.snapshots["win"][:-1], replace(race.snapshots["win"][-1], money=final)]
        changed = {"pools": {"win": final}, "snapshots": {"win": series}, "shares": race.shares[::-1]}
        return replace(race, positions=race.positions[::-1], **changed)

    races = simulated
    bets = stakes(races)
    assert bets
    assert backtest(races[:310], AMERICA, Policy(1e6, 0)).unlearnt == 300
    assert stakes([*races[:-10], *map(rewritten, races[-10:])]) == bets


def pick_threes(legs, **options):
    """The pick 3 tickets of a backtest that bets the win pools too."""
    winners = "-".join(leg.result.home[0][0] for leg in legs)
    races = [*legs[:2], replace(legs[2], dividends={"pick3": {winners: 250.0}})]
    ledger = backtest(races, AMERICA, Policy(1e4, 1), fit=(), **options)
    return [each.settled for each in ledger.entries if each.settled.bet.pool == "pick3"]


def test_a_pick_three_is_bought_before_any_of_its_legs_is_run(simulated):
    legs = simulated[:3]
    bets = [each.bet for each in pick_threes(legs)]
    winners = [leg.card.numbers.index(number) for leg, number in zip(legs, bets[0].combination.split("-"), strict=True)]
    rerun = [
        replace(leg, positions=np.roll(np.arange(1.0, len(leg.positions) + 1), winner))
        for leg, winner in zip(legs, winners, strict=True)
    ]
    settled = pick_threes(rerun)
    assert [each.bet for each in settled] == bets
    assert [each.profit for each in settled] == [249 * bets[0].stake, *(-bet.stake for bet in bets[1:])]


def test_a_pick_three_sees_no_snapshot_from_after_its_first_leg(simulated):
    def opened_early(leg):
        first = replace(leg.snapshots["win"][0], taken=simulated[0].snapshots["win"][0].taken)
        return replace(leg, snapshots={"win": [first, *leg.snapshots["win"][1:]]})

    assert not pick_threes(simulated[:3], minutes=2)
    assert pick_threes([opened_early(leg) for leg in simulated[:3]], minutes=2)


def test_following_the_public_loses_exactly_the_takeout_without_breakage(simulated):
    row = summarise(follow_the_public(simulated[:200], AMERICA.with_terms(breakage=0)))[0]
    assert row.roi == pytest.approx(-0.175, abs=0.002)


def test_returns_and_drawdown_are_those_worked_by_hand(simulated):
    entries = [
        Entry(
            replace(simulated[0], date=dt.date(2020, 1, day + 1)), Settled(Bet("win", "1", 50), outcome, paid, 0), True
        )
        for day, (outcome, paid) in enumerate([("won", 3), ("lost", 0), ("refunded", 1), ("lost", 0), ("won", 1.5)])
    ]
    ledger = Ledger(100, entries)
    ledger.offered.update(["win", "all"])
    row = summarise(ledger)[0]
    assert (row.bets, row.staked, row.profit, row.roi, row.drawdown) == (4, 200, 25, 0.125, 0.5)
    assert np.isnan(row.roi_low)
