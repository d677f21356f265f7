import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import tote_reference as reference
from hypothesis import given
from hypothesis import strategies as st

from velox_ml.pricing.cards import Card
from velox_ml.pricing.exponents import fit_exponents, gains_over_harville
from velox_ml.pricing.harville import Exponents
from velox_ml.pricing.pools import PricingError
from velox_ml.pricing.prices import price, price_sequence
from velox_ml.pricing.rules import load_tote
from velox_ml.pricing.trust import RECENT_RACES, blend, earned_trust, fit_trust

TOTE = load_tote()
SINGLE = [*reference.PICKS, *reference.PLACES]


def chances_of(numbers, seed=0):
    return dict(zip(numbers, np.random.default_rng(seed).dirichlet(np.ones(len(numbers))).tolist(), strict=True))


def field(runners, seed=0):
    return Card.of(chances_of([str(number + 1) for number in range(runners)], seed))


@pytest.mark.parametrize("pool", SINGLE)
@pytest.mark.parametrize("numbers", ["1 2 3 4", "10 2 3 7 5 12", "1 1A 2 3 4 5", "1 1A 1X 2 2A 3 4"])
@pytest.mark.parametrize("exponents", [(1, 1), (0.81, 0.65)])
def test_every_pool_agrees_with_enumerating_whole_finishing_orders(pool, numbers, exponents):
    chances = chances_of(numbers.split())
    priced = price(Card.of(chances), pool, replace(TOTE, exponents=Exponents(*exponents)))
    assert priced.as_dict() == pytest.approx(reference.enumerated(chances, pool, *exponents), abs=1e-12)


@given(
    weights=st.lists(st.sampled_from([0, 1e-12, 0.01]) | st.floats(0.01, 1), min_size=5, max_size=9),
    exponents=st.tuples(st.floats(0, 1.5), st.floats(0, 1.5)),
)
def test_the_pools_are_sums_of_one_another(weights, exponents):
    weights = np.array([1.0, *weights])
    card = Card.of({str(number + 1): weight for number, weight in enumerate(weights / weights.sum())})
    tote = replace(TOTE, exponents=Exponents(*exponents))
    prices = {pool: price(card, pool, tote).as_dict() for pool in SINGLE}
    summed = {pool: dict.fromkeys(prices[pool], 0.0) for pool in SINGLE}
    for name, probability in prices["superfecta"].items():
        for pool in SINGLE:
            for won in reference.winners(pool, name.split("-")):
                summed[pool][won] += probability
    for pool in SINGLE:
        assert prices[pool] == pytest.approx(summed[pool], abs=1e-12)
        assert sum(prices[pool].values()) == pytest.approx(reference.PLACES.get(pool, 1))


def test_forty_runners_are_priced_and_forty_one_refused():
    priced = price(field(40), "superfecta", TOTE)
    assert len(priced.probabilities) == math.perm(40, 4)
    assert priced.probabilities.sum() == pytest.approx(1)
    with pytest.raises(PricingError, match="2 to 40"):
        field(41)


def test_hong_kong_pays_three_places_from_seven_runners():
    tote = load_tote("hong_kong")
    assert [round(price(field(runners), "place", tote).probabilities.sum()) for runners in (4, 6, 7)] == [2, 2, 3]
    with pytest.raises(PricingError, match="too small"):
        price(field(3), "place", tote)


def test_runs_of_winners_multiply_and_the_likeliest_are_found_without_the_rest():
    legs = [chances_of(["1", "2", "3", "4"], seed) for seed in range(4)]
    expected = {"-".join(run): math.prod(map(dict.get, legs, run)) for run in itertools.product(*legs)}
    cards = [Card.of(leg) for leg in legs]
    assert price_sequence(cards).as_dict() == pytest.approx(expected)
    assert set(price_sequence(cards, top=9).names()) == set(sorted(expected, key=expected.get)[-9:])


@pytest.mark.parametrize("chances", [[0.5, 0.4], [0.7, 0.5], [1.2, -0.2], [math.nan, 1]])
def test_probabilities_that_do_not_add_up_are_refused(chances):
    with pytest.raises(PricingError):
        Card.of(dict(zip("12", chances, strict=True)))


def test_the_exponents_that_made_the_finishes_are_found_again():
    random = np.random.default_rng(0)
    chances = random.dirichlet(np.ones(9), 4000)
    positions = np.full(chances.shape, np.nan)
    for place, power in enumerate([1, 0.7, 0.5, 0.5], 1):
        drawn = np.where(np.isnan(positions), power * np.log(chances) + random.gumbel(size=chances.shape), -np.inf)
        positions[np.arange(4000), drawn.argmax(axis=1)] = place
    rows = (np.arange(4000).repeat(9), chances.ravel(), positions.ravel())
    fitted = fit_exponents(*rows).exponents
    assert (fitted.second, fitted.later) == pytest.approx((0.7, 0.5), abs=0.05)
    assert gains_over_harville(*rows, fitted).mean() > 0.1


@pytest.mark.parametrize("weight", [0.0, 0.4, 1.0])
def test_the_trust_that_made_the_winners_is_found_again(weight):
    random = np.random.default_rng(1)
    card, pool = random.dirichlet(np.full(8, 2.0), (2, 3000))
    won = [random.multinomial(1, blend(*race, weight)) for race in zip(card, pool, strict=True)]
    trust = fit_trust(np.arange(3000).repeat(8), card.ravel(), 1000 * pool.ravel(), np.ravel(won))
    assert trust.weight == pytest.approx(weight, abs=0.04)
    assert trust.high - trust.low < 0.1


def test_trust_is_earned_by_neither_luck_nor_an_edge_that_has_gone():
    random = np.random.default_rng(1)
    pool = random.dirichlet(np.full(8, 3.0), 3 * RECENT_RACES)
    card = pool * random.lognormal(0, 0.3, pool.shape)

    def rows(truth, races):
        winner = (np.log(truth) + random.gumbel(size=truth.shape)).argmax(axis=1)
        columns = (np.arange(len(pool)).repeat(8), card.ravel(), pool.ravel(), np.eye(8)[winner].ravel())
        return [column[: 8 * races] for column in columns]

    faded = rows(np.concatenate([card[:-RECENT_RACES], pool[-RECENT_RACES:]]), len(pool))
    assert earned_trust(*faded) < 0.05 < 0.5 < fit_trust(*faded).weight
    assert earned_trust(*rows(card, len(pool))) > 0.7
    worthless = [rows(pool, 100) for _ in range(40)]
    assert sum(earned_trust(*each) > 0 for each in worthless) <= 3
    assert sum(fit_trust(*each).weight > 0 for each in worthless) > 10
