import datetime as dt
from dataclasses import dataclass

import pytest

from velox_assets.errors import VeloxError
from velox_assets.readers.catalogues import CATALOGUE
from velox_assets.readers.layouts import builtin_layouts, check_layout, load_layout
from velox_assets.readers.races import read_races
from velox_assets.readers.result_fields import RESULTS
from velox_assets.readers.results import MAX_REJECTS, ResultsFile

HEADER = "date,country,course,race,purse,position,horse"
RACE = "2020-03-14,GB,Fenwick,1"


@dataclass
class Read:
    rows: list
    rejects: dict
    refusal: str | None

    def __getitem__(self, column):
        return [row[column] for row in self.rows]


@pytest.fixture
def read(tmp_path):
    def read(*lines, **options):
        (tmp_path / "file").write_text("\n".join(lines) + "\n", encoding="utf-8")
        with read_races([ResultsFile(1, tmp_path / "file", **options)]) as races:
            rows = races.results().read_all().sort_by("file_row").to_pylist()
            rejects = {each["row"]: each["reason"] for each in races.rejects().read_all().to_pylist()}
            return Read(rows, rejects, races.unreadable.get(1))

    return read


def race(*runners, purse=900):
    return [f"{RACE},{purse},{runner}" for runner in runners]


def test_non_starters_are_kept_but_are_not_of_the_field(read):
    got = read(HEADER, *race("1=,Ash (IRE)", "1=,Birch", "DQ,Cedar", "PU,Damson", "WV,Elm"))
    assert got["position"] == [1, 1, None, None, None]
    assert got["outcome"] == ["finished", "finished", "disqualified", "non_finisher", "non_starter"]
    assert set(got["field_size"]) == {4}
    assert (got["horse"][0], got["horse_suffix"][:2]) == ("Ash", ["IRE", None])


def test_a_bad_row_is_rejected_and_still_counts_in_the_field(read):
    got = read(HEADER, *race("1,Ash", "2,Birch", "third,Cedar", "4,"), "2020-13-01,GB,Fenwick,2,900,1,Elm")
    assert got["horse"] == ["Ash", "Birch"]
    assert got["field_size"] == [4, 4]
    assert got.rejects[4].startswith('position "third" is not a place')
    assert "neither a name nor an id" in got.rejects[5]
    assert got.rejects[6].startswith('date "2020-13-01"')


def test_missing_rows_show_in_the_field_size(read):
    assert read(HEADER, *race("1,Ash", "7,Birch", "PU,Cedar"))["field_size"] == [8, 8, 8]
    assert read(f"{HEADER},field_size", *race("1,Ash,12"))["field_size"] == [12]


def test_a_wide_draw_shows_a_large_field_but_a_few_empty_stalls_do_not(read):
    assert read(f"{HEADER},draw", *race("1,Ash,11", "2,Birch,4"))["field_size"] == [11, 11]
    assert read(f"{HEADER},draw", *race("1,Ash,5", "2,Birch,4", "3,Cedar,1"))["field_size"] == [3, 3, 3]


def test_a_repeat_is_rejected_only_where_it_contradicts(read):
    got = read(f"{HEADER},odds", *race("1,Ash,", "1,Ash,4.5", "1,Ash,4.5", "2,Birch,3", "3,Birch,3"))
    assert list(zip(got["horse"], got["position"], got["odds"], strict=True)) == [("Ash", 1, 4.5), ("Birch", 2, 3)]
    assert list(got.rejects) == [6]
    assert got.rejects[6].startswith("Row 5 has this horse")


def test_a_purse_on_one_row_is_the_whole_races(read):
    assert read(HEADER, *race("1,Ash"), *race("2,Birch", purse=""))["purse"] == [900, 900]


def test_runners_prizes_are_not_taken_for_a_purse(read):
    got = read(HEADER, *race("1,Ash"), *race("2,Birch", purse=300), *race("3,Cedar", "4,Elm", "5,Fir", purse=0))
    assert not got.rows
    assert len(got.rejects) == 5
    assert "different purses" in got.rejects[2]


def test_one_mistyped_purse_costs_one_row(read):
    got = read(HEADER, *race("1,Ash", "2,Birch"), *race("3,Cedar", purse=90))
    assert (got["purse"], got["field_size"], list(got.rejects)) == ([900, 900], [3, 3], [4])


def test_void_and_abandoned_races_have_no_runners(read):
    got = read(f"{HEADER},going", *race("VOID,Ash,", "VOID,Birch,"), "2020-03-14,GB,Fenwick,2,900,,,Abandoned")
    assert got == Read([], {}, None)


def test_an_open_quote_that_swallows_rows_is_reported(read):
    got = read(HEADER, *race("1,Ash", '2,"Birch', '3,Cedar"', "4,Elm"))
    assert got["horse"] == ["Ash", "Elm"]
    assert "quote" in got.rejects[3]


def test_a_large_file_of_bad_rows_is_refused_with_an_example(read):
    got = read(HEADER, *race("first,Ash") * (MAX_REJECTS + 1))
    assert 'such as row 2: position "first"' in got.refusal
    assert not got.rejects


def test_ambiguous_dates_stop_the_file_until_the_order_is_given(read):
    lines = [HEADER, "03/04/2020,GB,Fenwick,1,900,1,Ash"]
    assert read(*lines).refusal.startswith('Row 2: date "03/04/2020" may have its day or its month first')
    assert read(*lines, dates="month-first")["date"] == [dt.date(2020, 3, 4)]
    assert read(*lines, "23/04/2020,GB,Fenwick,1,900,1,Ash")["date"][0] == dt.date(2020, 4, 3)


