import datetime as dt

import pandas as pd
import pytest
from matplotlib.image import imread
from racing_cases import simulate

from velox_assets.storage.race_models import training_due
from velox_assets.storage.registry import Registry

RESULTS = simulate(days=62).drop(columns="chance")
DAYS = sorted(set(RESULTS["date"]))
OUTCOME = ["position", "time_s", "running_positions"]


def race_on(day):
    return RESULTS[(RESULTS["date"] == day) & (RESULTS["race"] == "2")].drop(columns=OUTCOME)


def saved(table, path, **options):
    table.to_csv(path, index=False, **options)
    return path


def by_number(rows):
    return {str(row["number"]): row["probability"] for row in rows}


@pytest.fixture(scope="module")
def priced(new_velox, tmp_path_factory):
    """A home with 40 days of results, in which the next day's card has been priced."""
    folder = tmp_path_factory.mktemp("racing")
    with new_velox() as velox:
        velox("import", "results", saved(RESULTS[RESULTS["date"] < DAYS[40]], folder / "results.csv"))
        assert not training_due(velox.home, dt.date.today())
        velox("race", "predict", saved(race_on(DAYS[40]), folder / "card.csv"))
        yield velox


def test_the_first_card_trains_a_champion_that_mlflow_shows_with_its_plots(priced):
    version = Registry(priced.home).client.get_model_version_by_alias("race", "champion")
    assert "It beat chance" in version.description
    widths = {path.name: imread(path).shape[1] for path in priced.folder.glob("store/mlflow/race/**/*.png")}
    assert widths == {"calibration.png": 600, "gain.png": 600}
    assert not training_due(priced.home, dt.date.today() + dt.timedelta(days=40))


def test_scratchings_and_debutants(priced, tmp_path):
    card = race_on(DAYS[40]).astype({"odds": str}).reset_index(drop=True)
    card.loc[0, "odds"], card.loc[1, "horse"] = "SCR", "Newcomer"
    result = priced("race", "predict", saved(card, tmp_path / "card.csv"))
    assert "debutants: Newcomer." in result.stderr
    rows = priced.table("race", "predict", tmp_path / "card.csv")
    assert list(rows[0]) == ["number", "horse", "probability", "fair_odds", "model", "trust"]
    assert sorted(by_number(rows)) == list("2345678")
    assert sum(by_number(rows).values()) == pytest.approx(1)
    assert rows[0]["model"] == "best"
    assert 0 < rows[0]["trust"] <= 1


def test_a_card_without_odds_is_priced_alike_however_it_was_saved(priced, tmp_path):
    card = race_on(DAYS[40])
    asked = priced.table("race", "predict", saved(card, tmp_path / "a.csv"), "--model", "best_no_odds")
    typed = card.drop(columns="odds").assign(jockey=card["jockey"].str.upper(), date=f"{DAYS[40]:%d %b %Y}")[::-1]
    other = saved(typed.rename(columns=str.title), tmp_path / "b.csv", sep=";", encoding="utf-8-sig")
    assert priced.table("race", "predict", other) == asked


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [("draw", "wide", 'Row 4: draw "wide"'), ("number", "1", "same number as row 2"), ("date", "2021-01-01", "Row 4")],
)
def test_a_bad_card_is_refused_by_file_and_row(priced, tmp_path, column, value, message):
    card = race_on(DAYS[40]).astype(str).reset_index(drop=True)
    card.loc[2, column] = value
    error = priced("race", "predict", saved(card, tmp_path / "bad.csv"), status=1).stderr
    assert "bad.csv" in error
    assert message in error


def test_a_past_card_is_priced_as_the_backtest_did_and_not_by_a_champion_that_saw_it(priced, tmp_path):
    span = ("--from", DAYS[20], "--to", DAYS[20], "--model", "public", "--model", "best")
    scores = priced.table("race", "backtest", *span, "--predictions", tmp_path / "all.csv")
    assert [(row["model"], row["races"]) for row in scores] == [("public", 6), ("best", 6)]
    tested = pd.read_csv(tmp_path / "all.csv").query("model == 'best' and race == 2").to_dict("records")
    rows = priced.table("race", "predict", saved(race_on(DAYS[20]), tmp_path / "card.csv"))
    assert by_number(rows) == pytest.approx(by_number(tested))


