import itertools
import math
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
import tote_reference as reference
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize, minimize_scalar
from scipy.stats import poisson

from velox_ml.pricing.cards import Card
from velox_ml.pricing.money import Money
from velox_ml.pricing.pools import PricingError
from velox_ml.pricing.rules import load_tote
from velox_ml.pricing.staking import Policy, stake, stake_sequence

AMERICA, HONG_KONG = load_tote("north_america"), load_tote("hong_kong")
SMOOTH = AMERICA.with_terms(takeout=0.17, breakage=0, minimum_bet=0)
RULES = ["joint", "simple"]


def race(numbers, pools, seed, size=20_000):
    """A card, and pools whose splits each stray from it in their own way."""
    random = np.random.default_rng(seed)
    chances = dict(zip(numbers.split(), random.dirichlet(np.full(len(numbers.split()), 4.0)).tolist(), strict=True))
    public = {}
    for pool in pools:
        held = {name: p * random.lognormal(0, 0.4) for name, p in reference.enumerated(chances, pool).items()}
        public[pool] = {name: size * amount / sum(held.values()) for name, amount in held.items()}
    return chances, public


def ticket_of(chances, public, tote, policy):
    return stake(Card.of(chances), {pool: Money(shown) for pool, shown in public.items()}, tote, policy)


def by_pool(ticket):
    ours = defaultdict(dict)
    for bet in ticket.bets:
        ours[bet.pool][bet.combination] = bet.stake
    return ours


@pytest.mark.parametrize("rule", RULES)
def test_a_rich_bettor_stops_where_expected_profit_peaks(rule):
    ticket = ticket_of({"1": 0.06, "2": 0.94}, {"win": {"1": 4150, "2": 95_850}}, SMOOTH, Policy(1e10, 1, rule=rule))
    (bet,) = ticket.bets
    assert (bet.combination, round(bet.stake, 1), round(bet.expected_profit, 1)) == ("1", 415.9, 39.6)


@pytest.mark.parametrize("rule", RULES)
def test_a_small_bettor_stakes_a_quarter_of_kelly(rule):
    ticket = ticket_of({"1": 0.3, "2": 0.7}, {"win": {"1": 2e8, "2": 8e8}}, SMOOTH, Policy(1000, 1, rule=rule))
    assert ticket.staked == pytest.approx(250 * (0.3 * 4.15 - 1) / 3.15, abs=0.011)


def test_simple_finds_the_peak_of_a_show_bet_with_a_rebate():
    chances, public = race("1 2 3 4 5 6 7", ["win", "show"], seed=3)
    ours = by_pool(ticket_of(chances, public, SMOOTH.with_terms(rebate=0.08), Policy(1e10, 1, rule="simple")))
    ends = reference.outcomes(chances, public)
    name = max(ours["show"], key=ours["show"].get)

    def loss(amount):
        return -sum(p * made for p, made in reference.profits(ends, public, {"show": {name: amount}}, 0.17, 0, 0.08))

    assert ours["show"][name] == pytest.approx(minimize_scalar(loss, bounds=(0, 5000)).x, abs=0.05)


@pytest.mark.parametrize(
    ("numbers", "pools", "bankroll", "cap", "rebate"),
    [
        ("1 2 3 4 5", ["win"], 2000, math.inf, 0),
        ("1 2 3 4 5", ["win", "place", "show"], 5000, math.inf, 0.05),
        ("1 2 3 4", ["win", "place", "quinella", "exacta"], 3000, math.inf, 0),
        ("1 1A 2 3 4", ["win", "show", "exacta"], 1e6, math.inf, 0.03),
        ("1 2 3 4", ["win", "trio", "exacta"], 1e5, 300, 0),
        ("1 2 3 4", ["win", "superfecta"], 3000, math.inf, 0),
    ],
)
def test_joint_matches_a_general_optimiser(numbers, pools, bankroll, cap, rebate):
    chances, public = race(numbers, pools, seed=5)
    ends, names = reference.outcomes(chances, public), [(pool, name) for pool in public for name in public[pool]]

    def loss(hundreds):
        ours = defaultdict(dict)
        for (pool, name), amount in zip(names, hundreds, strict=True):
            ours[pool][name] = 100 * amount
        return -bankroll / 100 * reference.growth(bankroll, ends, public, ours, 0.17, 0, rebate)

    within = {"type": "ineq", "fun": lambda hundreds: min(cap, 0.99 * bankroll) / 100 - hundreds.sum()}
    best = minimize(
        loss, np.zeros(len(names)), method="SLSQP", bounds=[(0, None)] * len(names), constraints=within, tol=1e-10
    )
    ticket = ticket_of(chances, public, SMOOTH.with_terms(rebate=rebate), Policy(bankroll, 1, kelly=1, cap=cap))
    assert best.fun < 0
    assert ticket.growth == pytest.approx(-100 * best.fun / bankroll, rel=1e-4)
    assert ticket.staked <= cap + 1e-6


