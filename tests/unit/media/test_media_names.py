import datetime as dt
from pathlib import PurePath

import pytest

from velox_assets.errors import VeloxError
from velox_assets.readers.manifest import Entry, read_manifest
from velox_assets.readers.media_names import UnknownHip, find_hip, take_name
from velox_assets.storage.media_takes import MediaFile, group_takes


def hip_of(name):
    return find_hip(PurePath(name), PurePath(name).parts[:-1])


@pytest.mark.parametrize(
    ("name", "hip"),
    [
        ("walks/0012.mp4", "12"),
        ("walks/12a.MOV", "12A"),
        ("walks/12 (2).mp4", "12"),
        ("walks/12_take2.mp4", "12"),
        ("walks/walk_12.mp4", "12"),
        ("walks/12 Tapit colt.mp4", "12"),
        ("walks/2024-09-08 KEE Hip #12 walk.mp4", "12"),
        ("walks/lot12-2.mp4", "12"),
        ("walks/hip12DLC_resnet50_WalkMay17shuffle1_1030000_filtered.csv", "12"),
        ("walks/Hip 12/IMG_4410.MOV", "12"),
        ("walks/Hip 12/1.mp4", "12"),
        ("walks/12/day1/walk.mp4", "12"),
        ("2024/12.mp4", "12"),
        ("walks/Hip 1-200/12.mp4", "12"),
        ("walks/2024-09-08/12.mp4", "12"),
        ("walks/2023.mp4", "2023"),
        ("walks/2023 walk.mp4", "2023"),
        ("walks/12 Marchioness.mp4", "12"),
        ("archive/2023 Keeneland/9 Sept/12.mp4", "12"),
    ],
)
def test_the_hip_is_found_in_the_name_or_the_folder(name, hip):
    assert hip_of(name) == hip


@pytest.mark.parametrize(
    "name",
    [
        "walks/IMG_1234.MOV",
        "walks/00012.MTS",
        "walks/20210201_annie_1612203857330.mp4",
        "walks/pilot 12.mp4",
        "walks/12-13.mp4",
        "walks/hip 12 & 13.mp4",
        "walks/Hip 12/hip 13.mp4",
        "walks/12/13.mp4",
        "2024/IMG_0001.MOV",
        "walks/2023 Tapit colt.mp4",
        "walks/2 yo filly.mp4",
        "walks/9 Sept/IMG_0001.MOV",
        "archive/2023 Keeneland/IMG_0001.MOV",
    ],
)
def test_a_hip_is_never_guessed(name):
    with pytest.raises(UnknownHip, match="--manifest"):
        hip_of(name)


def manifest(tmp_path, text):
    (tmp_path / "list.csv").write_text(text, encoding="utf-8-sig")
    return read_manifest(tmp_path / "list.csv")


def test_a_manifest_row_serves_the_video_and_its_keypoints(tmp_path):
    listed = manifest(tmp_path, "File Name;Lot;Date;FPS\nday1\\A.MP4;007;25/08/2024;29,97\nb;8;;\nc.mp4;9;;\n")
    assert listed.look_up(PurePath("/w/day1/a.csv")) == Entry("7", dt.date(2024, 8, 25), 29.97)
    assert listed.look_up(PurePath("/w/day2/a.mp4")) is None
    assert listed.look_up(PurePath("/w/b.mov")) == Entry("8")
    assert listed.unused_rows == {4}


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("a.mp4,1,\na.mp4,2,", "Rows 2 and 3 of list.csv disagree"),
        ("a.mp4,,", "row 2 of list.csv, the hip is empty"),
        ("a.mp4,1,03/04/2024", 'row 2 of list.csv, taken "03/04/2024"'),
    ],
)
def test_a_doubtful_manifest_row_names_itself(tmp_path, rows, problem):
    assert problem in manifest(tmp_path, f"file,hip,taken\n{rows}\n").look_up(PurePath("/w/a.mp4")).problem


def test_a_manifest_needs_its_columns(tmp_path):
    with pytest.raises(VeloxError, match=r"list\.csv: .*no column hip"):
        manifest(tmp_path, "file,horse\na.mp4,Annie\n")


def test_a_manifest_finds_a_name_whose_accents_are_stored_apart(tmp_path):
    (tmp_path / "list.csv").write_text("file,hip\nP\u00e9dro/caf\u00e9.mp4,7\n", encoding="utf-8")
    assert read_manifest(tmp_path / "list.csv").look_up(PurePath("/w/Pe\u0301dro/cafe\u0301.mp4")) == Entry("7")


def takes(*files):
    """Each file is (path, content) or (path, content, columns); gives each walk's contents."""
    rows = [
        MediaFile(number, "kee", "1", path, take_name(PurePath(path)), sha, path.endswith("mp4"), 60, **dict(*more))
        for number, (path, sha, *more) in enumerate(files)
    ]
    return {(take.video_sha256, take.keypoints_sha256): take for take in group_takes(rows)}


def test_retakes_of_one_name_keep_their_own_keypoints():
    found = takes(("a/1.mp4", "v1"), ("b/1.mp4", "v2"), ("b/1.csv", "k2"), ("a/1.csv", "k1"), ("a/other.csv", "k3"))
    assert found.keys() == {("v1", "k1"), ("v2", "k2"), (None, "k3")}


def test_copies_are_one_walk_and_the_latest_keypoints_count():
    assert takes(("1.mp4", "v"), ("1.csv", "old"), ("copy.mp4", "v"), ("1.csv", "new")).keys() == {("v", "new")}
    assert takes(("1.csv", "k"), ("copy.csv", "k")).keys() == {(None, "k")}


def test_the_date_is_the_users_then_the_files_or_is_left_to_the_sale():
    stated, tagged = dt.date(2024, 9, 1), dt.date(2024, 9, 2)
    found = takes(
        ("a.mp4", "a", {"stated_taken": stated, "tagged": tagged}), ("b.mp4", "b", {"tagged": tagged}), ("c.mp4", "c")
    )
    assert [take.taken for take in found.values()] == [stated, tagged, None]
