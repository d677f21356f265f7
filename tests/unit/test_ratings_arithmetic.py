import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ratings_cases import by_horse, race, results, start

from benchmarks.ratings_reference import reference_ratings
from velox_ml.ratings.pipeline import rate_results
from velox_ml.ratings.rules import ProviderRules, RatingRules
from velox_ml.ratings.seasons import season_bounds
from velox_ml.ratings.simulation import simulate_world

WORTH = np.arange(1, 31) ** -1.5


@pytest.fixture(scope="module")
def world():
    return simulate_world(60_000, seed=1).results


@pytest.fixture(scope="module")
def rated(world):
    return rate_results(world)


def money(*rows):
    rated = rate_results(results(*rows))
    earned = rated.indices.to_pandas().merge(rated.identified.horses.to_pandas(), on="horse_no")
    return earned.set_index("horse")["money"]


def test_a_dead_heat_shares_its_places_and_non_finishers_tie_behind():
    earned = money(*race([1, 1, 3, None, None]), start("scratched", position=None, outcome="non_starter"))
    shares = [WORTH[:2].mean()] * 2 + [WORTH[2]] + [WORTH[3:5].mean()] * 2
    assert earned.sort_index().to_numpy() == pytest.approx(1000 * np.array(shares) / WORTH[:5].sum())


def test_a_dead_heat_means_the_same_whether_or_not_the_next_place_is_skipped():
    assert money(*race([1, 2, 2, 3])).to_dict() == pytest.approx(money(*race([1, 2, 2, 4])).to_dict())


@settings(max_examples=8)
@given(st.lists(st.integers(1, 6) | st.none(), min_size=1, max_size=12))
def test_a_whole_field_shares_out_exactly_the_purse(ranks):
    finishers = sorted(rank for rank in ranks if rank)
    positions = [finishers.index(rank) + 1 if rank else None for rank in ranks]
    assert money(*race(positions)).sum() == pytest.approx(1000)


def test_the_few_rows_of_a_larger_field_get_only_their_own_shares():
    earned = money(*race([1, 7, None], field_size=12))
    assert earned.sort_index().to_numpy() == pytest.approx(1000 * WORTH[[0, 6, 11]] / WORTH[:12].sum())


def test_a_race_that_lists_only_its_placed_horses_is_spread_over_the_usual_field():
    full = [row for number in "23" for row in race(range(1, 13), prefix=f"r{number}", race=number)]
    assert money(*full, *race([1, 2, 3]))["h0"] == pytest.approx(1000 / WORTH[:12].sum())


def test_jump_races_are_no_starts_and_unknown_purses_are_no_zeros():
    rows = [*race([1, 2]), start("h0", "2020-06-06", purse=None), start("h0", "2020-07-04", is_flat=False)]
    horse = by_horse(rate_results(results(*rows))).loc["h0"]
    assert horse["starts"] == 2
    assert horse["raw_rating"] == pytest.approx(WORTH[0] / WORTH[:2].mean())


def test_a_purse_in_another_currency_is_never_added_to_the_seasons_own():
    rated = by_horse(
        rate_results(
            results(*race([1, 2, 3], currency="GBP"), *race([1, 2], "yen", race="2", currency="JPY", purse=9e6))
        )
    )
    assert rated.loc["h0", "raw_rating"] == pytest.approx(WORTH[0] / WORTH[:3].mean())
    assert np.isnan(rated.loc["yen0", "raw_rating"])


def test_an_unknown_sex_or_birth_year_leans_on_the_wider_cohort():
    rows = [
        start("old colt", race="1", purse=900.0, sex="male", birth_year=2015),
        start("colt", race="2", purse=300.0, sex="male", birth_year=2017),
        start("filly", race="3", purse=100.0, sex="female", birth_year=2017),
        start("no sex", race="4", purse=200.0, birth_year=2017),
        start("no year", race="5", purse=300.0, sex="male"),
        start("neither", race="6", purse=600.0),
    ]
    rating = by_horse(rate_results(results(*rows), RatingRules(min_cohort_horses=1)))["raw_rating"]
    expected = {"old colt": 1, "colt": 1, "filly": 1, "no sex": 200 / 200, "no year": 300 / 500, "neither": 600 / 400}
    assert rating.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("country", "suffix", "before", "after"),
    [
        ("GB", None, "2019-12-31", "2020-01-01"),
        ("NZ", None, "2020-07-31", "2020-08-01"),
        ("ARG", None, "2020-06-30", "2020-07-01"),
        ("HK", "AUS", "2020-07-15", "2020-09-01"),
        ("HK", "IRE", "2019-12-31", "2020-01-01"),
    ],
)
def test_a_horse_keeps_its_birth_year_when_its_age_turns(country, suffix, before, after):
    rows = [start("A", day, country=country, horse_suffix=suffix, age=age) for day, age in ((before, 3), (after, 4))]
    assert by_horse(rate_results(results(*rows)))[["birth_year", "starts"]].to_numpy().tolist() == [[2016, 2]]