@settings(max_examples=30)
@given(
    seed=st.integers(0, 10_000),
    numbers=st.sampled_from(["1 2 3 4 5", "1 1A 2 3 4"]),
    others=st.sets(st.sampled_from(["place", "show", "quinella", "exacta", "trio", "trifecta", "superfecta"])),
    bankroll=st.sampled_from([100, 5000, 1e6]),
    cap=st.sampled_from([math.inf, 60]),
    rebate=st.sampled_from([0, 0.07]),
)
def test_tickets_are_valued_as_the_rule_book_pays_and_joint_never_trails(seed, numbers, others, bankroll, cap, rebate):
    chances, public = race(numbers, ["win", *sorted(others)], seed)
    tote, ends, growths = AMERICA.with_terms(takeout=0.18, rebate=rebate), reference.outcomes(chances, public), {}
    for rule in RULES:
        ticket = ticket_of(chances, public, tote, Policy(bankroll, 1, cap=cap, rule=rule))
        terms = (ends, public, by_pool(ticket), 0.18, 0.1, rebate)
        assert ticket.expected_profit == pytest.approx(sum(p * made for p, made in reference.profits(*terms)), abs=1e-6)
        assert ticket.staked <= min(cap, bankroll / 4) + 1e-6
        for bet in ticket.bets:
            steps = bet.stake / tote.pools[bet.pool].bet_step
            assert bet.stake >= tote.pools[bet.pool].minimum_bet
            assert steps == pytest.approx(round(steps))
        growths[rule] = reference.growth(bankroll / 4, *terms)
    assert growths["joint"] >= max(growths["simple"], 0) - 1e-12


@pytest.mark.parametrize("seed", range(6))
def test_joint_comes_close_to_trying_every_whole_stake_under_breakage(seed):
    chances, public = race("1 2 3", ["win"], seed, size=600)
    public["win"]["1"] /= 2
    ends = reference.outcomes(chances, public)
    tickets = ({"win": dict(zip("123", each, strict=True))} for each in itertools.product([0, *range(2, 17)], repeat=3))
    best = max(reference.growth(40, ends, public, ours, 0.175, 0.1) for ours in tickets)
    assert ticket_of(chances, public, AMERICA, Policy(40, 1, kelly=1)).growth >= 0.98 * best


@pytest.mark.parametrize("rule", RULES)
def test_a_card_with_no_trust_finds_no_bet_in_pools_estimated_from_the_win_pool(rule):
    chances, public = race("1 2 3 4 5 6", ["win"], seed=1)
    pools = {"win": Money(public["win"])} | {pool: Money(total=50_000) for pool in ("exacta", "trio", "superfecta")}
    assert not stake(Card.of(chances), pools, AMERICA, Policy(1e5, 0, rule=rule)).bets
    assert stake(Card.of(chances), pools, AMERICA, Policy(1e5, 1, rule=rule)).bets


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(3))
def test_a_card_with_no_trust_does_not_play_one_shown_pool_against_another(rule, seed):
    chances, public = race("1 2 3 4 5 6", ["win", "place", "show", "exacta", "superfecta"], seed)
    assert not ticket_of(chances, public, AMERICA, Policy(1e5, 0, rule=rule)).bets


def test_a_shown_pool_is_blended_with_the_card_as_the_win_pool_is():
    chances, public = race("1 2 3 4", ["win", "exacta"], seed=4, size=1e7)
    shares = {name: amount / 1e7 for name, amount in public["win"].items()}
    blended = {name: math.sqrt(chances[name] * shares[name]) for name in chances}
    blended = {name: chance / sum(blended.values()) for name, chance in blended.items()}
    ours, theirs = (reference.enumerated(each, "exacta") for each in (blended, shares))
    heeded = {name: ours[name] * math.sqrt(public["exacta"][name] / theirs[name]) for name in ours}
    bets = [bet for bet in ticket_of(chances, public, SMOOTH, Policy(1e4, 0.5)).bets if bet.pool == "exacta"]
    assert bets
    for bet in bets:
        expected = min(ours[bet.combination], heeded[bet.combination] / sum(heeded.values()))
        assert bet.probability == pytest.approx(expected, rel=1e-4)


def test_a_ticket_is_found_when_no_superfecta_is_worth_its_minimum_bet():
    card = Card.of({str(number): 0.37 if number == 1 else 0.07 for number in range(1, 11)})
    pools = {"win": Money(dict.fromkeys(card.numbers, 1e6)), "superfecta": Money(total=1e6)}
    for rule in RULES:
        assert set(by_pool(stake(card, pools, HONG_KONG, Policy(300, 1, rule=rule)))) == {"win"}


