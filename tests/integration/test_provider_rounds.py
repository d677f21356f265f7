"""A provider standing in for results, from the catalogue to the labels. Its horses are made up."""

import datetime as dt
from dataclasses import replace

from ratings_provider_server import KEY, serving

from velox_assets.cli.session import open_runner
from velox_assets.storage.home import Home

TODAY = dt.date.today()
BORN = TODAY.year - 5
STAGES = ["ask_provider", "land_ratings", "publish_ratings"]


def test_an_interrupted_round_resumes_and_ends_in_labels(velox, tmp_path, monkeypatch):
    monkeypatch.setenv("VELOX_PROVIDER_KEY", KEY)
    dams = ["Ash", "Bay", "Cob", "Dew", "Elm", "Fir"]
    lots = [f"{hip},colt,Oak,{dam},{BORN}-03-01" for hip, dam in enumerate(dams, 1)]
    young = f"7,colt,Oak,Gum,{TODAY - dt.timedelta(days=1200)}"
    (tmp_path / "lots.csv").write_text("\n".join(["hip,sex,sire,dam,foaled", *lots, young]))
    velox("import", "catalogue", tmp_path / "lots.csv", "--sale", "fall", "--date", TODAY - dt.timedelta(days=700))
    raced = {"starts": 8, "last_start": str(TODAY - dt.timedelta(days=40)), "avg_distance_m": 1200, "country": "GBR"}

    def run(as_of=None):
        home = Home(replace(velox.home.settings, as_of=as_of))
        with open_runner(home) as runner:
            runner.run_due(STAGES)
        return runner.runs

    with serving() as provider:
        provider.by_dam = {
            "Ash": raced | {"name": "Fast", "raw_rating": 5.5},
            "Bay": raced | {"name": "Slow", "raw_rating": 0.4},
            "Cob": {"starts": 0},
            "Dew": raced | {"name": "Garbled", "raw_rating": "n0t"},
            "Elm": raced | {"name": "Abroad", "raw_rating": 2, "country": "JPN"},
        }
        settings = f'[ratings.provider]\nurl = "{provider.url}"\nbatch_size = 2\nretries = 1\nbackoff_s = 0\n'
        (velox.folder / "velox.toml").write_text(settings)
        assert run(as_of=TODAY - dt.timedelta(days=1)) == 0
        provider.faults = [None, 503, 503]
        run()
        assert velox.home.db.value("select count(*) from records.provider_ratings") == 2
        provider.requests.clear()
        update = velox("update")
        assert [horse["dam"] for request in provider.requests for horse in request["horses"]] == dams[2:]
        assert run() == 0

    assert [(row["horse"], row["rating"], row["label"]) for row in velox.table("ratings")] == [
        ("Fast", 5.5, "elite"),
        ("Slow", 0.4, "non_elite"),
        ("Abroad", None, None),
    ]
    assert [lot["horse"] for lot in velox.table("lots", "fall") if lot["starts"]] == ["Fast", "Slow", "Abroad"]
    assert "the provider's 5.50" in velox("horse", "Fast").stderr
    assert ['raw_rating "n0t"' in row["reason"] for row in velox.table("rejects")] == [True]

    assert KEY not in update.output
    logged = "select count(*) from dagster.event_logs where strpos(event, %s) > 0"
    assert velox.home.db.value(logged, ["HTTP 503"]) > 0
    assert velox.home.db.value(logged, [KEY]) == 0


def test_a_file_on_another_scale_is_set_aside_and_a_good_one_is_kept_once(velox, tmp_path):
    def answers(name, rating):
        rows = [f"Horse {n},{rating},5,2021-06-01,GB" for n in range(20)]
        (tmp_path / name).write_text("\n".join(["name,raw_rating,starts,last_start,country", *rows]))

    answers("marks.csv", 85)
    answers("index.csv", 1.2)
    (tmp_path / "empty.csv").touch()
    (tmp_path / "~$index.xlsx").touch()
    (tmp_path / "notes.txt").write_text("From the provider.")
    said = velox("import", "ratings", tmp_path, status=3).stderr
    assert "1 imported, 2 set aside" in said
    assert "marks.csv: The median raw_rating is 85" in said
    assert "empty.csv: The file is empty" in said
    assert "already held" in velox("import", "ratings", tmp_path / "index.csv").stderr
    kept = velox.home.db.rows("select answered_on, raw_rating, count(*) from records.provider_ratings group by 1, 2")
    assert [tuple(row) for row in kept] == [(dt.date(2021, 6, 1), 1.2, 20)]
