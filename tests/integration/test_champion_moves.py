"""Pedigree champions of simulated horses, under what users do to catalogues and in MLflow. The tests run in order."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from velox_assets.defs.scoring.champions import unready_sales
from velox_assets.demo.breeding import breed
from velox_assets.demo.racing import race
from velox_assets.storage.inputs import load_takes
from velox_assets.storage.populations import load_population
from velox_assets.storage.registry import Registry
from velox_assets.storage.takes import TakeWork, index_takes, save_take
from velox_assets.storage.versions import champion_of
from velox_assets.upkeep.training import training_waiting


@pytest.fixture(scope="module")
def velox(new_velox, tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("stud")
    foals = breed({"GB": 600}, range(2014, 2021), 1.0, rng)
    race(foals, dt.date(2022, 12, 31), rng).to_csv(folder / "results.csv", index=False)
    crops = dict(list(foals.groupby("birth_year")))
    strangers = pd.DataFrame({"sire": crops[2016]["sire"], "dam": [f"Stranger {n}" for n in range(600)]})
    with new_velox() as velox:

        def catalogue(sale, lots, date, *options):
            lots = lots.reindex(columns=["sex", "sire", "dam", "birth_year", "status"]).dropna(axis=1, how="all")
            lots.assign(hip=range(1, len(lots) + 1)).to_csv(folder / f"{sale}.csv", index=False)
            velox("import", "catalogue", folder / f"{sale}.csv", "--sale", sale, "--date", date, *options)

        velox("import", "results", folder / "results.csv")
        catalogue("past", crops[2017][:200], "2018-09-10")
        catalogue("abroad", pd.concat([crops[2016][["sire", "dam"]][:20], strangers]), "2017-09-10")
        catalogue("mares", crops[2018].query("sex == 'filly'"), "2022-12-01")
        catalogue("cancelled", crops[2020][50:60].assign(status="out"), "2021-10-10", "--currency", "NZD")
        catalogue("now", crops[2020][:50], "2021-09-10")
        velox.uncounted = velox.table("models", "needs")
        train(velox, margin=0.02)
        velox.crops, velox.catalogue = crops, catalogue
        yield velox


def chances(velox):
    return {lot["hip"]: lot["probability"] for lot in velox.table("shortlist", "now")}


def advice(velox, predictor="pedigree"):
    return next(row["advice"] for row in velox.table("models", "needs") if row["predictor"] == predictor)


def train(velox, margin):
    """A new margin starts a training. The stud is small, so the gate is lax."""
    (velox.folder / "velox.toml").write_text(f"[training]\ngate_p = 0.1\ngate_margin_auc = {margin}\n")
    return velox("update").stderr


def test_pedigree_alone_scores_a_sale_and_one_with_no_lots_left(velox):
    assert None not in chances(velox).values()
    assert velox.table("shortlist", "cancelled") == []
    assert {row["more_labelled"] for row in velox.uncounted} == {None}


def test_a_sale_that_raced_out_of_sight_does_not_count_as_failures(velox):
    db = velox.home.db
    known = dict(db.rows("select sale, count(made_starts) from published.lot_outcomes group by sale"))
    assert known["abroad"] == 0 < known["past"]
    assert np.mean(list(chances(velox).values())) > 0.02


def test_a_runner_catalogued_only_as_a_mare_still_teaches(velox):
    mares = """select count(*) from published.populations join published.lot_links as lots using (horse_id)
               where predictor = 'pedigree' and lots.sale = 'mares'"""
    assert velox.home.db.value(mares) > 100


def test_a_horse_has_one_fold_in_every_predictor(velox):
    home = velox.home
    one, other = (load_population(home.db, name, home.settings.training).horses for name in ("pedigree", "distance"))
    assert dict(zip(one.number, one.fold, strict=True)) == dict(zip(other.number, other.fold, strict=True))
    assert np.ptp(np.bincount(one.fold[(one.weight > 0) & (one.elite == 1)])) <= 1


def test_labels_of_unsettled_crops_are_named_in_the_advice(velox):
    home = velox.home
    cardio = "select * from published.populations where predictor = 'pedigree' and not settled and elite limit 7"
    home.db.execute(f"create temp table young as {cardio}; update young set predictor = 'cardio'")
    home.db.execute("insert into published.populations table young")
    assert "Another 7 have labels" in advice(velox, "cardio")
    home.db.execute("delete from published.populations where predictor = 'cardio'")


def test_a_southern_lot_with_no_foaling_date_is_aged_from_october(velox):
    home, sales = velox.home, ("cancelled", "now")
    takes = [TakeWork(sale, "photo", sale, "photo.jpg", sale, None) for sale in sales]
    for take in takes:
        row = (take.take_id, "photo", take.sale, "1", "2022-01-30", take.file, take.sha256)
        home.db.execute("insert into records.takes values %s", [row])
        save_take(home, take, {}, {}, {})
    index_takes(home, takes)
    ages_days = load_takes(home, "photo", None, [[sale] for sale in sales]).age_days
    home.db.execute("delete from records.takes")
    assert ages_days.tolist() == [(dt.date(2022, 1, 30) - dt.date(2020, month, 1)).days for month in (10, 4)]


def test_a_refusal_under_a_new_target_is_not_tried_again_every_month(velox):
    home = velox.home
    champion = champion_of(home.db, "pedigree")
    home.db.execute(
        """create temp table refused as select * from models.versions where predictor = 'pedigree';
           update refused set (version, alias, passed, as_of, training_table) = (99, null, false, '2000-01-01', '');
           insert into models.versions table refused"""
    )
    assert training_waiting(home, "pedigree")
    retarget = "update models.versions set target = %s where predictor = 'pedigree' and version = 1"
    home.db.execute(retarget, ["another"])
    waiting = training_waiting(home, "pedigree")
    home.db.execute(f"{retarget}; delete from models.versions where version = 99", [champion.target])
    assert not waiting


def test_a_sale_waits_for_the_champions_own_pose_model(velox):
    home = velox.home
    home.db.execute(
        """insert into records.pose_models values ('old', now(), false, '', 0, 0), ('new', now(), true, '', 0, 0);
           insert into records.walks values ('walk', 'now', '1', null, 'walk.mp4', 'video')"""
    )
    found = []
    for pose_model in ("old", "new", None):
        home.db.execute("update models.versions set pose_model = %s", [pose_model])
        found.append(unready_sales(home))
    home.db.execute("delete from records.walks; delete from records.pose_models")
    assert found == [{"now"}, set(), set()]


def test_a_model_deleted_in_mlflow_is_trained_again_under_a_new_number(velox):
    client = Registry(velox.home).client
    client.delete_registered_model("distance")
    client.delete_experiment(client.get_experiment_by_name("distance").experiment_id)
    said = train(velox, margin=-0.5)
    assert "distance version 2 is the champion" in said
    assert "pedigree version 2 is not promoted" in said
    assert "deleted in MLflow" in velox("models", "rollback", "distance", status=1).stderr


def test_a_removed_alias_is_named_and_a_rollback_puts_it_back(velox):
    before = chances(velox)
    Registry(velox.home).client.delete_registered_model_alias("pedigree", "champion")
    assert "its alias was removed" in velox("update").stderr
    assert "velox models rollback pedigree" in advice(velox)
    velox("models", "rollback", "pedigree")
    assert chances(velox) == before


def test_a_corrected_sire_is_never_scored_with_the_old_ones_figures(velox):
    before, lots = chances(velox), velox.crops[2020][:50]
    velox.catalogue("now", lots.assign(sire=lots["sire"].to_numpy()[::-1]), "2021-09-10")
    assert "keep their earlier scores" in velox("models", "promote", "pedigree", 2).stderr
    assert chances(velox) == before
    assert "velox update" in velox("shortlist", "now").stderr
    assert {lot["model_version"] for lot in velox.table("shortlist", "past")} - {None} == {2}


def test_a_damaged_past_champion_is_no_rival_and_a_damaged_champion_is_named(velox):
    home = velox.home
    home.store.remove(
        home.db.value("select bundle_key from models.versions where (predictor, version) = ('pedigree', 1)")
    )
    assert "pedigree version 3 is the champion" in train(velox, margin=0.5)
    assert {lot["model_version"] for lot in velox.table("shortlist", "now")} == {3}

    home.store.write(champion_of(home.db, "pedigree").bundle_key, b"damaged")
    said = velox("models", "promote", "distance", 2, status=1).stderr
    assert "pedigree version 3 is missing or damaged" in said
    assert "Traceback" not in said
