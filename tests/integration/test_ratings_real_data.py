"""New Zealand, Hong Kong, the rpscrape days and Keeneland's catalogue, through the commands."""

import datetime as dt
import tarfile

import pandas as pd
import pyarrow.compute as pc
import pytest

from velox_ml.ratings.pipeline import rate_results
from velox_ml.ratings.rules import RatingRules


@pytest.fixture(scope="module")
def velox(new_velox, shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    for name in ("new_zealand_2018_2021", "rpscrape_2025"):
        with tarfile.open(shared / "results" / f"{name}.tar.gz") as archive:
            archive.extractall(folder / name, filter="data")
    with new_velox() as velox:
        (velox.folder / "velox.toml").write_text('[ratings]\nreference_country = "NZ"\n')
        velox("import", "results", folder, shared / "results" / "hong_kong_2016_2024.csv.gz")
        catalogue = shared / "sales" / "keeneland_september_2024_lots.csv.gz"
        velox("import", "catalogue", catalogue, "--sale", "keeneland", "--date", "2024-09-09")
        velox("update")
        yield velox


@pytest.fixture(scope="module")
def results(velox):
    return velox.home.db.read("select * from records.results")


@pytest.fixture(scope="module")
def new_zealand(results):
    return results.filter((pc.field("country") == "NZ") & pc.field("source_id").is_valid())


@pytest.fixture(scope="module")
def published(velox):
    return pd.DataFrame(velox.table("ratings")).set_index("horse_id")


def against_official_ratings(rating, new_zealand):
    flat = new_zealand.filter(pc.field("is_flat")).to_pandas()
    peak = flat.groupby("source_id")["official_rating"].max().fillna(0)
    return rating.corr(peak[rating.index], method="spearman")


def test_new_zealands_ratings_follow_its_handicapper(published, new_zealand):
    labelled = published[published["label"].notna()]
    assert len(labelled) == 6303
    assert against_official_ratings(labelled["rating"], new_zealand) >= 0.85
    assert (labelled["label"] == "elite").mean() == pytest.approx(0.046, abs=0.002)


def test_the_per_year_basis_gives_its_published_figures(new_zealand):
    rated = rate_results(new_zealand, RatingRules(basis="per_year")).ratings.to_pandas().set_index("horse_id")
    rating = rated.loc[rated["starts"] >= 3, "rating"]
    assert against_official_ratings(rating, new_zealand) == pytest.approx(0.839, abs=0.005)
    assert (rating >= 3).mean() == pytest.approx(0.082, abs=0.003)


def test_other_countries_days_change_no_new_zealand_rating_or_label(published, new_zealand):
    alone = rate_results(new_zealand).ratings.to_pandas().set_index("horse_id")
    together = published.loc[alone.index]
    assert (together["starts"] > alone["starts"]).any(), "some went on to race in Hong Kong"
    assert together["rating"].to_numpy() == pytest.approx(alone["rating"].to_numpy())
    labels = alone["rating"].ge(3).map({True: "elite", False: "non_elite"})[alone["starts"] >= 3]
    assert published["label"].dropna().to_dict() == labels.to_dict()


@pytest.mark.parametrize(
    ("choose", "reason"),
    [
        (pc.match_substring_regex(pc.field("race_class"), "Group|Listed"), "stakes races"),
        (pc.day_of_week(pc.field("date")) == 5, "on Saturdays"),
        (pc.day_of_week(pc.field("date")) != 5, "better races were missing"),
        (pc.field("purse") <= 15_000, "better races were missing"),
        (pc.match_substring_regex(pc.day(pc.field("date")).cast("string"), "[147]$"), "higher official rating"),
        ((pc.field("course") == "Ellerslie") & (pc.field("date") >= dt.date(2019, 8, 1)), "start only once"),
        (pc.day_of_week(pc.field("date")) != 2, "higher official rating"),
    ],
    ids=["stakes", "Saturdays", "no Saturdays", "low purses", "a third of days", "one course", "no Wednesdays"],
)
def test_part_of_new_zealand_gives_no_labels_and_says_why(new_zealand, choose, reason):
    rated = rate_results(new_zealand.filter(choose))
    assert len(rated.ratings) > 1000
    assert rated.ratings["unlabelled_reason"].null_count == 0
    assert all(reason in text for text in rated.coverage["reason"].to_pylist())


def test_stakes_races_are_known_without_their_class(new_zealand):
    stakes = new_zealand.filter(pc.match_substring_regex(pc.field("race_class"), "Group|Listed"))
    unnamed = stakes.set_column(stakes.column_names.index("race_class"), "race_class", stakes["currency"])
    assert all("race numbers show" in text for text in rate_results(unnamed).coverage["reason"].to_pylist())


def test_the_rpscrape_days_give_no_labels(results):
    rated = rate_results(results.filter(pc.field("source_id").is_null()))
    assert len(rated.ratings) > 7000
    assert rated.ratings["unlabelled_reason"].null_count == 0
    assert not any(rated.coverage["whole"].to_pylist())


def test_hong_kongs_seasons_are_whole_and_the_commands_say_why_it_has_no_labels(velox):
    whole = [row["season"] for row in velox.table("countries", "--seasons") if row["country"] == "HK" and row["whole"]]
    assert whole == list(range(2015, 2024))
    said = velox("ratings", "--top", 1).stderr
    assert "unlabelled: HK has no country weight" in said
    assert "GB 2025 is only partly covered: it has results for only 4 weeks" in said


def test_keeneland_hips_find_their_careers_and_no_others(velox):
    linked = {lot["hip"]: lot["horse"] for lot in velox.table("lots", "keeneland") if lot["starts"]}
    assert linked == {"575": "Major Neigh Sayer", "1325": "Paris Carver", "3536": "Wyle Cop"}
    assert velox.table("matches", "list") == []


def test_a_career_adds_up_to_its_rating(velox, published):
    races = pd.DataFrame(velox.table("horse", "melody belle"))
    (rating,) = published.loc[published["horse"] == "Melody Belle", "rating"]
    assert (races["money"] / races["cohort_money"] * races["weight"]).mean() == pytest.approx(rating)


def test_an_exported_horse_is_found_under_either_name(velox):
    races = velox.table("horse", "Solid Impact")
    assert races == velox.table("horse", "Explosively")
    assert [(race["country"], race["counts"]) for race in races] == [("NZ", True), ("NZ", True), ("HK", False)]
