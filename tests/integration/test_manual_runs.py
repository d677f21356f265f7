"""The quick start and the five systems, typed as their pages have them, on small simulated files."""

import contextlib
import datetime as dt

import pandas as pd
import pytest
from manual import ROOT, blocks, section, typed_commands
from racing_cases import simulate as simulate_racing

from velox_assets.demo.photos import write_photo
from velox_assets.demo.scans import write_scan
from velox_assets.demo.stud import Size, simulate
from velox_assets.demo.walks import write_walk
from velox_assets.storage.instance import open_instance
from velox_assets.storage.registry import Registry
from velox_assets.storage.services import MLFLOW, address_of

# These take minutes, or wait for a person. tests/e2e/test_demo.py and the tests of pose models run them.
RUN_ELSEWHERE = ("demo", "--demo", "pose")
LOTS, FILMED = 150, 2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my files")
    with contextlib.chdir(folder):
        yield folder


@pytest.fixture(scope="module")
def buyer(new_velox, folder):
    stud = simulate(Size({"USA": 500}, LOTS, 10, 20, 1.0, 1, 1), signal=1.0, seed=0, today=dt.date(2024, 9, 20))
    (folder / "results").mkdir()
    is_latest = stud.results["date"] >= "2024-09-01"
    stud.results[~is_latest].to_csv(folder / "results" / "seasons.csv", index=False)
    stud.results[is_latest].to_csv(folder / "latest.csv", index=False)
    for sale in (sale for sale in stud.sales if sale.date.year in (2018, 2024)):
        sale.catalogue().to_csv(folder / f"sep-{sale.date.year}.csv", index=False)
        walks, photos, scans = (folder / f"media-{sale.date.year}" / name for name in ("walks", "photos", "scans"))
        for each in (walks, photos, scans):
            each.mkdir(parents=True)
        for lot in sale.lots.head(FILMED).itertuples():
            seed = sale.date.year + lot.hip
            write_walk(walks / f"Hip {lot.hip}.mp4", trace=lot.trace, backdrop=0, seed=seed, keypoints="tracked")
            write_photo(photos / f"Hip {lot.hip}.png", lot.photo_trace, 0, seed)
            write_scan(scans / f"Hip {lot.hip}.dcm", lot.scan_trace, lot.heart, seed)
    with new_velox() as velox:
        yield velox


@pytest.fixture(scope="module")
def bettor(new_velox, folder):
    results = simulate_racing(days=62).drop(columns="chance")
    is_today = results["date"] == results["date"].max()
    results[~is_today].to_csv(folder / "races.csv", index=False)
    card = results[is_today & (results["race"] == "1")].drop(columns=["position", "time_s", "running_positions"])
    card.to_csv(folder / "today.csv", index=False)
    winners = results[~is_today & (results["position"] == 1)].rename(columns={"number": "combination"})
    columns = ["date", "country", "course", "race", "pool", "combination", "dividend"]
    winners.assign(pool="win", dividend=winners["odds"])[columns].to_csv(folder / "dividends.csv", index=False)
    with new_velox() as velox:
        yield velox


def follow(velox, folder, text):
    """Save the files that a page shows, and run its commands. Gives the lines that each printed, by command."""
    for block in blocks(text):
        if block.file:
            (folder / block.file).write_text(block.text, encoding="utf-8")
    commands = [words for words in typed_commands(text) if words[0] not in RUN_ELSEWHERE]
    return {" ".join(words): velox(*words).stdout.splitlines() for words in commands}


def system(heading):
    return section("docs/systems.md", heading)


def test_the_quick_start_ends_in_a_ranked_catalogue(buyer, folder):
    printed = follow(buyer, folder, (ROOT / "docs/quick_start.md").read_text("utf-8"))
    assert sum("%" in line for line in printed["shortlist sep-2024 --top 20"]) > 10
    assert {"index.html", "shortlist.xlsx"} <= {path.name for path in (folder / "report").iterdir()}
    assert "1 new" in buyer("import", "results", "one-race.csv").stderr


def test_ratings_and_the_monthly_cycle(buyer, folder):
    starts = sum(row["starts"] for row in buyer.table("ratings"))
    printed = follow(buyer, folder, system("Ratings and the monthly cycle"))
    assert sum(row["starts"] for row in buyer.table("ratings")) == starts + 3 + len(pd.read_csv("latest.csv"))
    assert any("champion" in line for line in printed["models list"])


def test_the_vision_models(buyer, folder):
    follow(buyer, folder, system("The vision models"))
    assert len(list((folder / "strides").glob("*_overlay.mp4"))) == FILMED
    for kind in ("walks", "photos", "scans"):
        assert [row["usable"] for row in buyer.table(kind, "sep-2024")] == [True] * FILMED
    assert len(list((folder / "look").rglob("*recurrence_plot.png"))) == FILMED


def test_win_prediction(bettor, folder):
    printed = follow(bettor, folder, system("Win prediction"))
    assert sum("best" in line for line in printed["race predict today.csv"]) == 8


def test_bayesian_speed_figures(bettor, folder):
    printed = follow(bettor, folder, system("Bayesian speed figures"))
    assert len(printed) == 3
    for lines in printed.values():
        assert next(line for line in lines if "%" in line).split()[0] == "Alder"
    assert (folder / "figures.png").exists()


def test_the_betting_operation(bettor, folder):
    printed = follow(bettor, folder, system("The betting operation"))
    tickets = [lines for command, lines in printed.items() if command.startswith("race stake")]
    # The card gives the first runner 34%, and the pool gives it 18%.
    assert [["win", "1"] in [line.split()[:2] for line in lines] for lines in tickets] == [True, True]


@pytest.mark.parametrize(("user", "model"), [("buyer", "pedigree/version"), ("bettor", "race_model")])
def test_the_lineage_then_shows_each_table_and_leads_to_mlflow(request, user, model):
    home = request.getfixturevalue(user).home
    with open_instance(home) as instance:
        events = instance.get_latest_materialization_events(instance.get_asset_keys())
    shown = {key.to_user_string(): event.asset_materialization.metadata for key, event in events.items()}
    tables = {name: own for name, own in shown.items() if "dagster/table_name" in own}
    expected = {"buyer": {"ratings", "labels", "walk_features", "scores"}, "bettor": {"dividends"}}
    assert tables.keys() >= {"results", *expected[user]}
    assert tables["results"]["dagster/row_count"].value == home.db.value("select count(*) from records.results")
    for name, own in tables.items():
        assert len(own["preview"].records) == min(5, own["dagster/row_count"].value), name

    predictor, version = shown[model]["MLflow version"].value.split("/#/models/")[1].split("/versions/")
    run = Registry(home).client.get_run(Registry(home).client.get_model_version(predictor, version).run_id).info
    page = f"{address_of(home, MLFLOW)}/#/experiments/{run.experiment_id}/runs/{run.run_id}"
    assert shown[model]["MLflow run"].value == f"{page}?workflowType=machine_learning"
