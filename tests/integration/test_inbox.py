"""What becomes of the files that users drop. The daemon's part is in the demo's tests."""

import errno
import os
import shutil
import zipfile

import pytest
from webhooks import webhook

from velox_assets.cli.session import open_runner
from velox_assets.demo.walks import write_walk
from velox_assets.storage import intake
from velox_assets.storage.store import original_key
from velox_assets.upkeep import inbox
from velox_assets.upkeep.stages import BY_NAME, due_work

HEADER = "date,country,course,race,purse,position,horse\n"
LOTS = "hip,sex,sire,dam\n" + "".join(f"{hip},colt,Sire,Dam {hip}\n" for hip in range(1, 9))


@pytest.fixture
def velox(one_home):
    (one_home.folder / "velox.toml").write_text("[upkeep]\nsettle_s = 0\ninbox = 'Bôite de dépôt'\n")
    shutil.rmtree(inbox.inbox_folder(one_home.home), ignore_errors=True)
    one_home.home.db.execute(
        """truncate landing.files, landing.inbox, records.results, records.races, records.sales, records.media_files,
               records.walks cascade"""
    )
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


def test_half_an_archive_leaves_nothing_behind_once_the_whole_has_come(velox):
    archive = drop(velox, "results/june.zip")
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("june.csv", HEADER + race("2020-06-01", "Ash", "Birch"))
    whole = archive.read_bytes()
    archive.write_bytes(whole[:60])
    take(velox, "results")
    half = original_key(intake.content_hash(archive))
    assert "cut off" in velox.table("status")["failed"][0]
    archive.write_bytes(whole)
    take(velox, "results")
    assert (winners(velox), velox.table("status")["failed"], velox.home.store.exists(half)) == (["Ash"], [], False)


def test_a_correction_can_be_undone_and_a_file_that_is_only_touched_undoes_nothing(velox):
    for winner, second in (("Ash", "Birch"), ("Birch", "Ash"), ("Ash", "Birch")):
        first = drop(velox, "results/june.csv", HEADER + race("2020-06-01", winner, second))
        take(velox, "results")
        assert winners(velox) == [winner]
    drop(velox, "results/appeal.csv", HEADER + race("2020-06-01", "Elm", "Ash"))
    take(velox, "results")
    first.touch()
    take(velox, "results")
    assert winners(velox) == ["Elm"]


def test_the_newest_file_wins_across_folders_and_over_an_old_one_that_is_read_anew(velox):
    drop(velox, "results/a.csv", HEADER + race("2020-06-01", "Ash", "Birch"), modified=1e9)
    drop(velox, "results/us/b.csv", HEADER + race("2020-06-01", "Birch", "Ash"), modified=1e9 + 1)
    drop(velox, "results/us/options.toml", "dates = 'day-first'")
    drop(velox, "results/c.csv", HEADER + race("2020-06-01", "Elm", "Ash"), modified=1e9 + 2)
    take(velox, "results")
    assert winners(velox) == ["Elm"]
    drop(velox, "results/us/options.toml", "dates = 'month-first'\n")
    take(velox, "results")
    assert (winners(velox), inbox.arrivals(velox.home, "results")) == (["Elm"], [])


def test_a_file_that_the_disk_does_not_give_keeps_out_no_other_and_is_told_once(velox, monkeypatch):
    def content_hash(path, real=intake.content_hash):
        if path.name == "cloud.csv":
            raise OSError(errno.EIO, "Input/output error")
        return real(path)

    monkeypatch.setattr(intake, "content_hash", content_hash)
    for day, name in enumerate(("Ash", "cloud", "Elm"), 1):
        drop(velox, f"results/{name}.csv", HEADER + race(f"2020-06-0{day}", name, "Birch"))
    with webhook() as hook:
        monkeypatch.setenv("VELOX_WEBHOOK_URL", hook.url)
        take(velox, "results")
        velox.home.db.execute("update landing.inbox set taken_on = taken_on - 1")
        assert take(velox, "results") == 1
    assert (winners(velox), len(hook.heard)) == (["Ash", "Elm"], 1)
    [failed] = velox.table("status")["failed"]
    assert failed.endswith("cloud.csv cannot be copied in: Input/output error.")


def test_links_are_followed_and_a_closed_folder_is_named(velox, tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):
        if str(folder).endswith("closed"):
            raise PermissionError
        return real(folder)

    folder = drop(velox, "results/closed/a.csv").parents[1]
    (tmp_path / "b.csv").touch()
    (folder / "archive").symlink_to(tmp_path)
    (tmp_path / "back").symlink_to(folder)
    monkeypatch.setattr(os, "scandir", scandir)
    assert {file.name: file.waits for file in inbox.arrivals(velox.home, "results")} == {
        "results/archive/b.csv": None,
        "results/closed": "It cannot be read. Give this user permission to read it.",
    }


def test_a_sales_files_come_together_and_a_word_added_to_its_name_makes_no_second_sale(velox):
    drop(velox, "catalogues/sep-2024 2024-09-09.csv", LOTS, modified=1e9)
    drop(velox, "catalogues/Sep 2024.csv", LOTS + "9,filly,Sire,Dam 9\n", modified=1e9 + 1)
    final = drop(velox, "catalogues/sep-2024 final 2024-09-09.csv", LOTS + "\n")
    drop(velox, "catalogues/sep-2024 book 2 2024-09-09.csv", LOTS.replace("Dam ", "Mare "))
    take(velox, "catalogue")
    lots = velox.home.db.rows("select sale, count(*) from records.lots group by sale order by sale")
    assert lots == [("sep-2024", 9), ("sep-2024 book 2", 8)]
    [failed] = velox.table("status")["failed"]
    assert failed.endswith(
        'It lists the lots of the sale "sep-2024", but is named for a new one. Name it for "sep-2024".'
    )
    final.unlink()
    assert velox.table("status")["failed"] == []


def test_a_clip_counts_once_when_it_is_saved_again_renamed_or_early_for_its_lot(velox, monkeypatch):
    def walks():
        take(velox, "media")
        return [tuple(row) for row in velox.home.db.rows("select hip, video_sha256 from records.walks order by hip")]

    drop(velox, "catalogues/sep 2024-09-09.csv", LOTS)
    take(velox, "catalogue")
    clip = drop(velox, "media/sep/Hip 1.mp4")
    for seed in (1, 2):
        write_walk(clip, trace=0.0, backdrop=1, seed=seed, keypoints="tracked")
        sha256 = intake.content_hash(clip)
        assert walks() == [("1", sha256)]
    for file in clip.parent.iterdir():
        file.rename(file.with_name(file.name.replace("Hip 1", "Hip 9")))
    assert walks() == [("1", sha256)]
    drop(velox, "catalogues/sep.csv", LOTS + "9,filly,Sire,Dam 9\n")
    take(velox, "catalogue")
    assert walks() == [("9", sha256)]

    drop(velox, "media/sep/manifest.csv", "file,hip\nHip 9.mp4,4\n")
    assert walks() == [("4", sha256)]
    drop(velox, "media/sep/manifest.csv", "file,hip\nHip 9.mp4,4\nIMG_2.mp4,5\n")
    monkeypatch.setattr(intake, "content_hash", lambda path: pytest.fail(f"{path} was read again"))
    assert (walks(), velox.table("status")["failed"]) == ([("4", sha256)], [])