def test_season_bounds():
    assert season_bounds("NZ", 2019) == (dt.date(2019, 8, 1), dt.date(2020, 7, 31))
    assert season_bounds("USA", 2019) == (dt.date(2019, 1, 1), dt.date(2019, 12, 31))


def test_distance_categories_are_cut_in_furlongs():
    metres = {"a": 1300, "b": 1310, "c": 1600, "d": 1610, "e": 2000, "f": 2020, "g": None}
    rated = by_horse(rate_results(results(*(start(name, race=name, distance_m=m) for name, m in metres.items()))))
    assert rated["distance_category"].tolist() == ["5-7f", "6-8f", "6-8f", "8-10f", "8-10f", "10f+", None]


@pytest.mark.parametrize(
    "rules", [RatingRules(), RatingRules(basis="per_year", purse_exponent=1.1, min_cohort_horses=45)], ids=str
)
def test_ratings_agree_with_plain_pandas(world, rules):
    # Turns some thirds into dead heats for second.
    position = world["position"].to_numpy()
    tied = np.where((position == 3) & (np.arange(len(world)) % 7 == 0), 2, position)
    world = world.set_column(
        world.column_names.index("position"), "position", pa.array(tied, pa.int32(), from_pandas=True)
    )
    rated = rate_results(world, rules)
    expected = reference_ratings(
        world.to_pandas(date_as_object=False),
        {row["country"]: row["weight"] for row in rated.weights.to_pylist()},
        exponent=rules.purse_exponent,
        per_year=rules.basis == "per_year",
        min_cohort_horses=rules.min_cohort_horses,
    )
    assert expected["rating"].notna().all()
    pd.testing.assert_frame_equal(by_horse(rated)[expected.columns], expected, check_dtype=False, rtol=1e-7)


def test_multiplying_one_countrys_purses_changes_no_rating(world, rated):
    purse = pc.if_else(pc.equal(world["country"], "GB"), pc.multiply(world["purse"], 40), world["purse"])
    richer = rate_results(world.set_column(world.column_names.index("purse"), "purse", purse))
    pd.testing.assert_frame_equal(by_horse(richer), by_horse(rated), rtol=1e-8)


def test_later_results_change_no_earlier_rating(world, rated):
    day = dt.date(2016, 10, 14)
    then = by_horse(rate_results(world.filter(pc.field("date") <= day)))
    pd.testing.assert_frame_equal(by_horse(rate_results(world, as_of=day)), then, rtol=1e-8)
    now = by_horse(rated).loc[then.index]
    assert (now["horse_id"] == then["horse_id"]).all()
    assert (now["starts"] > then["starts"]).any()


def test_the_order_of_rows_changes_nothing(world, rated):
    shuffled = world.take(np.random.default_rng(0).permutation(len(world)))
    pd.testing.assert_frame_equal(by_horse(rate_results(shuffled)), by_horse(rated), rtol=1e-8)


def test_no_results_give_empty_tables_of_the_same_shape(world, rated):
    empty = rate_results(world.slice(0, 0))
    for name in ("ratings", "weights", "coverage"):
        assert (len(getattr(empty, name)), getattr(empty, name).schema) == (0, getattr(rated, name).schema)


@pytest.mark.parametrize(
    "change",
    [{"purse_exponent": -1}, {"weights": {"GB": -1}}, {"weights": {"GB": np.nan}}, {"distance_cuts_f": (8, 6.5, 10)}],
)
def test_senseless_rules_are_refused(change):
    with pytest.raises(ValueError, match="must"):
        replace(RatingRules(), **change)


@pytest.mark.parametrize("url", ["http://ratings.example", "https://me:key@ratings.example", "https://a.example?key=1"])
def test_a_provider_address_that_would_expose_the_key_is_refused(url):
    with pytest.raises(ValueError, match="key"):
        ProviderRules(url=url)
