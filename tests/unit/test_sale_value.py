import datetime as dt

import numpy as np
import pandas as pd
import pytest

from benchmarks.report_prices import random_halves, read_lots
from velox_ml.gait.names import MEASURES
from velox_ml.value.likeness import most_alike
from velox_ml.value.picks import rate_interval
from velox_ml.value.prices import expect_prices
from velox_ml.value.standing import gait_standings, looks_cheap, share_below, value_for_price

SPEED, KNEE, OVERTRACK = map(MEASURES.index, ("speed_body_s", "knee_range_deg", "overtrack_body"))


def catalogue(name, date, seed, lots=600, sessions=("1", "2")):
    """Sire n's lots fetch 10,000 x 2^n, and three times that on the first day."""
    rng = np.random.default_rng(seed)
    sire, day = rng.integers(4, size=lots), np.arange(lots) * 2 // lots
    fair = 10_000 * 2.0**sire * np.where(day, 1, 3)
    return pd.DataFrame(
        {
            "sale": name,
            "date": date,
            "session": np.array(sessions)[day],
            "sire": [f"Sire {'abcd'[n]}" for n in sire],
            "dam": None,
            "consignor": None,
            "sex": "male",
            "foaled": None,
            "birth_year": date.year - 1,
            "fair": fair,
            "price": fair * np.exp(rng.normal(0, 0.4, lots)),
        }
    )


@pytest.mark.parametrize("days", [(("1", "2"), ("1", "2")), (("2023-09-11", "2023-09-12"), ("9/9/24", "9/10/24"))])
def test_expected_prices_recover_the_sire_and_the_day_and_their_range_holds_eight_in_ten(days):
    lots = catalogue("now", dt.date(2024, 9, 9), 1, sessions=days[1])
    expected = expect_prices(catalogue("then", dt.date(2023, 9, 11), 0, sessions=days[0]), lots)
    assert expected.price == pytest.approx(lots["fair"], rel=0.12)
    assert lots["price"].between(expected.low, expected.high).mean() == pytest.approx(0.8, abs=0.06)


def test_a_sales_own_prices_change_nothing_and_a_sire_is_the_same_however_spelled():
    earlier, lots = catalogue("then", dt.date(2023, 9, 11), 0), catalogue("now", dt.date(2024, 9, 9), 1)
    other = lots.assign(price=1.0, sire=lots["sire"].str.upper() + " (IRE)")
    assert np.array_equal(expect_prices(earlier, lots).price, expect_prices(earlier, other).price)


def test_another_kind_of_sale_lends_no_day_and_gets_a_wider_range():
    earlier = catalogue("then", dt.date(2023, 9, 11), 0)
    same, spring = (expect_prices(earlier, catalogue("now", dt.date(2024, month, 9), 1)) for month in (9, 4))
    assert same.familiar.all()
    assert not spring.familiar.any()
    assert np.all(spring.high / spring.low > 1.5 * same.high / same.low)


def test_on_half_of_a_real_catalogue_expected_prices_beat_the_sires_median(shared):
    figures = random_halves(read_lots(shared / "sales/keeneland_september_2024_lots.csv.gz", "2024-09-09"), splits=1)
    assert figures["velox_r2"] > figures["sire_r2"] + 0.15
    assert 0.75 < figures["in_range"] < 0.85


def test_value_finds_the_lot_that_beats_its_price_and_not_the_cheapest():
    price = np.geomspace(1_000, 1_000_000, 200)
    chance = 0.02 * (price / 1_000) ** 0.25
    chance[80], price[5] = 3 * chance[80], np.nan
    value = value_for_price(chance, price)
    assert np.nanargmax(value) == 80
    assert value[80] == pytest.approx(3, rel=0.1)
    assert np.isnan(value[5])
    assert np.flatnonzero(looks_cheap(value, price, chance > 0.06)).tolist() == [80]


def test_a_standing_counts_ties_as_half_and_needs_ten_lots():
    assert share_below(np.array([*range(9), 8.0, np.nan]))[[0, 4, 8]] == pytest.approx([0, 4 / 9, 8.5 / 9])
    assert np.isnan(share_below(np.arange(9.0))).all()


def test_a_sales_own_repeat_takes_decide_what_is_ranked_allowing_for_speed():
    rng, lot = np.random.default_rng(0), np.repeat(np.arange(60), 2)
    walks, own = rng.normal(size=(120, len(MEASURES))), rng.normal(size=60)
    # Each lot has its own handler, whose pace makes overtrack repeat; the knee is the horse's, hidden by the pace.
    walks[:, SPEED] = rng.normal(size=60)[lot] + rng.normal(0, 0.5, 120)
    walks[:, OVERTRACK] = walks[:, SPEED] + rng.normal(0, 0.2, 120)
    walks[:, KNEE] = own[lot] + 4 * walks[:, SPEED] + rng.normal(0, 0.2, 120)
    standings = gait_standings(walks, lot, 60)
    assert [each.name for each in standings if np.isfinite(each.share_below).any()] == ["knee_range_deg"]
    assert np.corrcoef(standings[KNEE].share_below, own)[0, 1] > 0.9


def test_without_repeat_takes_only_measures_known_to_repeat_are_ranked():
    standings = gait_standings(np.random.default_rng(0).normal(size=(30, len(MEASURES))), np.arange(30), 31)
    ranked = [each for each in standings if np.isfinite(each.share_below).any()]
    assert ranked
    assert ranked == [each for each in standings if (each.repeatability or 0) >= 0.6]
    assert np.isnan(ranked[0].share_below[30])


def test_the_most_alike_are_the_nearest_in_order():
    rng = np.random.default_rng(0)
    lots, past = rng.normal(size=(300, 4)), rng.normal(size=(50, 4))
    nearest = np.linalg.norm(lots[:, None] - past, axis=2).argsort(axis=1)[:, :5]
    assert np.array_equal(most_alike(lots, past, 5), nearest)


def test_a_rates_interval_is_wilsons():
    from scipy.stats import binomtest

    for hits in (0, 3):
        assert rate_interval(hits, 30) == pytest.approx(binomtest(hits, 30).proportion_ci(method="wilson"), abs=1e-4)