def test_m_is_a_mare_beside_geldings_and_a_male_when_too_young_for_one(read):
    header = f"{HEADER},sex,age"
    assert read(header, *race("1,Ash,M,5", "2,Birch,G,5"))["sex"] == ["female", "male"]
    assert read(header, *race("1,Ash,M,5", "2,Birch,M,2", "3,Elm,F,2"))["sex"] == ["male", "male", "female"]
    assert "may be a mare or a male" in read(header, *race("1,Ash,M,5", "2,Birch,F,3")).refusal


def test_a_european_spreadsheet_gives_the_same_numbers(read):
    got = read(HEADER.replace(",", ";") + ";odds;race_class", "14.03.2020;gbr;Fenwick;R01;12.500;1,0;Ash;3,5;4.0")
    assert [got[name][0] for name in ("country", "race", "purse", "odds", "race_class")] == ["GB", "1", 12500, 3.5, "4"]


RPSCRAPE = "date,course,off,race_name,dist,ran,pos,horse,wgt,sp,prize"


def test_rpscrape_with_other_columns(read):
    got = read(
        RPSCRAPE,
        "2020-03-14,Sandown (AUS),3:15,Cup,1m2½f,2,1,Ash (NZ),8-12,11/4F,700",
        "2020-03-14,Sandown (AUS),3:15,Cup,1m2½f,2,2,Birch (AUS),9-0,Evens,200",
        "2020-03-14,Sandown,15:15:00,Maiden Hurdle,2m,1,1,Cedar (GB),11-0,1/5,500",
        "2020-03-14,Dundalk (AW) (IRE),7:00,Maiden,7f,2,1,Elm (IRE),9-0,2/1,€600",
        "2020-03-14,Dundalk (AW) (IRE),7:00,Maiden,7f,2,2,Fir (IRE),9-0,3/1,–",
    )
    assert got["country"] == ["AUS", "AUS", "GB", "IRE", "IRE"]
    assert got["course"] == ["Sandown"] * 3 + ["Dundalk"] * 2
    assert got["purse"] == [900, 900, 500, 600, 600]
    assert got["currency"] == ["GBP"] * 3 + ["EUR"] * 2
    assert got["is_flat"] == [True, True, False, True, True]
    assert [got[name][0] for name in ("distance_m", "weight_lb", "odds")] == [2112.3, 124, 3.75]
    assert got["surface"][3] == "all-weather"


@pytest.mark.parametrize(
    ("runners", "purse"),
    [
        (["1,Ash,700", "2,Birch,200", "3,Cedar,"], 900),
        (["1,Ash,700", "2,Birch,200"], None),
        (["2,Birch,200", "3,Cedar,"], None),
        (["1,Ash,700", "3,Cedar,100", "4,Elm,"], None),
    ],
)
def test_prizes_make_a_purse_only_when_none_can_be_missing(read, runners, purse):
    got = read("date,course,off,ran,pos,horse,prize", *(f"2020-03-14,Fenwick,3:15,9,{each}" for each in runners))
    assert (set(got["purse"]), set(got["field_size"])) == ({purse}, {9})


@pytest.mark.parametrize("stakes", ["9000,6000", "6000,9000"])
def test_new_zealands_purse_is_the_larger_stake_in_either_order(read, stakes):
    got = read(
        "<-- A notice -->",
        "",
        "MeetingID,Date,Track,RaceNumber,Stake,Stake,HorseName,Gender,Finishingposition,CarriedWeight",
        f'1,2020-03-14,"Fenwick",1,{stakes},"Ash","m",1,50.00,',
    )
    names = ("country", "purse", "currency", "sex", "weight_lb", "file_row")
    assert [got[name][0] for name in names] == ["NZ", 9000, "NZD", "female", 110.23, 4]


LAYOUT = """
dates = "day-first"
[columns]
date = "Tag"
course = "Bahn"
race = "Nr"
position = "Platz"
horse = "Pferd"
weight_kg = "Gewicht"
[constants]
country = "DE"
[spellings.position]
"angehalten" = "PU"
"""


def test_a_users_layout_adds_a_country_with_no_code(read, tmp_path):
    (tmp_path / "galopp.toml").write_text(LAYOUT)
    layout = load_layout(str(tmp_path / "galopp.toml"), RESULTS)
    got = read("Tag;Bahn;Nr;Platz;Pferd;Gewicht", "03/04/2020;Au;1;Angehalten;Esche;50,0", layout=layout)
    names = ("date", "country", "outcome", "weight_lb", "source")
    assert [got[name][0] for name in names] == [dt.date(2020, 4, 3), "GER", "non_finisher", 110.23, "galopp"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("weight_kg", "wait_kg", "wait_kg is not a field"),
        ('country = "DE"', "", "does not give country"),
        ('"DE"', '"Atlantis"', "is not a country"),
        ("[constants]", "[constant]", "constant: Extra inputs"),
        ('"Tag"', "Tag", "line 4"),
    ],
)
def test_a_wrong_layout_is_named_with_its_fault(tmp_path, old, new, cause):
    (tmp_path / "galopp.toml").write_text(LAYOUT.replace(old, new))
    with pytest.raises(VeloxError, match=rf"galopp\.toml is wrong: .*{cause}"):
        load_layout(str(tmp_path / "galopp.toml"), RESULTS)


def test_built_in_layouts_keep_the_rules_of_any_other():
    for layout in builtin_layouts().values():
        check_layout(layout, RESULTS if layout.kind == "results" else CATALOGUE)


def test_a_catalogue_is_sent_to_its_own_command(read):
    assert "velox import catalogue" in read("Lot,Sire,Dam,Sex,Price", "1,Oak,Wren,C,100").refusal
