"""The main job, on simulated horses, as a user runs it. One demo serves every test, in order."""

import datetime as dt
import json
import re
import shutil
import time
from urllib.parse import urlsplit

import dagster as dg
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from webhooks import webhook

from velox_assets.demo.stud import SIZES, simulate
from velox_assets.demo.walks import write_walk
from velox_assets.settings import load_settings
from velox_assets.storage.home import Home
from velox_assets.storage.instance import open_instance
from velox_assets.storage.registry import Registry
from velox_ml.models.predictors import PREDICTORS
from velox_ml.ratings.rules import DISTANCE_CATEGORIES

SEED = 11


@pytest.fixture(scope="module")
def demo(new_velox):
    with new_velox() as velox:
        velox.printed = velox.process("demo", "--seed", SEED)
        velox.stud = simulate(SIZES["small"], SIZES["small"].signal, SEED, dt.date.today())
        yield velox


def home_of(demo):
    return Home(load_settings(home=demo.folder, demo=True))


def champions(demo):
    return {row["predictor"]: row["version"] for row in demo.table("--demo", "models", "list") if row["alias"]}


def shortlist(demo, *options):
    return pd.DataFrame(demo.table("--demo", "shortlist", "demo", *options))


def test_it_prints_a_shortlist_and_says_that_the_horses_are_simulated(demo):
    header, *lots = demo.printed.stdout.splitlines()
    columns = "rank hip sire dam sex probability low high lift distance_category missing model_version"
    assert header.split() == columns.split()
    assert len(lots) == 60
    assert "These horses are simulated" in demo.printed.stderr
    assert {row["predictor"] for row in demo.table("--demo", "models", "list")} == set(PREDICTORS)
    # Photos and scans are few here, and some studs leave them short of the gate.
    assert champions(demo).keys() >= {"biomechanics", "pedigree", "overall", "distance"}


def test_the_ranking_follows_hidden_ability(demo):
    hidden = demo.stud.sales[-1].lots.astype({"hip": str})
    lots = shortlist(demo).merge(hidden, on="hip")
    assert lots["probability"].notna().all()
    assert lots["probability"].corr(lots["ability"], method="spearman") > 0.6
    assert lots["distance_category"].map(DISTANCE_CATEGORIES.index).corr(lots["stamina"]) > 0.4
    for medium, count in {"walk": "walks", "photo": "photos", "cardio": "scans"}.items():
        named = lots["missing"].fillna("").str.contains(medium)
        assert named[lots[count] == 0].all()
        assert named[lots[count] > 0].sum() <= 3


def test_the_mean_probability_is_near_the_share_of_earlier_lots_that_became_elite(demo):
    elite = {row["horse"] for row in demo.table("--demo", "ratings") if row["label"] == "elite"}
    rate = pd.concat(sale.lots["horse"] for sale in demo.stud.sales[:4]).isin(elite).mean()
    assert 0.02 < rate < 0.07
    assert shortlist(demo)["probability"].mean() == pytest.approx(rate, abs=0.015)


def test_every_lot_that_raced_finds_its_own_career(demo):
    sale = demo.stud.sales[0]
    starts = sale.lots["horse"].map(demo.stud.results["horse"].value_counts()).fillna(0)
    assert [lot["starts"] or 0 for lot in demo.table("--demo", "lots", sale.name)] == starts.tolist()


def test_filters_keep_each_lots_rank_in_the_sale(demo):
    lots = shortlist(demo)
    assert shortlist(demo, "--sex", "filly", "--top", 5)["rank"].tolist() == (
        lots[lots["sex"] == "female"]["rank"].head(5).tolist()
    )
    milers = lots[lots["distance_category"] == "6-8f"]
    assert shortlist(demo, "--distance", "6-8F")["rank"].tolist() == milers["rank"].tolist()


