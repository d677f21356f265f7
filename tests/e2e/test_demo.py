"""The main job, on simulated horses, as a user runs it. One demo serves every test, in order."""

import datetime as dt
import json
import shutil
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from velox_assets.demo.stud import SIZES, simulate
from velox_assets.settings import load_settings
from velox_assets.storage.home import Home

SEED = 11


@pytest.fixture(scope="module")
def demo(new_velox):
    with new_velox() as velox:
        velox.printed = velox.process("demo", "--seed", SEED)
        velox.stud = simulate(SIZES["small"], SIZES["small"].signal, SEED, dt.date.today())
        velox.db = Home(load_settings(home=velox.folder, demo=True)).db
        yield velox


def shortlist(demo, *options):
    return pd.DataFrame(demo.table("--demo", "shortlist", "demo", *options))


def test_it_prints_a_shortlist_and_says_that_the_horses_are_simulated(demo):
    header, *lots = demo.printed.stdout.splitlines()
    columns = "rank hip sire dam sex probability low high lift distance_category missing model_version"
    assert header.split() == columns.split()
    assert len(lots) == 60
    assert "These horses are simulated" in demo.printed.stderr
    assert [row["alias"] for row in demo.table("--demo", "models", "list")] == ["champion"]


def test_the_ranking_follows_hidden_ability(demo):
    hidden = demo.stud.sales[-1].lots.astype({"hip": str})
    lots = shortlist(demo).merge(hidden, on="hip")
    assert lots["probability"].notna().sum() >= 57
    assert lots["probability"].corr(lots["ability"], method="spearman") > 0.5


def test_the_mean_probability_is_near_the_share_of_earlier_lots_that_became_elite(demo):
    elite = {row["horse"] for row in demo.table("--demo", "ratings") if row["label"] == "elite"}
    rate = pd.concat(sale.lots["horse"] for sale in demo.stud.sales[:4]).isin(elite).mean()
    assert 0.02 < rate < 0.06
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


def test_as_of_reads_what_was_said_then(demo):
    today = dt.date.today()
    pd.testing.assert_frame_equal(shortlist(demo, "--as-of", today), shortlist(demo))
    assert shortlist(demo, "--as-of", today - dt.timedelta(days=2))["probability"].isna().all()


def test_a_past_sales_scores_are_called_hindsight(demo):
    assert "hindsight" in demo("--demo", "shortlist", demo.stud.sales[0].name).stderr
    assert "hindsight" not in demo("--demo", "shortlist", "demo").stderr


def test_a_second_update_does_no_work(demo):
    demo("--demo", "update")  # In case midnight has passed.
    runs = demo.db.value("select count(*) from dagster.runs")
    assert "Nothing to do" in demo.process("--demo", "update").stderr
    assert demo.db.value("select count(*) from dagster.runs") == runs


def test_the_browser_shows_the_lineage_and_the_model(demo):
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    if browser_path is None:
        pytest.skip("Chromium is not on the PATH")
    demo.process("--demo", "up")
    state = json.loads(demo("--demo", "status", "--format", "json").stdout)
    assert {urlsplit(state[name]).hostname for name in ("dagster_url", "mlflow_url")} == {"127.0.0.1"}
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path, args=quiet).new_page()
        page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
        expect.set_options(timeout=90_000)
        page.goto(f"{state['dagster_url']}/assets/labels?view=checks")
        expect(page.get_by_text("only_eligible_horses_are_labelled").first).to_be_attached()
        expect(page.get_by_text("Succeeded").first).to_be_visible()
        page.goto(f"{state['dagster_url']}/assets/training_data?view=lineage&lineageScope=upstream&lineageDepth=20")
        for asset in ("landed_results", "season_indices", "training_table", "walk_features"):
            expect(page.get_by_text(asset, exact=True).first).to_be_attached()
        page.goto(f"{state['mlflow_url']}/#/models/biomechanics/versions/1")
        for text in ("champion", "AUC within sale days", "simulated horses"):
            expect(page.get_by_text(text).first).to_be_visible()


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
    db = Home(load_settings(home=demo.folder, demo=True)).db
    assert (
        db.value("select count(*) from models.scores join models.scorings using (scoring_id) where sale = 'demo'")
        == 119
    )
    assert len(demo.table("--demo", "models", "list")) == 1


def test_a_real_horse_gets_no_probability_from_simulated_ones(demo, shared, tmp_path):
    files = [*sorted((shared / "tracks/auburn").iterdir())[:30], *sorted((shared / "walk/auburn").iterdir())[:4]]
    hips = {stem: hip for hip, stem in enumerate(dict.fromkeys(file.stem for file in files), 1)}
    pd.DataFrame({"hip": hips.values(), "file": hips.keys(), "dam": hips.keys()}).to_csv(
        tmp_path / "lots.csv", index=False
    )
    demo("--demo", "import", "catalogue", tmp_path / "lots.csv", "--sale", "real", "--date", "2021-04-01")
    demo("--demo", "import", "media", *files, "--sale", "real", "--manifest", tmp_path / "lots.csv", "--fps", 15)
    demo("--demo", "update")
    assert sum(walk["usable"] for walk in demo.table("--demo", "walks", "real")) > 25
    assert {lot["probability"] for lot in demo.table("--demo", "shortlist", "real")} == {None}


def test_a_walk_filmed_at_another_age_counts_as_missing(demo):
    sale = demo.stud.sales[0]
    walks = sorted((demo.folder / "demo/stud" / sale.name / "walks").glob("Hip 7.*"))
    demo("--demo", "import", "media", *walks, "--sale", sale.name, "--taken", sale.date + dt.timedelta(days=730))
    demo("--demo", "update")
    lots = {lot["hip"]: lot for lot in demo.table("--demo", "shortlist", sale.name)}
    assert (lots["7"]["probability"], lots["7"]["missing"]) == (None, "walk photo cardio")
    assert sum(lot["probability"] is not None for lot in lots.values()) > 370


def test_a_challenger_scores_only_once_the_gate_lets_it_through(demo):
    before, settings = shortlist(demo), demo.folder / "demo/velox.toml"
    settings.write_text("[training]\nclusters = 2\ngate_margin_auc = -0.3\n")
    assert "version 2 is not promoted" in demo("--demo", "update").stderr
    pd.testing.assert_frame_equal(shortlist(demo), before)

    settings.write_text("[training]\nclusters = 2\ngate_margin_auc = 0.3\n")
    demo("--demo", "update")
    assert [row["alias"] for row in demo.table("--demo", "models", "list")] == [None, None, "champion"]
    assert set(shortlist(demo)["model_version"].dropna()) == {3}


def test_a_useless_pose_model_does_not_displace_the_champion(demo):
    before = shortlist(demo)
    demo("--demo", "pose", "train", demo.folder / "demo/stud/pose", "--frames", 10, "--epochs", 1)
    assert "Train a better one" in demo("--demo", "update").stderr
    pd.testing.assert_frame_equal(shortlist(demo), before)
