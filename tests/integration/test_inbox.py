"""What becomes of the files that users drop. The daemon's part is in the demo's tests."""

import os
import shutil

import pytest

from velox_assets.cli.session import open_runner
from velox_assets.demo.walks import write_walk
from velox_assets.upkeep import inbox
from velox_assets.upkeep.stages import BY_NAME, due_work

HEADER = "date,country,course,race,purse,position,horse\n"
LOTS = "hip,sex,sire,dam\n" + "".join(f"{hip},colt,Sire,Dam {hip}\n" for hip in range(1, 9))


@pytest.fixture(scope="module")
def one_home(new_velox):
    with new_velox() as velox:
        yield velox


@pytest.fixture
def velox(one_home):
    (one_home.folder / "velox.toml").write_text("[upkeep]\nsettle_s = 0\ninbox = 'Bôite de dépôt'\n")
    shutil.rmtree(inbox.inbox_folder(one_home.home), ignore_errors=True)
    one_home.home.db.execute("truncate landing.files, landing.inbox, records.results, records.races cascade")
    return one_home


def drop(velox, name, text="", modified=None):
    path = inbox.inbox_folder(velox.home) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    if modified:
        os.utime(path, (modified, modified))
    return path


def take(velox, kind, steps=("inbox", "land", "publish")):
    with open_runner(velox.home) as runner:
        runner.run_due([f"{step}_{kind}" for step in steps])
    return runner.runs


def race(day, winner, second):
    return f"{day},GB,Fenwick,1,900,1,{winner}\n{day},GB,Fenwick,1,900,2,{second}\n"


def winners(velox):
    return [
        row.horse for row in velox.home.db.rows("select horse from records.results where position = 1 order by date")
    ]


def test_files_are_taken_once_oldest_first_and_stay_where_they_are(velox):
    first = drop(velox, "Results/june.csv", HEADER + race("2020-06-01", "Ash", "Birch"), modified=1e9)
    drop(velox, "Results/june-corrected.csv", HEADER + race("2020-06-01", "Birch", "Ash"), modified=1e9 + 60)
    for unfinished in ("july.csv.crdownload", "~$june.xlsx", ".DS_Store"):
        drop(velox, f"Results/{unfinished}", "junk")
    assert take(velox, "results")
    assert (winners(velox), velox.table("rejects"), first.exists()) == (["Birch"], [], True)
    assert take(velox, "results") == 0


def test_a_run_covers_only_the_months_that_a_saved_file_changes(velox):
    months = {month: race(f"2021-0{month}-05", f"Ash {month}", f"Birch {month}") for month in range(1, 7)}
    drop(velox, "results/2021.csv", HEADER + "".join(months.values()))
    take(velox, "results")
    months[4] = race("2021-04-05", "Birch 4", "Ash 4")
    drop(velox, "results/2021.csv", HEADER + "".join(months.values()) + "\n")
    take(velox, "results", ["inbox", "land"])
    assert [work.span for work in due_work(BY_NAME["publish_results"], velox.home)] == ["2021-04-01"]
    take(velox, "results")
    assert winners(velox)[2:5] == ["Ash 3", "Birch 4", "Ash 5"]


def test_a_file_waits_while_it_is_open_or_new_and_so_do_its_companions(velox):
    drop(velox, "results/a.csv", HEADER)
    with drop(velox, "results/b.csv").open("a"):
        assert [file.name for file in inbox.ready(velox.home, "results")] == ["results/a.csv"]
    assert len(inbox.ready(velox.home, "results")) == 2
    (velox.folder / "velox.toml").write_text("[upkeep]\nsettle_s = 200\ninbox = 'Bôite de dépôt'\n")
    drop(velox, "results/a.csv", HEADER, modified=1e9)
    assert velox.table("status")["waiting"] == ["results/a.csv and 1 more: It is still being copied."]


def test_options_say_how_a_folder_is_read_and_a_mistake_in_them_holds_up_no_other(velox):
    drop(velox, "results/us/a.csv", HEADER + race("03/04/2020", "Ash", "Birch"))
    drop(velox, "results/us/options.toml", "dates = 'american'")
    drop(velox, "results/b.csv", HEADER + race("2020-05-01", "Elm", "Fir"))
    take(velox, "results")
    [failed] = velox.table("status")["failed"]
    assert failed.startswith("results/us/a.csv: ")
    assert "options.toml: dates: Input should be 'day-first' or 'month-first'" in failed
    assert winners(velox) == ["Elm"]
    drop(velox, "results/us/options.toml", "\ufeffDates = 'month-first'\n")
    take(velox, "results")
    assert str(velox.home.db.value("select min(date) from records.results")) == "2020-03-04"
    assert velox.table("status")["failed"] == []


def test_a_changed_file_of_runners_finds_the_file_of_races_beside_it(velox):
    columns = 'date = "day"\ncourse = "track"\nrace = "no"\nposition = "place"\nhorse = "name"'
    drop(velox, "results/jpn/pair.toml", f'join_on = "id"\n[columns]\n{columns}\n[constants]\ncountry = "JPN"')
    drop(velox, "results/jpn/options.toml", 'layout = "pair.toml"')
    drop(velox, "results/jpn/races.csv", "id,day,track,no\na,2020-03-14,Fenwick,1\n")
    for winner in ("Ash", "Birch"):
        drop(velox, "results/jpn/runners.csv", f"id,place,name\na,1,{winner}\n")
        take(velox, "results")
        assert (winners(velox), velox.table("rejects")) == ([winner], [])


def test_a_sale_is_named_by_its_file_or_folder_and_its_media_wait_for_it(velox):
    clip = drop(velox, "media/AUTUMN 2024/day 1/IMG_7.mp4")
    write_walk(clip, trace=0.0, backdrop=1, seed=1, keypoints="tracked")
    drop(velox, "media/AUTUMN 2024/manifest.csv", "file,hip\nIMG_7.mp4,3\n")
    drop(velox, "media/Hip 4.mp4")
    drop(velox, "notes.csv")
    drop(velox, "catalogues/autumn 2024.csv", LOTS)
    take(velox, "catalogue")
    state = velox.table("status")
    assert (
        'A new sale needs its first day. Put it after the name, as in "autumn 2024 2026-09-14".' in state["failed"][0]
    )
    assert [line.split(": ")[-1] for line in sorted(state["waiting"])] == [
        'It waits for a catalogue of the sale "AUTUMN 2024".',
        "Move it into a folder that is named for its sale.",
        "results, catalogues, media, ratings, dividends, pools, workouts.",
    ]

    catalogues = inbox.inbox_folder(velox.home) / "catalogues"
    (catalogues / "autumn 2024.csv").rename(catalogues / "autumn 2024 2024-09-09.csv")
    take(velox, "catalogue")
    take(velox, "media")
    assert [(walk["hip"], walk["taken"]) for walk in velox.table("walks", "autumn 2024")] == [("3", "2024-09-09")]
    assert velox.table("status")["failed"] == []

    drop(velox, "catalogues/Autumn 2024/late entry.csv", LOTS + "9,filly,Sire,Dam 9\n")
    take(velox, "catalogue")
    assert len(velox.table("lots", "autumn 2024")) == 9