def test_as_of_reads_what_was_said_then(demo):
    today = dt.date.today()
    pd.testing.assert_frame_equal(shortlist(demo, "--as-of", today), shortlist(demo))
    assert shortlist(demo, "--as-of", today - dt.timedelta(days=2))["probability"].isna().all()


def test_a_past_sales_scores_are_called_hindsight(demo):
    assert "hindsight" in demo("--demo", "shortlist", demo.stud.sales[0].name).stderr
    assert "hindsight" not in demo("--demo", "shortlist", "demo").stderr


def test_a_second_update_does_no_work(demo):
    demo("--demo", "update")  # In case midnight has passed.
    runs = home_of(demo).db.value("select count(*) from dagster.runs")
    assert "Nothing to do" in demo.process("--demo", "update").stderr
    assert home_of(demo).db.value("select count(*) from dagster.runs") == runs


def test_the_report_explains_its_best_lot(demo, tmp_path):
    demo("--demo", "report", "demo", "--out", tmp_path, "--videos", 1)
    sheet = pd.read_excel(tmp_path / "shortlist.xlsx")
    assert list(sheet["hip"].astype(str)) == list(shortlist(demo)["hip"].astype(str))
    assert sheet["expected_price"].notna().all()
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    figures = json.loads(re.search(r'id="figures"[^>]*>(.*?)</script>', page)[1])
    best = next(card for card in figures["report"]["cards"] if "video" in figures["media"].get(card["hip"], {}))
    assert figures["report"]["simulated"]
    assert {"biomechanics", "pedigree"} <= {each["part"] for each in best["influences"]}
    assert (best["alike_in"], len(best["alike"])) == ("biomechanics", 5)
    assert (tmp_path / figures["media"][best["hip"]]["video"]).stat().st_size > 1000


def test_a_version_has_its_plots_and_its_yardsticks(demo):
    run = next((demo.folder / "demo/store/mlflow/biomechanics").iterdir()) / "artifacts"
    plots = {"calibration", "lift", "confusion", "importance", "clusters_biomechanics"}
    assert {file.stem for file in run.glob("*.png")} == plots
    record = {row["measure"]: row["version_1"] for row in demo.table("--demo", "models", "compare", "biomechanics")}
    assert record["auc"] > max(record["auc_price_alone"], record["auc_pedigree_alone"]) > 0.5
    assert record["gait/true_positives"] + record["gait/false_negatives"] == record["tested_elite"]


def test_the_nearly_elite_score_above_the_nearly_bottom(demo):
    edges = pd.DataFrame(demo.table("--demo", "models", "edges")).groupby("edge")
    assert edges["rating"].min()["nearly elite"] >= 2.5
    assert edges["probability"].mean()["nearly elite"] > 2 * edges["probability"].mean()["nearly bottom"]


def test_a_challenger_scores_only_once_it_is_promoted_and_a_rollback_is_exact(demo):
    before = shortlist(demo)
    demo("--demo", "models", "promote", "cardio", 1)
    demo("--demo", "models", "name", "cardio", 0, "Dirt miler")
    typed = [
        lot["hip"] for lot in demo.table("--demo", "models", "scores", "demo") if lot["cardio_type"] == "Dirt miler"
    ]
    (demo.folder / "demo/velox.toml").write_text("[training]\nheads = 'global'\ngate_margin_auc = -0.3\n")
    assert "overall version 2 is not promoted" in demo("--demo", "update").stderr
    pd.testing.assert_frame_equal(shortlist(demo), before)

    demo("--demo", "models", "promote", "cardio", 2)
    assert demo.table("--demo", "models", "clusters", "cardio")[0]["name"] == "Dirt miler"
    scores = demo.table("--demo", "models", "scores", "demo")
    assert [lot["hip"] for lot in scores if lot["cardio_type"] == "Dirt miler"] == typed != []

    assert "Biggest mover" in demo("--demo", "models", "promote", "overall", 2).stderr
    assert "promoted by hand" in demo("--demo", "shortlist", "demo").stderr
    change = shortlist(demo).set_index("hip")["probability"] - before.set_index("hip")["probability"]
    assert demo.table("--demo", "models", "movers", "demo")[0]["hip"] == change.abs().idxmax()

    demo("--demo", "models", "rollback")
    pd.testing.assert_frame_equal(shortlist(demo), before, check_exact=True)
    assert "no earlier champion" in demo("--demo", "models", "rollback", "overall", status=1).stderr


