import datetime as dt
import os
import shutil
import sys

import av
import cv2
import numpy as np
import pytest

from velox_assets.defs.media import extractor
from velox_assets.demo.walks import write_walk
from velox_assets.storage.media import due_extractions, load_walk_features
from velox_ml.video.clips import open_video
from velox_ml.video.encoding import encode_clip


@pytest.fixture(scope="module")
def velox(new_velox, tmp_path_factory):
    """One home for the module. Each test keeps to hips of its own."""
    catalogue = tmp_path_factory.mktemp("sale") / "lots.csv"
    catalogue.write_text("hip,sex,sire,dam\n" + "".join(f"{hip},colt,Sire,Dam {hip}\n" for hip in range(1, 100)))
    with new_velox() as velox:
        velox("import", "catalogue", catalogue, "--sale", "autumn", "--date", "2024-09-09")
        yield velox


def walk(path, seed, keypoints="tracked"):
    write_walk(path, trace=0.0, backdrop=seed, seed=seed, keypoints=keypoints)
    return path


def images_of(path):
    with open_video(path) as video:
        return video.clip(range(len(video.times_s))).images


def take_in(velox, *arguments, status=0):
    return velox("import", "media", *arguments, "--sale", "autumn", status=status)


def walks_of(velox, *hips):
    return [row for row in velox.table("walks", "autumn") if int(row["hip"]) in hips]


def record(velox):
    tables = ("media_files", "walks", "walk_features")
    return [sorted(velox.home.db.rows(f"select * from records.{table}"), key=repr) for table in tables]


def test_walks_get_their_views_and_a_second_import_changes_nothing(velox, tmp_path):
    walk(tmp_path / "in" / "hip_001.mp4", 1)
    walk(tmp_path / "in" / "Hip 2" / "IMG_4410.mp4", 2)
    walk(tmp_path / "in" / "3.mp4", 3, keypoints="none")
    take_in(velox, tmp_path / "in")

    rows = walks_of(velox, 1, 2, 3)
    assert [(row["file"], row["taken"], row["usable"]) for row in rows] == [
        ("hip_001.mp4", "2024-09-09", True),
        ("IMG_4410.mp4", "2024-09-09", True),
        ("3.mp4", "2024-09-09", False),
    ]
    assert "velox pose train" in rows[2]["reason"]
    ids = [row.walk_id for row in velox.home.db.rows("select walk_id from records.walks where hip in ('1', '2', '3')")]
    features = load_walk_features(velox.home, None, ids)
    assert len(features.walk_ids) == 2
    assert all(np.isfinite(view).all() and view.std(axis=0).max() > 0 for view in features.views.values())

    velox("walks", "autumn", "--out", tmp_path / "out")
    pictures = [cv2.imread(path) for path in (tmp_path / "out").glob("hip_1_*.png")]
    frames = images_of(next((tmp_path / "out").glob("hip_1_*.mp4")))
    assert len(pictures) == 2
    assert min(image.std() for image in [*pictures, *frames]) > 15

    before = record(velox)
    again = take_in(velox, tmp_path / "in")
    assert "5 already held" in again.stderr
    assert "Extracting" not in again.stderr
    assert record(velox) == before


def test_a_keypoint_file_pairs_with_its_video_whichever_comes_first(velox, tmp_path):
    first, second = walk(tmp_path / "10.mp4", 10), walk(tmp_path / "11.mp4", 11)
    analysed = second.with_suffix(".csv").rename(tmp_path / "11DLC_resnet50_WalkMay17shuffle1_1000.csv")
    take_in(velox, first, analysed)
    assert [row["usable"] for row in walks_of(velox, 10, 11)] == [False, True]
    take_in(velox, first.with_suffix(".csv"), second)
    assert [(row["file"], row["usable"]) for row in walks_of(velox, 10, 11)] == [("10.mp4", True), ("11.mp4", True)]


def test_bad_files_are_set_aside_by_name_and_change_nothing(velox, tmp_path):
    good = walk(tmp_path / "20.mp4", 20)
    folder = tmp_path / "bad"
    folder.mkdir()
    bad = {
        "21.mp4": (b"", "empty"),
        "22.mp4": (good.read_bytes()[:9000], "cut off"),
        "23.mp4": (b"hip,sire\n", "not a video"),
        "24.csv": (good.with_suffix(".csv").read_bytes()[:3000], "cut off"),
        "25.pdf": (b"%PDF-1.7", "not a walk"),
        "27.zip": (b"PK", "Unpack it"),
        "IMG_0026.mp4": (good.read_bytes(), "--manifest"),
        "500.mp4": (good.read_bytes(), "has no hip 500"),
    }
    for name, (content, _) in bad.items():
        (folder / name).write_bytes(content)
    before = record(velox)
    take_in(velox, folder, status=1)
    assert "before hip 20 was foaled" in take_in(velox, good, "--taken", "2019-01-01", status=1).stderr
    assert 'no sale "spring"' in velox("import", "media", good, "--sale", "spring", status=1).stderr
    assert record(velox) == before
    reasons = {row["file"]: row["reason"] for row in velox.table("rejects")}
    for name, (_, reason) in bad.items():
        assert reason in reasons[str(folder / name)]

    take_in(velox, good, folder / "500.mp4", status=3)
    assert len(walks_of(velox, 20)) == 1
    assert str(good) not in {row["file"] for row in velox.table("rejects")}


