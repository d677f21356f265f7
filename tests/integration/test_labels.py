"""Labels through the real dbt project, on one small simulated country."""

import datetime as dt

import dagster as dg
import numpy as np
import pytest

from velox_assets.definitions import build_definitions
from velox_assets.demo.breeding import breed
from velox_assets.demo.racing import race
from velox_assets.storage.dbt import prepare_project, run_dbt
from velox_ml.models.predictors import PREDICTORS


@pytest.fixture(scope="module")
def rated(new_velox, tmp_path_factory):
    rng, file = np.random.default_rng(0), tmp_path_factory.mktemp("results") / "results.csv"
    results = race(breed({"GB": 500}, range(2014, 2020), 0.5, rng), dt.date(2022, 12, 31), rng)
    results.to_csv(file, index=False)
    with new_velox() as velox:
        velox("import", "results", file)
        velox("update")
        velox.results = results
        yield velox


def files_in_store(velox):
    return {path for path in (velox.folder / "store").rglob("*") if path.is_file()}


def test_the_graph_runs_from_files_to_scores_and_every_asset_is_described(rated):
    graph = build_definitions(rated.home).resolve_asset_graph()
    assert graph.get_all_asset_keys() == graph.materializable_asset_keys
    behind_scores = dg.AssetSelection.assets("scores").upstream().resolve(graph)
    assert {"landed_results", "landed_media", "pedigrees", *PREDICTORS} <= {key.path[0] for key in behind_scores}
    assert [node.key for node in graph.asset_nodes if not node.description] == []
    warnings = {key.name for key in graph.asset_check_keys if not graph.get_check_spec(key).blocking}
    assert warnings == {"media_are_like_training", "results_are_recent", "champions_are_recent"}


def test_dbts_unit_tests_pass(rated):
    done = run_dbt(prepare_project(rated.home), "test", "--select", "test_type:unit", "--target-path", "unit")
    assert "PASS=9 WARN=0 ERROR=0" in done.stdout, done.stdout


def test_the_table_is_the_elite_and_as_many_of_the_worst_less_the_holdout(rated):
    held = {
        row.key.removeprefix("horse ") for row in rated.home.db.rows("select key from models.holdout where held_out")
    }
    horses = rated.table("ratings")
    assert len(held) / len(horses) == pytest.approx(0.2, abs=0.03)
    free = sorted((row["rating"], row["horse_id"]) for row in horses if row["label"] and row["horse_id"] not in held)
    elite = [horse_id for rating, horse_id in free if rating >= 3]
    assert len(elite) > 30
    worst = [horse_id for _, horse_id in free[: len(elite)]]
    assert {row["horse_id"] for row in rated.table("models", "table", "pedigree")} == {*elite, *worst}


def test_a_file_that_fails_its_suite_changes_nothing(rated, tmp_path):
    before, stored = rated.table("ratings"), files_in_store(rated)
    rated.results.head(300).assign(birth_year=1960).to_csv(tmp_path / "implausible.csv", index=False)
    assert "implausible.csv" in rated("import", "results", tmp_path / "implausible.csv", status=1).stderr
    assert "Nothing to do" in rated("update").stderr
    assert files_in_store(rated) == stored
    assert rated.table("ratings") == before


def test_a_failed_dbt_test_leaves_the_published_labels_as_they_were(rated):
    before, db = rated.table("ratings"), rated.home.db
    db.execute("update build.horse_ratings set rating = -rating")
    (rated.folder / "velox.toml").write_text("[labels]\naging_days = 4000\n")
    assert "ratings_are_finite_and_not_negative" in rated("update", status=1).stderr
    assert rated.table("ratings") == before

    db.execute("update build.horse_ratings set rating = -rating")
    rated("update")
    assert {row["birth_year"] for row in rated.table("ratings") if row["label"]} < {row["birth_year"] for row in before}


def test_an_earlier_date_uses_only_earlier_races_and_trains_nothing(rated):
    held = rated.home.db.rows("select * from models.holdout order by key")
    assert "nothing was trained or scored" in rated("update", "--as-of", "2020-06-30").stderr
    assert sum(row["starts"] for row in rated.table("ratings")) == (rated.results["date"] <= "2020-06-30").sum()
    assert rated.home.db.rows("select * from models.holdout order by key") == held