def test_a_damaged_bundle_cannot_become_the_champion(demo):
    home = home_of(demo)
    key = "select bundle_key from models.versions where predictor = 'pedigree' and version = 2"
    home.store.write(home.db.value(key), b"damaged")
    assert "missing or damaged" in demo("--demo", "models", "promote", "pedigree", 2, status=1).stderr
    Registry(home).client.set_registered_model_alias("pedigree", "champion", "2")
    assert "is now put back" in demo("--demo", "update").stderr
    assert int(Registry(home).client.get_model_version_by_alias("pedigree", "champion").version) == 1


@pytest.fixture(scope="module")
def daemon(demo):
    """From here on, nothing but the daemon runs the graph."""
    with webhook() as hook:
        demo.process("--demo", "up", env={"VELOX_WEBHOOK_URL": hook.url})
        yield hook


def status(demo):
    return demo.table("--demo", "status")


def wait_until(demo, condition):
    deadline = time.monotonic() + 400
    while not condition():
        assert time.monotonic() < deadline, status(demo)
        time.sleep(2)


def wait_until_idle(demo):
    wait_until(demo, lambda: not any(map(status(demo).get, ("running", "stale", "waiting"))))


def stages_run(demo):
    return [row.stage for row in home_of(demo).db.rows("select stage from velox.attempts order by attempt_id")]


def test_moving_the_alias_in_mlflow_rescores_by_itself(demo, daemon):
    Registry(home_of(demo)).client.set_registered_model_alias("overall", "champion", "2")
    wait_until(demo, lambda: set(shortlist(demo)["model_version"]) == {2} and daemon.heard)
    assert champions(demo)["overall"] == 2
    assert [(each["event"], each["predictor"], each["version"]) for each in daemon.heard] == [
        ("promotion", "overall", 2)
    ]


def test_a_dropped_clip_ends_in_new_scores_once_it_is_whole(demo, daemon):
    before, walks = shortlist(demo).set_index("hip")["probability"], demo.folder / "demo/stud/demo/walks"
    filmed = [hip for hip in before.index if (walks / f"Hip {hip}.mp4").exists()]
    best, worst, clip = filmed[0], filmed[-1], (walks / f"Hip {filmed[0]}.mp4").read_bytes()
    earlier = len(stages_run(demo))
    (demo.folder / "demo/inbox/media/demo").mkdir()
    with (demo.folder / f"demo/inbox/media/demo/Hip {worst} again.mp4").open("wb", buffering=0) as copy:
        copy.write(clip[:2000])
        time.sleep(12)
        assert status(demo)["waiting"] == [f"media/demo/Hip {worst} again.mp4: It is still being copied."]
        copy.write(clip[2000:])
    wait_until(demo, lambda: shortlist(demo).set_index("hip")["probability"][worst] > before[worst])
    assert shortlist(demo).set_index("hip")["probability"][best] == pytest.approx(before[best])
    assert stages_run(demo)[earlier:][:5] == ["inbox_media", "land_media", "publish_media", "extract_walks", "score"]


def results_of(demo):
    return pd.read_csv(demo.folder / f"demo/stud/results/GB-{dt.date.today().year - 2}.csv")


