"""What is stale, what the daemon would do next, and what the user is told."""

import datetime as dt
import shutil

import numpy as np
import pytest
from webhooks import webhook

from velox_assets.demo.breeding import breed
from velox_assets.demo.racing import race
from velox_assets.storage import attempts
from velox_assets.storage.instance import open_instance
from velox_assets.upkeep import turns
from velox_assets.upkeep.notices import deliver, tell
from velox_assets.upkeep.standing import standing
from velox_assets.upkeep.turns import may_run, next_turn, set_hold
from velox_assets.upkeep.work import Work

TODAY = dt.date.today()
SHUT = TODAY - dt.timedelta(days=92)


@pytest.fixture(scope="module")
def velox(new_velox, tmp_path_factory):
    """A home that was last updated three months ago. One crop has aged in since."""
    rng, file = np.random.default_rng(0), tmp_path_factory.mktemp("results") / "results.csv"
    results = race(breed({"GB": 150}, range(TODAY.year - 7, TODAY.year - 2), 0.5, rng), SHUT, rng)
    results.to_csv(file, index=False)
    with new_velox() as velox:
        velox("import", "results", file)
        age = (SHUT - dt.date(TODAY.year - 4, 1, 1)).days
        (velox.folder / "velox.toml").write_text(f"[labels]\naging_days = {age + 1}\n")
        velox("update", "--as-of", SHUT)
        yield velox


def turn(velox):
    now = next_turn(velox.home)
    return now and now.stage.name


def aged_in(velox):
    return {row["birth_year"] for row in velox.table("ratings") if row["label"]}


def test_the_daemon_leaves_a_past_date_alone_until_it_is_started_again(velox):
    assert turn(velox) is None
    assert (may_run(velox.home, "rate"), may_run(velox.home, "publish_ratings")) == (False, True)
    assert "past date" in velox.table("status")["advice"]
    set_hold(velox.home, held=False)
    assert turn(velox) == "rate"
    assert velox.table("status")["stale"] == ["Rating horses"]


def test_a_failed_stage_stops_those_after_it_waits_longer_each_time_and_is_told_once(velox, monkeypatch):
    before, rules = velox.table("ratings"), (velox.folder / "velox.toml").read_text()
    (velox.folder / "velox.toml").write_text(rules + "[ratings]\nreference_country = 'JPN'\n")
    with webhook() as hook:
        monkeypatch.setenv("VELOX_WEBHOOK_URL", hook.url)
        velox("update", status=1)
        assert turn(velox) == "rate"
        velox("update", status=1)
        assert turn(velox) is None
    assert [(each["event"], each["stage"]) for each in hook.heard] == [("failure", "rate")]
    state = velox.table("status")
    assert state["failed"][0].startswith("Rating horses: ")
    assert "JPN" in state["failed"][0]
    assert state["advice"].startswith("The last good tables and scores stand.")
    assert (velox.table("ratings"), may_run(velox.home, "label")) == (before, False)
    velox.home.db.execute("update velox.attempts set ended_at = ended_at - interval '61 seconds'")
    assert turn(velox) == "rate"
    (velox.folder / "velox.toml").write_text(rules)


def test_horses_age_in_with_no_new_file(velox):
    before = aged_in(velox)
    velox("update")
    assert aged_in(velox) - before == {TODAY.year - 4}
    state = velox.table("status")
    assert (turn(velox), state["stale"], state["failed"], state["advice"]) == (None, [], [], "All is up to date.")


def test_old_results_are_named_though_every_table_is_fresh(velox):
    [old] = velox.table("status")["old"]
    assert old.startswith("The results of GB end on ")
    check = "select execution_status from dagster.asset_check_executions where check_name = 'results_are_recent'"
    assert velox.home.db.value(f"{check} order by id desc limit 1") == "FAILED"


def test_a_freshness_policy_makes_its_stage_stale(velox):
    back = """update dagster.event_logs set timestamp = timestamp - %s where asset_key = '["published_labels"]'"""
    velox.home.db.execute(back, [dt.timedelta(hours=25)])
    assert turn(velox) is None
    velox.home.db.execute(back, [dt.timedelta(hours=2)])
    assert turn(velox) == "label"
    velox.home.db.execute(back, [-dt.timedelta(hours=27)])