def test_a_corrected_manifest_moves_a_walk_without_extracting_it_again(velox, tmp_path, monkeypatch):
    walk(tmp_path / "annie.mp4", 30)
    for hip in (30, 31, 30):
        (tmp_path / "list.csv").write_text(f"file,hip,taken\nannie.mp4,{hip},2024-09-01\n")
        take_in(velox, tmp_path, "--manifest", tmp_path / "list.csv")
        assert [(row["hip"], row["taken"], row["usable"]) for row in walks_of(velox, 30, 31)] == [
            (str(hip), dt.date(2024, 9, 1).isoformat(), True)
        ]
        monkeypatch.setattr(extractor, "open_video", lambda *_: pytest.fail("decoded again"))


def test_a_broken_run_resumes_with_the_walks_that_are_left(velox, tmp_path, monkeypatch):
    for hip in range(40, 46):
        walk(tmp_path / f"{hip}.mp4", hip)
    saves, save_views = [], extractor.save_views

    def save_three(*arguments):
        saves.append(arguments)
        if len(saves) > 3:
            raise OSError("the disk is full")
        save_views(*arguments)

    monkeypatch.setattr(extractor, "save_views", save_three)
    take_in(velox, tmp_path, status=1)
    assert len(due_extractions(velox.home)) == 6

    saves.clear()
    take_in(velox, tmp_path)
    assert len(saves) == 3
    assert [row["usable"] for row in walks_of(velox, *range(40, 46))] == [True] * 6


def test_one_video_under_two_hips_is_pointed_out(velox, tmp_path):
    shutil.copy(walk(tmp_path / "50.mp4", 50, keypoints="none"), tmp_path / "51.mp4")
    assert "same file is the walk of hips 50, 51" in take_in(velox, tmp_path).stderr


def test_a_plain_import_does_not_undo_a_correction(velox, tmp_path):
    walk(tmp_path / "in" / "60.mp4", 60, keypoints="none")
    walk(tmp_path / "in" / "IMG_1.mp4", 62, keypoints="none")
    (tmp_path / "list.csv").write_text("file,hip,taken,fps\n60.mp4,61,2024-09-02,13\nIMG_1.mp4,62,,\n")
    take_in(velox, tmp_path / "in", "--manifest", tmp_path / "list.csv")
    before = record(velox)
    assert "2 already held" in take_in(velox, tmp_path / "in").stderr
    assert record(velox) == before
    take_in(velox, tmp_path / "in" / "60.mp4", "--taken", "2024-09-03")
    assert velox.home.db.rows("select hip, taken, fps from records.walks where hip in ('60', '61')") == [
        ("61", dt.date(2024, 9, 3), 13)
    ]


def test_walks_follow_a_corrected_sale_date_and_can_be_removed(velox, tmp_path):
    (tmp_path / "lots.csv").write_text("hip,sex,sire,dam,born\n1,colt,S,D,2023\n2,colt,S,E,2023\n")
    videos = [walk(tmp_path / f"{hip}.mp4", hip, keypoints="none") for hip in (1, 2)]
    velox("import", "catalogue", tmp_path / "lots.csv", "--sale", "july", "--date", "2024-01-07")
    velox("import", "media", *videos, "--sale", "july")
    velox("import", "catalogue", tmp_path / "lots.csv", "--sale", "july", "--date", "2024-07-01")
    assert [row["taken"] for row in velox.table("walks", "july")] == ["2024-07-01"] * 2

    others = velox.table("walks", "autumn")
    assert "no walk of hip 3" in velox("walks", "july", "--remove", "1", "--remove", "3", status=1).stderr
    assert [row["hip"] for row in velox.table("walks", "july", "--remove", "001")] == ["2"]
    assert velox.table("walks", "july", "--remove", "all") == []
    assert velox.table("walks", "autumn") == others
    assert "2 imported" in velox("import", "media", *videos, "--sale", "july").stderr


def test_a_video_tagged_long_after_the_sale_is_pointed_out(velox, tmp_path):
    with av.open(walk(tmp_path / "a.mp4", 70, "none")) as source, av.open(tmp_path / "70.mp4", "w") as copy:
        copy.metadata["creation_time"] = "2025-11-05T10:00:00Z"
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                copy.mux(packet)
    assert "hip 70: 2025-11-05" in take_in(velox, tmp_path / "70.mp4").stderr
    assert "tagged" not in take_in(velox, tmp_path / "70.mp4", "--taken", "2024-09-08").stderr


def test_an_enlarged_video_is_not_used_with_the_small_ones_keypoints(velox, tmp_path):
    video = walk(tmp_path / "80.mp4", 80)
    images = images_of(video)
    video.write_bytes(encode_clip([cv2.resize(image, None, fx=2, fy=2) for image in images], 12))
    take_in(velox, tmp_path)
    assert "do not lie on the horse" in walks_of(velox, 80)[0]["reason"]
    assert "80.csv: Its keypoints do not lie" in velox("pose", "train", tmp_path, status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_imported(velox, tmp_path):
    walk(tmp_path / "a.mp4", 90, keypoints="none").rename(tmp_path / os.fsdecode(b"Hip 90 caf\xe9.mp4"))
    take_in(velox, tmp_path)
    assert len(walks_of(velox, 90)) == 1