def test_workouts_are_recorded_and_impossible_ones_set_aside(priced, tmp_path):
    (tmp_path / "works.csv").write_text(
        "date,horse,distance,time\n2020-03-01,Horse 1,4f,48.2\n2020-03-01,Horse 2,4,48\n"
    )
    assert (
        "row 3: No horse works at that speed" in priced("import", "workouts", tmp_path / "works.csv", status=3).stderr
    )
    assert priced.home.db.rows("select horse, distance_m from records.workouts") == [("Horse 1", 804.7)]


def test_a_damaged_archive_of_workouts_does_not_hold_up_the_others(priced, tmp_path):
    (tmp_path / "works.csv").write_text("date,horse,distance,time\n2020-03-02,Horse 3,4f,48.2\n")
    (tmp_path / "more.zip").write_bytes(b"PK\x03\x04 cut off")
    assert "1 imported, 1 set aside" in priced("import", "workouts", tmp_path, status=3).stderr


def test_new_results_bring_a_challenger_that_is_compared_with_the_champion(priced, tmp_path):
    from velox_assets.cli.session import open_runner

    priced("import", "results", saved(RESULTS[RESULTS["date"] >= DAYS[40]], tmp_path / "more.csv"))
    with open_runner(priced.home) as runner:
        runner.run_due(["train_race"])
    assert "than version 1" in priced.home.db.value("select verdict from models.versions where version = 2")


def test_a_rollback_brings_back_the_earlier_prices(priced, tmp_path):
    card = saved(race_on(DAYS[-1]).assign(date=DAYS[-1] + dt.timedelta(days=4)), tmp_path / "card.csv")
    prices = {}
    for move in (("promote", "race", 2), ("rollback", "race")):
        priced("models", *move)
        (version,) = (row["version"] for row in priced.table("models", "list") if row["alias"])
        prices[version] = by_number(priced.table("race", "predict", card))
    assert prices[1] != prices[2]


def test_the_race_champion_is_not_called_missing_and_needs_no_naming(priced):
    assert "There is no champion" not in priced("models", "list").stderr
    assert {row["predictor"] for row in priced.table("models", "compare")} == {"race"}


def test_a_version_whose_file_is_lost_is_named_and_never_fitted_anew_under_its_number(priced, tmp_path):
    home, card = priced.home, race_on(DAYS[-1]).assign(date=DAYS[-1] + dt.timedelta(days=4))
    for row in home.db.rows("select bundle_key from models.versions"):
        home.store.remove(row.bundle_key)
    said = priced("race", "predict", saved(card, tmp_path / "card.csv"), status=1).stderr
    assert "race version 1 is missing or damaged" in said
    assert "race version 2 is missing or damaged" in priced("models", "promote", "race", 2, status=1).stderr


def test_a_newer_mlflow_has_its_tables_upgraded_and_an_older_one_is_told_so(priced, tmp_path, monkeypatch):
    from mlflow.store.db import utils

    home, configure = priced.home, utils._get_alembic_config
    (tmp_path / "newer.py").write_text(
        f"from alembic import op\nrevision, down_revision = 'newer', '{utils._get_latest_schema_revision()}'\n"
        "def upgrade(): op.execute('alter table runs add column newer text')"
    )

    def with_a_further_migration(*arguments, **options):
        config = configure(*arguments, **options)
        config.set_main_option("path_separator", "newline")
        config.set_main_option("version_locations", f"{config.get_main_option('script_location')}/versions\n{tmp_path}")
        return config

    with monkeypatch.context() as patch:
        patch.setattr(utils, "_get_alembic_config", with_a_further_migration)
        assert int(Registry(home).client.get_model_version_by_alias("race", "champion").version) == 1
    assert home.db.value("select count(*) from mlflow.runs where newer is null") == 2
    assert "written by a newer MLflow" in priced("models", "promote", "race", 1, status=1).stderr