def test_an_estimated_split_is_harville_on_the_win_pool_leaning_a_fifth_toward_the_card():
    chances, public = race("1 2 3 4 5", ["win"], seed=2)
    leaning = {name: amount**0.8 * chances[name] ** 0.2 for name, amount in public["win"].items()}
    shares = {name: each / sum(leaning.values()) for name, each in leaning.items()}
    public["trifecta"] = {name: 30_000 * share for name, share in reference.enumerated(shares, "trifecta").items()}
    pools = {"win": Money(public["win"]), "trifecta": Money(total=30_000)}
    estimated = stake(Card.of(chances), pools, SMOOTH, Policy(1e4, 1))
    assert estimated.growth == pytest.approx(ticket_of(chances, public, SMOOTH, Policy(1e4, 1)).growth)
    assert by_pool(estimated)["trifecta"]


def test_a_combination_that_is_not_shown_is_not_taken_for_unbacked():
    chances, public = race("1 2 3 4", ["win", "exacta"], seed=2)
    del public["exacta"]["1-2"]
    assert "1-2" not in by_pool(ticket_of(chances, public, AMERICA, Policy(1e4, 1)))["exacta"]
    public["exacta"]["1-2"] = 0
    assert by_pool(ticket_of(chances, public, AMERICA, Policy(1e4, 1)))["exacta"]["1-2"] == 1


def test_a_runner_with_no_win_money_is_not_taken_for_neglected_in_the_other_pools():
    card = Card.of({"1": 0.5, "2": 0.3, "3": 0.15, "4": 0.05})
    pools = {"win": Money({"1": 5000, "2": 3000, "3": 1500, "4": 0}), "exacta": Money(total=40_000)}
    assert not stake(card, pools, AMERICA, Policy(1e4, 1), only=["exacta"]).bets


def test_money_on_a_scratched_runner_leaves_the_pool_and_on_an_unknown_one_is_refused():
    card, shown = Card.of({"1": 0.4, "2": 0.4, "3": 0.2}).without(["3"]), {"1": 2000, "2": 8000}
    with_refund = stake(card, {"win": Money(shown | {"3": 9000})}, AMERICA, Policy(1e4, 1))
    assert with_refund == stake(card, {"win": Money(shown)}, AMERICA, Policy(1e4, 1))
    with pytest.raises(PricingError, match="not on the card"):
        stake(card, {"win": Money(shown | {"4": 9000})}, AMERICA, Policy(1e4, 1))


@pytest.mark.parametrize("rule", RULES)
def test_hong_kongs_rebate_counts_only_on_large_losing_bets(rule):
    # At 4.0 and a chance of 0.24, the bet loses 4% by itself and gets back 7.6%.
    chances, public = {"1": 0.24, "2": 0.76}, {"win": {"1": 20_625_000, "2": 79_375_000}}
    assert not ticket_of(chances, public, HONG_KONG, Policy(1e5, 1, rule=rule)).bets
    bet = ticket_of(chances, public, HONG_KONG, Policy(5e6, 1, rule=rule)).bets[0]
    assert bet.stake >= 10_000
    assert bet.expected_profit == pytest.approx(bet.stake * (0.24 * 4 + 0.76 * 0.1 - 1))


LEGS = [Card.of({"1": 0.5, "2": 0.3, "3": 0.2})] * 3
WINS = [Money({"1": 500, "2": 300, "3": 200})] * 3


def test_a_carry_over_gives_an_edge_to_a_bettor_with_no_opinion():
    policy = Policy(1e6, 0)
    assert not stake_sequence(LEGS, WINS, "pick3", Money(total=10_000), SMOOTH, policy).bets
    ticket = stake_sequence(LEGS, WINS, "pick3", Money(total=10_000, carryover=5000), SMOOTH, policy)
    # Bets in proportion to the public's win the share X / (T + X) of the carry-over, and pay the takeout.
    assert ticket.staked == pytest.approx(math.sqrt(5000 * 10_000 / 0.17) - 10_000, rel=0.01)


def test_a_jackpot_is_worth_its_chance_of_being_the_only_ticket():
    tote = replace(
        SMOOTH, pools={"pick3": replace(SMOOTH.pools["pick3"], minimum_bet=1, bet_step=1, jackpot_share=0.3)}
    )
    ticket = stake_sequence(LEGS, WINS, "pick3", Money(total=200, jackpot=3000), tote, Policy(1e6, 0))
    assert {bet.stake for bet in ticket.bets} == {1}
    assert "1-1-1" not in by_pool(ticket)["pick3"]
    bet, net = next(bet for bet in ticket.bets if bet.combination == "3-3-3"), 0.83 * (200 + ticket.staked)
    others = poisson(200 * 0.008).pmf(np.arange(40))
    paid = others[0] * (net + 3000) + sum(others[count] * 0.7 * net / (count + 1) for count in range(1, 40))
    assert bet.expected_profit == pytest.approx(0.008 * paid - 1, rel=0.02)