def test_a_corrected_month_is_backfilled_and_no_other(demo, daemon):
    results = results_of(demo)
    race = results[results["date"].str[5:7] == "06"].iloc[0]
    results.loc[(results[["date", "course", "race"]] == race[["date", "course", "race"]]).all(axis=1), "purse"] *= 3
    before = {row["horse"]: row["rating"] for row in demo.table("--demo", "ratings")}
    results.to_csv(demo.folder / "demo/inbox/results/corrected.csv", index=False)
    wait_until_idle(demo)
    after = {row["horse"]: row["rating"] for row in demo.table("--demo", "ratings")}
    assert after[race["horse"]] > before[race["horse"]]
    with open_instance(home_of(demo)) as instance:
        [backfill] = instance.get_backfills()
        [run] = instance.get_runs(dg.RunsFilter.for_backfill(backfill.backfill_id))
    months = {run.tags[f"dagster/asset_partition_range_{end}"] for end in ("start", "end")}
    assert (run.is_success, months) == (True, {race["date"][:8] + "01"})
    demo.backfill_id = backfill.backfill_id


def test_a_bad_file_fails_its_check_and_changes_nothing(demo, daemon):
    before, earlier = (shortlist(demo), demo.table("--demo", "ratings")), len(stages_run(demo))
    results_of(demo).assign(position=1).to_csv(demo.folder / "demo/inbox/results/all winners.csv", index=False)
    wait_until(demo, lambda: daemon.heard[-1]["event"] == "failure")
    assert "all winners.csv" in daemon.heard[-1]["text"]
    assert [line for line in status(demo)["failed"] if "all winners.csv" in line]
    last_check = """select execution_status from dagster.asset_check_executions
                    where asset_key = '["landed_results"]' order by id desc limit 1"""
    assert home_of(demo).db.value(last_check) == "FAILED"
    assert (stages_run(demo)[earlier:], status(demo)["stale"]) == (["inbox_results", "land_results"], [])
    pd.testing.assert_frame_equal(shortlist(demo), before[0], check_exact=True)
    assert demo.table("--demo", "ratings") == before[1]


def test_a_violated_freshness_policy_starts_a_run(demo, daemon):
    wait_until_idle(demo)
    earlier = len(stages_run(demo))
    home_of(demo).db.execute(
        """update dagster.event_logs set timestamp = timestamp - interval '27 hours' where asset_key = '["scores"]'"""
    )
    wait_until_idle(demo)
    assert stages_run(demo)[earlier:] == ["score"]
    with open_instance(home_of(demo)) as instance:
        assert instance.get_runs(limit=1)[0].tags["dagster/sensor_name"] == "stale_assets"


def test_the_browser_shows_the_lineage_the_backfill_and_the_model(demo, daemon):
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    if browser_path is None:
        pytest.skip("Chromium is not on the PATH")
    state = status(demo)
    assert {urlsplit(state[name]).hostname for name in ("dagster_url", "mlflow_url")} == {"127.0.0.1"}
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path, args=quiet).new_page()
        page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
        expect.set_options(timeout=90_000)
        page.goto(f"{state['dagster_url']}/assets/labels?view=checks")
        expect(page.get_by_text("only_eligible_horses_are_labelled").first).to_be_attached()
        expect(page.get_by_text("Succeeded").first).to_be_visible()
        page.goto(
            f"{state['dagster_url']}/assets/biomechanics/stack?view=lineage&lineageScope=upstream&lineageDepth=20"
        )
        for asset in ("landed_results", "season_indices", "training_table", "walk_features"):
            expect(page.get_by_text(asset, exact=True).first).to_be_attached()
        page.goto(f"{state['dagster_url']}/runs/b/{demo.backfill_id}")
        expect(page.get_by_text("100% completed").first).to_be_visible()
        expect(page.get_by_text("results", exact=True).first).to_be_visible()
        page.goto(f"{state['mlflow_url']}/#/models/biomechanics/versions/1")
        for text in ("champion", "AUC within sale days", "simulated horses"):
            expect(page.get_by_text(text).first).to_be_visible()
        expect(page.locator('img[src*="lift.png"]')).to_have_js_property("naturalWidth", 600)


