"""Kills, crashes and full disks. benchmarks/recovery.py deals more of the same blows, and deals them to the daemon."""

import random
import subprocess
import sys
import threading
from contextlib import ExitStack

import psutil
import pytest
from old_home import BACKUP

from benchmarks import recovery_trials as trials
from benchmarks.recovery_stud import write_stud
from benchmarks.recovery_trials import Trial
from velox_assets.storage import registry, schema
from velox_assets.storage.outages import DatabaseLost
from velox_assets.storage.processes import is_alive
from velox_assets.storage.registry import Provenance, Registry
from velox_assets.storage.turn import take_turn
from velox_assets.storage.versions import moved_aliases


@pytest.fixture(scope="module")
def stud(tmp_path_factory):
    write_stud(folder := tmp_path_factory.mktemp("stud"))
    return folder


@pytest.fixture(scope="module")
def velox(new_velox):
    with new_velox() as velox:
        velox("restore", BACKUP)
        yield velox


def stop(*_, **__):
    raise KeyboardInterrupt


def test_kills_of_the_command_and_the_database_end_in_the_tables_of_a_calm_run(stud, tmp_path):
    with Trial(tmp_path / "calm", stud) as trial:
        steps, calm = trials.run_calmly(trial), trial.contents()
    assert all(calm[name] for name in ("records.walk_features", "models.promotions", "models.scores"))
    with Trial(tmp_path / "killed", stud) as trial:
        kills = list(trials.run_under_kills(trial, steps, 4, random.Random(0)))
        assert trial.contents() == calm, kills
    assert {kill.split(",")[0] for kill in kills} == {"command", "database"}


def test_a_holder_that_outlives_the_database_writes_no_more_and_keeps_others_out(velox):
    home, order = velox.home, []

    def take_next_turn():
        with take_turn(velox.home):
            order.append("next")

    waiter = threading.Thread(target=take_next_turn)
    with take_turn(home):
        trials.kill_database(home, random.Random(0))
        home.server.url()
        waiter.start()
        for write in (lambda: velox.home.db.execute("select 1"), lambda: home.db.read("select 1")):
            with pytest.raises(DatabaseLost):
                write()
        waiter.join(1)
        order.append("holder")
    waiter.join()
    assert order == ["holder", "next"]


def test_results_that_a_crash_emptied_are_read_again_though_another_import_follows(velox, write, monkeypatch):
    def results(day):
        rows = [f"2023-05-0{day},GB,Ascot,1,{place},Horse {day}{place},9000" for place in range(1, 7)]
        return write(f"{day}.csv", "date,country,course,race,position,horse,purse", *rows)

    with monkeypatch.context() as killed:
        killed.setattr("velox_assets.storage.records.publish_results", stop)
        velox("import", "results", results(1), status=1)
    assert velox.home.db.value("select count(*) from landing.results") == 6
    trials.kill_database(velox.home, random.Random(0))
    assert velox.home.db.value("select count(*) from landing.results") == 0
    velox("import", "results", results(2))
    assert velox.home.db.value("select count(*) from records.results where date >= '2023-05-01'") == 12


@pytest.mark.parametrize(
    ("predictor", "last_step"), [("a", "log_batch"), ("b", "create_model_version"), ("c", "update_model_version")]
)
def test_a_training_that_was_killed_leaves_no_version_and_no_alias(velox, monkeypatch, predictor, last_step):
    home = velox.home
    models = Registry(home)
    done = getattr(models.client, last_step)

    def train():
        origin = Provenance(predictor, "2024-01-01", True, "recipe", "table", "a target")
        version = models.register(origin, {}, {"auc": 0.7}, {registry.BUNDLE_FILE: b"bundle"}, "A card.")
        models.record_verdict(predictor, version, promote=True, reason="It passed.")

    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        killed.setattr(models.client, last_step, lambda *given, **named: stop(done(*given, **named)))
        train()
    assert moved_aliases(home.db) == {}
    train()
    [version] = models.client.search_model_versions(f"name = '{predictor}'")
    assert (int(version.version), version.tags["gate"]) == (1, "passed")
    assert models.client.get_model_version_by_alias(predictor, "champion").run_id == version.run_id
    runs = models.client.search_runs([models.client.get_experiment_by_name(predictor).experiment_id])
    assert [run.info.run_id for run in runs] == [version.run_id]
    assert len(list(home.store.keys(f"mlflow/{predictor}"))) == 1


def test_tables_that_a_library_was_killed_while_making_are_made_again(new_velox):
    with new_velox() as velox:
        db = velox.home.db
        with pytest.raises(KeyboardInterrupt), schema.library_tables(db, "mlflow"):
            stop(db.execute("create table mlflow.experiments ()"))
        [default] = Registry(velox.home).client.search_experiments()
        assert default.artifact_location == "mlflow-artifacts:/0"


def test_the_next_turn_ends_a_dbt_that_outlived_its_command(velox, tmp_path):
    project = velox.home.folder("dbt") / "project"
    project.mkdir()
    command = [sys.executable, "-c", "import time; time.sleep(60)", "dbt", "build"]
    with subprocess.Popen(command, cwd=project) as ours, subprocess.Popen(command, cwd=tmp_path) as anothers:
        with take_turn(velox.home):
            alive = [is_alive(psutil.Process(each.pid)) for each in (ours, anothers)]
        anothers.kill()
    assert alive == [False, True]


def test_a_full_disk_is_named_and_sets_no_file_aside(new_velox, stud):
    with ExitStack() as stack:
        velox = stack.enter_context(new_velox())
        try:
            for name, megabytes in (("store", 40), ("postgres", 200)):
                stack.enter_context(trials.small_disk(velox.folder / name, megabytes))
        except subprocess.CalledProcessError:
            pytest.skip("a small disk cannot be mounted here")
        stack.callback(velox, "down")
        for name in ("postgres", "store", "postgres"):
            with trials.filled(velox.folder / name):
                said = velox("import", "results", stud / "results", status=1).stderr
            assert f"The disk that holds {velox.folder / name} is full" in said.splitlines()[-1]
        velox("import", "results", stud / "results")
        rows = sum(len(file.read_text().splitlines()) - 1 for file in (stud / "results").iterdir())
        assert velox.home.db.value("select count(*) from records.results") == rows
