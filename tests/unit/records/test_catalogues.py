import datetime as dt

import pytest

from velox_assets.readers.catalogues import MAX_LOTS, Sale, read_catalogue
from velox_assets.readers.tables import UnreadableFile


@pytest.fixture
def read(tmp_path):
    def read(*lines, date=dt.date(2024, 4, 9), **sale):
        (tmp_path / "file").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return read_catalogue(tmp_path / "file", Sale("spring", date, **sale))

    return read


def test_an_unseen_catalogue_is_read_by_its_header_words(read):
    [lot] = read(
        "Lot No.;Col/Sex;Date of Birth;Sire Name;Dam Name;Vendor;Sold To;Sale Price (AUD)",
        "007;B.F.;23/09/2022;Tall Oak (NZ);Wren;Hill Farm;A Buyer;$45,000",
    ).lots
    assert (lot.hip, lot.sex, lot.foaled, lot.birth_year) == ("7", "female", dt.date(2022, 9, 23), 2022)
    assert (lot.sire, lot.dam, lot.consignor, lot.buyer) == ("Tall Oak (NZ)", "Wren", "Hill Farm", "A Buyer")
    assert (lot.status, lot.price, lot.currency) == ("sold", 45_000, "AUD")


@pytest.mark.parametrize(
    "header",
    [
        "No.,Stallion,Mare,Date of Foaling,Hammer,Purchased By",
        "Cat No,By,Out of,Foaled,Winning Bid,Buyer(s)",
    ],
)
def test_the_trades_other_words_are_known_too(read, header):
    [lot] = read(header, "7,Tall Oak,Wren,2022-03-04,45000,A Buyer").lots
    assert (lot.hip, lot.sire, lot.dam, lot.birth_year) == ("7", "Tall Oak", "Wren", 2022)
    assert (lot.price, lot.buyer) == (45_000, "A Buyer")


@pytest.mark.parametrize(
    ("buyer", "price", "status", "paid"),
    [
        ("Outlaw Racing", "5000", "sold", 5000),
        ("P.S.", "5000", "sold", 5000),
        ("A Buyer", "5000 PS", "sold", 5000),
        ("R.N.A. (4,000)", "---", "not_sold", None),
        ("Vendor", "4000", "not_sold", None),
        ("4,000", "Not Sold", "not_sold", None),
        ("", "-4000", "not_sold", None),
        ("", "4,000 (RNA)", "not_sold", None),
        ("Passed In - $4,000", "", "not_sold", None),
        ("Out", "0", "out", None),
        ("", "Withdrawn", "out", None),
        ("", "", None, None),
    ],
)
def test_only_a_sold_lot_has_a_price(read, buyer, price, status, paid):
    [lot] = read("Hip;Dam;Buyer;Price", f"1;Wren;{buyer};{price}").lots
    assert (lot.status, lot.price) == (status, paid)


@pytest.mark.parametrize(
    ("sale", "birth_year"),
    [
        ({}, 2023),
        ({"born": 2022}, 2022),
        ({"currency": "NZD"}, 2022),
        ({"currency": "UYU"}, 2022),
        ({"currency": "NZD", "date": dt.date(2024, 10, 1)}, 2023),
    ],
)
def test_a_lot_with_no_foaling_date_is_a_yearling_in_its_hemisphere(read, sale, birth_year):
    assert read("Hip,Dam", "1,Wren", **sale).lots[0].birth_year == birth_year


def test_a_foaling_date_over_three_columns(read):
    got = read("Hip#,M,D,YR,Dam,Consignsort", "1,3,21,22,Wren,x", "2,2,30,22,Lark,x", born=2020)
    assert [(lot.foaled, lot.birth_year) for lot in got.lots] == [(dt.date(2022, 3, 21), 2022)]
    assert [each.row for each in got.rejects] == [3]


def test_guineas_stay_guineas_unless_pounds_are_asked_for(read):
    lines = ["Lot,Dam,Price,Currency", "1,Wren,1000,GNS"]
    assert [(lot.price, lot.currency) for lot in read(*lines).lots] == [(1000, "GNS")]
    assert [(lot.price, lot.currency) for lot in read(*lines, currency="GBP").lots] == [(1050, "GBP")]
    with pytest.raises(UnreadableFile, match="priced in GNS"):
        read(*lines, currency="USD")


def test_bad_rows_are_rejected_and_identical_repeats_are_not(read):
    got = read("Hip,Dam,Foaled", "1,Wren,", "01,Wren,", "1,Lark,", ",Kite,", "3,Rook,2025-01-01")
    assert [(lot.hip, lot.dam) for lot in got.lots] == [("1", "Wren")]
    reasons = {each.row: each.reason for each in got.rejects}
    assert list(reasons) == [4, 5, 6]
    assert reasons[4].startswith("Row 2 is hip 1 too")
    assert "born after the sale" in reasons[6]


def test_a_yearling_marked_m_is_a_male(read):
    assert [lot.sex for lot in read("Lot,Mère,Sexe", "1,Wren,M", "2,Lark,F").lots] == ["male", "female"]


def test_results_are_sent_to_their_own_command(read):
    with pytest.raises(UnreadableFile, match="velox import results"):
        read("date,country,course,race,position,horse", "2020-03-14,GB,Fenwick,1,1,Ash")


def test_more_rows_than_any_sale_has_are_refused(read):
    with pytest.raises(UnreadableFile, match="one sale at a time"):
        read("Hip,Dam", *(f"{hip},Wren" for hip in range(MAX_LOTS + 1)))