def test_down_leaves_no_process(demo):
    pids = [json.loads(file.read_text())["pid"] for file in (demo.folder / "demo/services").glob("*.json")]
    pids.append(int((demo.folder / "demo/postgres/data/postmaster.pid").read_text().split()[0]))
    started = [member for pid in pids for member in (psutil.Process(pid), *psutil.Process(pid).children(True))]
    demo.process("down")
    alive = psutil.wait_procs(started, timeout=3)[1]
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_a_withdrawn_lot_leaves_the_shortlist_and_earlier_scores_are_kept(demo, tmp_path):
    before, sale = shortlist(demo), demo.stud.sales[-1]
    catalogue = sale.catalogue()
    catalogue.loc[catalogue["Hip"] == int(before["hip"][0]), "Purchaser"] = "Out"
    catalogue.to_csv(tmp_path / "outs.csv", index=False)
    demo("--demo", "import", "catalogue", tmp_path / "outs.csv", "--sale", "demo", "--date", sale.date)
    demo("--demo", "update")
    after = shortlist(demo)
    assert after["hip"].tolist() == before["hip"][1:].tolist()
    assert after["probability"].tolist() == pytest.approx(before["probability"][1:].tolist(), nan_ok=True)
    kept = "select count(*) from models.scores join models.scorings using (scoring_id) where sale = 'demo'"
    assert [row.count for row in home_of(demo).db.rows(f"{kept} group by scoring_id order by scoring_id")][-2:] == [
        60,
        59,
    ]
    assert len(demo.table("--demo", "models", "list")) == 2 * len(PREDICTORS)


def test_media_of_real_horses_or_of_another_age_count_as_missing(demo, shared, tmp_path):
    files = [*sorted((shared / "tracks/auburn").iterdir())[:30], *sorted((shared / "walk/auburn").iterdir())[:2]]
    hips = {stem: hip for hip, stem in enumerate(dict.fromkeys(file.stem for file in files), 1)}
    lots = pd.DataFrame({"hip": hips.values(), "file": hips.keys(), "dam": hips.keys()})
    lots.to_csv(tmp_path / "lots.csv", index=False)
    demo("--demo", "import", "catalogue", tmp_path / "lots.csv", "--sale", "real", "--date", "2021-04-01")
    demo("--demo", "import", "media", *files, "--sale", "real", "--manifest", tmp_path / "lots.csv", "--fps", 15)
    # As like the simulated ones as a clip can be, and still not one that the demo made.
    write_walk(tmp_path / "Hip 1.mp4", trace=2, backdrop=0, seed=1, keypoints="tracked")
    demo("--demo", "import", "media", *tmp_path.glob("Hip 1.*"), "--sale", "real")
    sale = demo.stud.sales[4]
    late = sale.date + dt.timedelta(days=730)
    demo(
        "--demo",
        "import",
        "media",
        demo.folder / "demo/stud" / sale.name / "walks",
        "--sale",
        sale.name,
        "--taken",
        late,
    )
    demo("--demo", "update")

    assert sum(walk["usable"] for walk in demo.table("--demo", "walks", "real")) > 25
    real = demo.table("--demo", "shortlist", "real")
    assert {(lot["probability"], lot["missing"]) for lot in real} == {(None, "walk photo cardio")}
    assert all("walk" in lot["missing"] for lot in demo.table("--demo", "shortlist", sale.name))
    assert "differs from training" in demo("--demo", "shortlist", sale.name).stderr
    checks = "select execution_status from dagster.asset_check_executions where check_name = 'media_are_like_training'"
    assert [row[0] for row in home_of(demo).db.rows(f"{checks} order by id")][-2:] == ["SUCCEEDED", "FAILED"]


def test_a_useless_pose_model_does_not_displace_the_champion(demo):
    before = shortlist(demo)
    demo("--demo", "pose", "train", demo.folder / "demo/stud/pose", "--frames", 10, "--epochs", 1)
    assert "Train a better one" in demo("--demo", "update").stderr
    pd.testing.assert_frame_equal(shortlist(demo), before)
