"""The commands of ratings and identity, on a small simulated world with a few awkward horses added."""

import pandas as pd
import pytest

from velox_assets.cli.session import open_runner
from velox_ml.ratings.simulation import SIX_COUNTRIES, simulate_world

AWKWARD = """date,country,course,race,position,horse,sex,birth_year,sire,dam,purse,currency
2019-06-01,USA,Elm Park,1,1=,Twin One,female,2016,Oak,Willow,9000,USD
2019-06-01,USA,Elm Park,1,1=,Twin Two,female,2016,Oak,Willow,9000,USD
2019-06-01,USA,Elm Park,1,3,O'Hare; drop table 100%,male,2016,Oak,Rowan,9000,USD
2019-06-01,USA,Elm Park,1,PU,Namesake,male,2016,Oak,Hazel,9000,USD
2019-06-01,USA,Elm Park,1,4,Also Ran,male,2016,Oak,Yew,9000,USD
2019-06-01,USA,Elm Park,2,4,Namesake,male,2014,Pine,Holly,9000,USD
"""
CATALOGUE = "hip,sex,sire,dam,price\n010,colt,Oak,Rowan,5000\n9,filly,Oak,Willow,7000\n11,colt,Oak,Ivy,\n"


@pytest.fixture(scope="module")
def velox(new_velox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    world = simulate_world(8000, countries=SIX_COUNTRIES[:1], seasons=range(2018, 2020))
    world.in_velox_layout().to_pandas().to_csv(folder / "world.csv", index=False)
    (folder / "awkward.csv").write_text(AWKWARD)
    (folder / "lots.txt").write_text(CATALOGUE)
    with new_velox() as velox:
        velox.before = {"ratings": velox("ratings", "--format", "json"), "matches": velox.table("matches", "list")}
        velox("import", "results", folder / "world.csv", folder / "awkward.csv")
        velox("import", "catalogue", folder / "lots.txt", "--sale", "fall", "--date", "2017-09-11")
        velox.before["lots"] = velox.table("lots", "fall")
        velox("update")
        yield velox


def rebuilt(velox, sql):
    """Rows of `build` after the ratings stage alone, which spares a run of dbt."""
    home = velox.home
    with open_runner(home) as runner:
        runner.run_due(["rate"])
    return [tuple(row) for row in home.db.rows(sql)]


def test_an_empty_home_shows_empty_tables_and_says_what_to_do(velox):
    assert velox.before["ratings"].stdout.strip() == "[]"
    assert "velox import results" in velox.before["ratings"].stderr
    assert velox.before["matches"] == []


def test_lots_show_before_any_update_and_gain_their_careers_after_it(velox):
    assert [(lot["hip"], lot["starts"]) for lot in velox.before["lots"]] == [("9", None), ("10", None), ("11", None)]
    assert [(lot["hip"], lot["starts"]) for lot in velox.table("lots", "fall")] == [
        ("9", None),
        ("10", 1),
        ("11", None),
    ]
    assert "1 more may be" in velox("lots", "fall").stderr
    assert "% are unlinked" in velox("lots", "fall").stderr
    assert "The sales are: fall" in velox("lots", "spring", status=1).stderr


def test_ratings_and_countries_have_their_columns(velox):
    header = velox("ratings", "--format", "csv").stdout.splitlines()[0]
    assert header == (
        "horse_id,horse,sex,birth_year,starts,last_start,avg_distance_m,distance_category,raw_rating,rating,label"
    )
    assert "unlabelled: fewer than 3 starts" in velox("ratings", "--top", 1).stderr
    assert velox.table("countries") == [
        {
            "country": "USA",
            "weight": 1,
            "low": 1,
            "high": 1,
            "travellers": 0,
            "source": "reference",
            "coverage": "whole",
        }
    ]


def test_a_setting_for_a_country_with_no_results_is_pointed_out(velox):
    settings = velox.folder / "velox.toml"
    settings.write_text("[ratings]\nweights = { America = 2 }\n")
    said = velox("countries").stderr
    settings.unlink()
    assert "velox.toml names AMERICA, with no results. The countries are USA." in said


def test_a_career_adds_up_to_its_rating(velox):
    horse = max(velox.table("ratings"), key=lambda row: row["starts"])
    races = pd.DataFrame(velox.table("horse", horse["horse"].upper()))
    assert len(races) == horse["starts"]
    assert (races["money"] / races["cohort_money"]).mean() == pytest.approx(horse["rating"])


def test_a_dead_heat_shows_its_shared_money(velox):
    (race,) = velox.table("horse", "twin one")
    worth = [place**-1.5 for place in range(1, 6)]
    assert race["money"] == pytest.approx(9000 * (worth[0] + worth[1]) / 2 / sum(worth))


def test_names_are_only_text_and_namesakes_are_told_apart_by_id(velox):
    assert "Hip 10 at fall" in velox("horse", "O'Hare; drop table 100%").stderr
    assert "No horse named" in velox("horse", "%", status=1).stderr
    ids = [row["horse_id"] for row in velox.table("ratings") if row["horse"] == "Namesake"]
    assert all(horse_id in velox("horse", "Namesake", status=1).stderr for horse_id in ids)
    assert sorted(velox.table("horse", horse_id)[0]["position"] for horse_id in ids) == ["4", "non_finisher"]


def test_a_merge_is_made_by_a_command_and_can_be_undone(velox):
    twins = "select starts from build.horse_ratings where horse like 'Twin%' order by 1"
    (match,) = [row["match_id"] for row in velox.table("matches", "list") if "at once" in row["reason"]]
    velox("matches", "accept", match)
    assert match not in [row["match_id"] for row in velox.table("matches", "list")]
    assert rebuilt(velox, twins) == [(2,)]
    velox("matches", "undo", match)
    assert rebuilt(velox, twins) == [(1,), (1,)]
    assert "no decision" in velox("matches", "undo", match, status=1).stderr


def test_lots_are_linked_and_parted_by_commands(velox):
    (made,) = [row["match_id"] for row in velox.table("matches", "list", "--all") if row["status"] == "linked"]
    assert "no match nonsense" in velox("matches", "reject", made, "nonsense", status=1).stderr
    assert "rejected" not in [row["status"] for row in velox.table("matches", "list", "--all")]
    velox("matches", "reject", made)
    ids = {row["horse"]: row["horse_id"] for row in velox.table("ratings")}
    velox("matches", "link", "fall", "011", ids["Namesake"])
    links = rebuilt(velox, "select hip, horse_id from build.lot_links where horse_id is not null")
    assert links == [("11", ids["Namesake"])]


def test_the_reference_country_outlasts_a_larger_import(velox, tmp_path):
    larger = simulate_world(12_000, countries=SIX_COUNTRIES[2:3], seasons=range(2008, 2010))
    larger.in_velox_layout().to_pandas().to_csv(tmp_path / "gb.csv", index=False)
    velox("import", "results", tmp_path / "gb.csv")
    weights = rebuilt(velox, "select country, weight, source from build.country_weights order by 1")
    assert weights == [("GB", None, "none"), ("USA", 1, "reference")]