def test_a_run_is_running_while_the_lock_is_held_and_otherwise_was_killed(velox):
    db = velox.home.db
    attempt = attempts.begin(db, "label", attempts.latest(db, "label").inputs, "a run")
    with db.lock(attempts.CHANGING):
        assert velox.table("status")["running"] == ["Building labels and training tables"]
    assert velox.table("status")["failed"] == [f"Building labels and training tables: {attempts.STOPPED}"]
    assert turn(velox) == "label"
    attempts.end(db, attempt, None)


def test_clips_that_keep_coming_do_not_starve_those_that_were_taken(velox, monkeypatch):
    db, due = velox.home.db, {"inbox_media", "extract_walks", "score"}
    monkeypatch.setattr(turns, "due_work", lambda stage, _: [Work(inputs="stream")] * (stage.name in due))
    attempts.end(db, attempts.begin(db, "score", "stream", "a run"), None)
    ran = []
    for _ in range(4):
        ran.append(turn(velox))
        attempts.end(db, attempts.begin(db, ran[-1], "stream", "a run"), None)
        due -= {ran[-1]} - {"inbox_media"}
    assert ran == ["inbox_media", "extract_walks", "score", "inbox_media"]


def test_a_stopped_inbox_sensor_holds_up_nothing_else_and_is_named(velox):
    from dagster._core.definitions.run_request import InstigatorType
    from dagster._core.remote_origin import (
        RegisteredCodeLocationOrigin,
        RemoteInstigatorOrigin,
        RemoteRepositoryOrigin,
    )
    from dagster._core.scheduler.instigation import InstigatorState, InstigatorStatus

    folder, rules = velox.folder / "inbox/results", (velox.folder / "velox.toml").read_text()
    folder.mkdir(parents=True)
    (folder / "june.csv").touch()
    (velox.folder / "velox.toml").write_text(rules + "[upkeep]\nsettle_s = 0\n")
    assert turn(velox) == "inbox_results"
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("velox"), "__repository__")
    origin = RemoteInstigatorOrigin(repository, "results_inbox")
    with open_instance(velox.home) as instance:
        instance.add_instigator_state(InstigatorState(origin, InstigatorType.SENSOR, InstigatorStatus.STOPPED))
    assert turn(velox) is None
    assert standing(velox.home, daemon=True).advice.startswith("Start the sensor results_inbox in Dagster's UI")
    shutil.rmtree(folder)
    (velox.folder / "velox.toml").write_text(rules)


def test_an_update_waits_for_a_file_that_was_just_copied_and_says_what_became_of_it(velox):
    rules = (velox.folder / "velox.toml").read_text()
    (velox.folder / "velox.toml").write_text(rules + "[upkeep]\nsettle_s = 2\n")
    (velox.folder / "inbox/catalogues").mkdir(parents=True)
    (file := velox.folder / "inbox/catalogues/autumn.csv").write_text("hip,dam\n1,Elm\n")
    assert "catalogues/autumn.csv: A new sale needs its first day." in velox("update").stderr
    file.unlink()
    (velox.folder / "velox.toml").write_text(rules)


def test_notices_wait_for_a_webhook_that_is_down_and_never_show_its_address(velox, monkeypatch):
    with webhook() as hook:
        monkeypatch.setenv("VELOX_WEBHOOK_URL", hook.url)
        home, hook.status = velox.home, 503
        tell(home, "failure", "first <!channel>")
        tell(home, "failure", "second")
        deliver(home)
        said = velox("status").stdout
        assert "status 503" in said
        assert "secret-token" not in said
        hook.status = 200
        home.db.execute("update velox.notices set tried_at = tried_at - interval '61 seconds'")
        deliver(home)
    assert [each["text"] for each in hook.heard] == ["Velox: first ‹!channel›", "Velox: second"]
    assert velox.table("status")["failed"] == []
