"""The sale that a dropped file is named for, and the month that work is for."""

import datetime as dt

import pytest

from velox_assets.upkeep.inbox_sales import sale_named, title_of

SALES = ["sep-2026", "Août 2026", "Tatts. Book 1/2", "Tatts. Book 12"]


@pytest.mark.parametrize(
    ("name", "sale", "first_day"),
    [
        ("catalogues/Sep 2026.csv", "sep-2026", None),
        ("catalogues/sep_2026 (1).csv.gz", "sep-2026", None),
        ("catalogues/sep-2026 2026-09-14 - Copy.xlsx", "sep-2026", "2026-09-14"),
        ("media/Aou\u0302t 2026/Hip 1.mp4", "Août 2026", None),
        ("media/aout-2026/Hip 1.mp4", "Août 2026", None),
        ("media/Tatts. Book 1-2/day 1/Hip 1.mp4", "Tatts. Book 1/2", None),
        ("catalogues/Tatts. Book 12.csv", "Tatts. Book 12", None),
        ("catalogues/E\u0301te\u0301 2027_2027-07-01.csv", "Été 2027", "2027-07-01"),
        ("catalogues/sep-2027.csv", "sep-2027", None),
    ],
)
def test_a_sale_is_known_however_its_name_is_typed(name, sale, first_day):
    assert sale_named(title_of(name), SALES) == (sale, first_day)


def test_a_month_that_has_begun_in_new_zealand_has_its_partition():
    from velox_assets.defs.calendar import MONTHS

    assert "2026-10-01" in MONTHS.get_partition_keys(dt.datetime(2026, 9, 30, 11, 5, tzinfo=dt.UTC))
