import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from velox_assets.readers import spellings
from velox_assets.readers.cells import Ambiguous, date_order, normalise_hip, parse_date, points_group_thousands
from velox_assets.readers.countries import parse_country
from velox_assets.readers.spellings import FURLONG_M


@given(
    day=st.dates(dt.date(1960, 1, 1), dt.date(2020, 12, 31)),
    pattern=st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d %b %Y", "%A, %B %d, %Y", "%d-%b-%y", "%Y-%m-%dT23:30+12:00"]
    ),
)
def test_a_day_survives_every_unambiguous_spelling(day, pattern):
    assert parse_date(day.strftime(pattern)) == day


def test_a_spreadsheets_serial_number_is_a_day():
    assert parse_date("45292") == dt.date(2024, 1, 1)


def test_the_column_settles_whether_day_or_month_is_first():
    with pytest.raises(Ambiguous):
        parse_date("01/02/2024")
    assert parse_date("01/02/2024", date_order(["01/02/2024", "25/02/2024"])) == dt.date(2024, 2, 1)
    assert parse_date("01/02/2024", date_order(["01/02/2024", "02/25/2024"])) == dt.date(2024, 1, 2)
    assert date_order(["25/02/2024", "02/25/2024"]) is None


def test_the_column_settles_whether_a_point_groups_thousands():
    assert spellings.parse_money("10.000", points_group_thousands(["10.000", "1.250.000"])) == 10_000
    assert spellings.parse_money("10.000", points_group_thousands(["10.000", "1250.000"])) == 10


SPELLINGS = {
    normalise_hip: {"0012": "12", "Hip 0012a": "12A", "Lot No. 7": "7", "12.0": "12", "1.2E+01": "12", "１２": "12"},
    parse_country: {"nz": "NZ", "NZL": "NZ", "IE": "IRE", "UK": "GB", "DEU": "GER", "Japan": "JPN", "QA": "QAT"},
    spellings.parse_position: {"3": 3, "1=": 1, "=1": 1, "1 DH": 1, "2nd": 2, "4.0": 4, "PU": None},
    spellings.parse_outcome: {
        "1=": "finished", "P": "non_finisher", "TNP": "non_finisher", "DISQ": "disqualified",
        "WV-A": "non_starter", "WXNR": "non_starter", "Void": "void",
    },
    spellings.parse_distance_m: {
        "1400": 1400, "1,400m": 1400, "1.400": 1400, "1m": 8 * FURLONG_M, "6½f": 6.5 * FURLONG_M,
        "1m2½f": 10.5 * FURLONG_M, "1m½f": 8.5 * FURLONG_M, "1m 2f 110y": 10.5 * FURLONG_M,
        "1 1/16 miles": 8.5 * FURLONG_M, "1.125M": 9 * FURLONG_M, "0": None,
    },
    spellings.parse_weight_lb: {"124": 124, "8-12": 124, "9st": 126, "8st 12lb": 124, "50kg": 110.23, "1,045": 1045},
    spellings.parse_odds: {"3,75": 3.75, "11/4F": 3.75, "5-2": 3.5, "Evens": 2, "EvsJ": 2, "$4.50": 4.5, "0.00": None},
    spellings.parse_time_s: {
        "82.33": 82.33, "1:22.33": 82.33, "1.22.33": 82.33, "1m 22.33s": 82.33, "1:0.51": 60.51,
        "1899-12-31 00:01:22.330": 82.33, "8.233E+01": 82.33,
    },
    spellings.parse_lengths: {".25": 0.25, "2-3/4": 2.75, "2¾L": 2.75, "1 1/2 LEN": 1.5, "NOSE": 0.05, "ML": None},
    spellings.parse_sex: {"G": "male", "Ridgling": "male", "b.f.": "female", "Mare": "female", "U": None},
    spellings.parse_money: {
        "$45,000": 45_000, "45 000,50 €": 45_000.5, "1.234,5": 1234.5, "45,000 gns": 45_000, "(9,000)": -9000,
        "1,20,000": 120_000, "1.5E+06": 1_500_000,
    },
    spellings.currency_of: {"€900": "EUR", "45,000 gns": "GNS", "NZ$10": "NZD", "$10": None, "10": None},
    spellings.parse_is_flat: {"Flat": True, "NH Flat": False, "Steeple": False},
    spellings.flat_by_name: {"Cannock Chase Stakes": True, "Prix X (Chase) (4yo)": False, "Maiden Hurdle": False},
}  # fmt: skip


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [(parse, text, value) for parse, pairs in SPELLINGS.items() for text, value in pairs.items()],
)
def test_the_trades_spellings(parse, text, value):
    assert parse(text) == (pytest.approx(value, rel=1e-4) if isinstance(value, float) else value)


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_date, "2023-02-29"),
        (parse_date, "March 2024"),
        (normalise_hip, "twelve"),
        (parse_country, "Atlantis"),
        (spellings.parse_position, "0"),
        (spellings.parse_position, "99"),
        (spellings.parse_position, "-1"),
        (spellings.parse_odds, "0.5"),
        (spellings.parse_odds, "11-Apr"),
        (spellings.parse_weight_lb, "8-15"),
        (spellings.parse_distance_m, "7 leagues"),
        (spellings.parse_money, "about 100"),
        (spellings.parse_money, "10k"),
        (spellings.parse_money, "inf"),
    ],
)
def test_what_is_not_a_spelling_is_refused(parse, text):
    with pytest.raises(ValueError, match=r"^is "):
        parse(text)
