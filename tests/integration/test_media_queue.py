import shutil
import zipfile

import pytest

from velox_assets.demo.walks import write_walk
from velox_assets.readers import media
from velox_assets.readers.media import find_files
from velox_assets.readers.media_zips import unpacked


@pytest.fixture(scope="module")
def velox(new_velox, tmp_path_factory):
    """One home for the module. Each test keeps to hips of its own."""
    catalogue = tmp_path_factory.mktemp("sale") / "lots.csv"
    catalogue.write_text("hip,sex,sire,dam\n" + "".join(f"{hip},colt,Sire,Dam {hip}\n" for hip in range(1, 60)))
    with new_velox() as velox:
        velox("import", "catalogue", catalogue, "--sale", "autumn", "--date", "2024-09-09")
        yield velox


def walk(path, seed):
    write_walk(path, trace=0.0, backdrop=seed, seed=seed, keypoints="tracked")
    return path


def take_in(velox, *arguments, status=0):
    return velox("import", "media", *arguments, "--sale", "autumn", status=status)


def filed(velox, *hips):
    return [
        (row["hip"], row["file"], row["usable"]) for row in velox.table("walks", "autumn") if int(row["hip"]) in hips
    ]


def waiting(velox):
    return sorted(row["file"].rpartition("/")[2] for row in velox.table("queue", "autumn"))


def test_a_zip_is_read_like_a_folder_and_its_names_write_nothing(velox, tmp_path):
    members = {"lot_0001_walk (2)": 1, "day 1\\Hip 2\\IMG_4410": 2, "../../3": 3, "IMG_4411": 4}
    with zipfile.ZipFile(tmp_path / "7.zip", "w") as zipped:
        for name, seed in members.items():
            video = walk(tmp_path / f"made/{seed}.mp4", seed)
            for file in (video, video.with_suffix(".csv")):
                zipped.writestr(name + file.suffix, file.read_bytes())
        zipped.writestr("__MACOSX/._3.mp4", b"junk")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "7.zip").read_bytes()[:5000])
    (tmp_path / "hips.csv").write_text("file,hip\nIMG_4411.mp4,4\n")
    said = take_in(velox, tmp_path / "7.zip", tmp_path / "cut.zip", "--manifest", tmp_path / "hips.csv", status=3)
    assert "cut.zip: The zip is cut off" in said.stderr
    names = ["lot_0001_walk (2).mp4", "IMG_4410.mp4", "3.mp4", "IMG_4411.mp4"]
    assert filed(velox, 1, 2, 3, 4, 7) == [(str(hip), name, True) for hip, name in enumerate(names, start=1)]
    assert "8 already held" in take_in(velox, tmp_path / "7.zip").stderr
    assert waiting(velox) == []
    assert not list(velox.folder.glob("cache/tmp*")) + list(velox.folder.parent.glob("3.*"))


def test_a_file_with_no_hip_or_two_waits_and_is_assigned_after_its_card_is_wiped(velox, tmp_path):
    for seed, name in enumerate(["IMG_1.mp4", "Hip 11-12.mp4", "Hip 999.mp4"], start=11):
        walk(tmp_path / "card" / name, seed)
    (tmp_path / "card/IMG_2.mp4").write_bytes(b"cut off")
    assert "wait for a hip: 6" in take_in(velox, tmp_path / "card", status=1).stderr
    shutil.rmtree(tmp_path / "card")
    assert filed(velox, 11, 12, 13) == []
    velox("queue", "autumn", "--out", tmp_path / "look")
    assert len(list((tmp_path / "look").glob("*.mp4"))) == 3

    assert "no hip 998" in velox("assign", "autumn", "IMG_1.mp4", 998, status=1).stderr
    [number] = [row["id"] for row in velox.table("queue", "autumn") if row["file"].endswith("12.mp4")]
    velox("assign", "autumn", "img_1.MP4", "013", number, 12)
    assert filed(velox, 11, 12, 13) == [("12", "Hip 11-12.mp4", True), ("13", "IMG_1.mp4", True)]
    assert waiting(velox) == ["Hip 999.csv", "Hip 999.mp4"]
    assert not any("IMG_1" in row["file"] for row in velox.table("rejects"))
    velox("queue", "autumn", "--drop", "Hip 999.mp4")
    assert waiting(velox) == []


def test_a_wiped_card_gives_one_name_to_several_horses_and_none_is_lost(velox, tmp_path):
    for seed in (51, 52):
        walk(tmp_path / "made/IMG_5.mp4", seed).with_suffix(".csv").replace(tmp_path / "IMG_5.csv")
        take_in(velox, tmp_path / "IMG_5.csv", status=1)
    first, second = (row["id"] for row in velox.table("queue", "autumn"))
    velox("assign", "autumn", first, 51)
    assert [row["id"] for row in velox.table("queue", "autumn")] == [second]
    velox("assign", "autumn", second, 52)
    assert filed(velox, 51, 52) == [("51", "IMG_5.csv", True), ("52", "IMG_5.csv", True)]

    # Whoever types a hip in the place of a file must not move the file that has that id.
    held = velox.home.db.value("select file_id from records.media_files where hip = '51'")
    assert "has no file" in velox("assign", "autumn", held, 53, status=1).stderr


def test_the_walk_of_a_late_entry_waits_until_it_is_assigned(velox, tmp_path):
    take_in(velox, walk(tmp_path / "Hip 70.mp4", 70).with_suffix(".csv"), status=1)
    (tmp_path / "late.csv").write_text("hip,sex,sire,dam\n70,colt,Sire,Dam 70\n")
    velox("import", "catalogue", tmp_path / "late.csv", "--sale", "autumn", "--date", "2024-09-09")
    velox("assign", "autumn", "Hip 70.csv", 70)
    assert filed(velox, 70) == [("70", "Hip 70.csv", True)]


def test_a_zip_that_swells_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "day.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("Hip 1.mp4", bytes(101_000_000))
    [arrival] = unpacked(*find_files([tmp_path / "day.zip"]), tmp_path)
    assert "200 times its size" in arrival.refused
    assert not list(tmp_path.rglob("*.mp4"))


def test_a_clip_moves_to_another_hip_and_importing_it_again_leaves_it_there(velox, tmp_path):
    walk(tmp_path / "Hip 21/walk.mp4", 21)
    walk(tmp_path / "Hip 22/walk.mp4", 22)
    take_in(velox, tmp_path)
    assert "2 files are called walk.mp4" in velox("assign", "autumn", "walk.mp4", 23, status=1).stderr
    velox("assign", "autumn", "Hip 21/walk.mp4", 23)
    take_in(velox, tmp_path)
    assert filed(velox, 21, 22, 23) == [("22", "walk.mp4", True), ("23", "walk.mp4", True)]


def test_a_lot_needs_a_retake_until_one_take_is_good(velox, tmp_path):
    for hip in (31, 32):
        table = walk(tmp_path / f"made/{hip}.mp4", hip).with_suffix(".csv")
        (tmp_path / f"Hip {hip}.csv").write_text("".join(table.read_text().splitlines(keepends=True)[:9]))
    take_in(velox, tmp_path / "Hip 31.csv", tmp_path / "Hip 32.csv", tmp_path / "made/32.csv")
    assert [(row["hip"], row["kind"], row["file"]) for row in velox.table("retakes", "autumn")] == [
        ("31", "walk", "Hip 31.csv")
    ]
    assert "33" in [row["hip"] for row in velox.table("retakes", "autumn", "--missing")]


def test_with_no_pose_model_only_a_badly_filmed_walk_needs_a_retake(velox, tmp_path, shared):
    shutil.copy(shared / "walk/auburn/20210201_annie_1612203857330.mp4", tmp_path / "Hip 41.mp4")
    shutil.copy(shared / "walk/unfit/shorter_than_a_stride.mp4", tmp_path / "Hip 42.mp4")
    take_in(velox, tmp_path)
    listed = {row["hip"]: row["reason"] for row in velox.table("retakes", "autumn")}
    assert "41" not in listed
    assert listed["42"].startswith("Too short")
    said = velox("report", "autumn", "--out", tmp_path / "report", "--videos", 0, "--hips", 41).stderr
    assert "velox pose label" in said
    assert len(list(velox.folder.glob("store/previews/*.mp4"))) == 1


def test_a_file_that_breaks_its_reader_is_set_aside_and_blocks_no_other(velox, tmp_path, monkeypatch):
    inspect = media.inspect_media
    monkeypatch.setattr(media, "inspect_media", lambda *given: 1 / 0 if "Hip 56" in given[1] else inspect(*given))
    walk(tmp_path / "Hip 56.mp4", 56)
    walk(tmp_path / "Hip 57.mp4", 57)
    assert "Hip 56.mp4: Velox failed to read it (ZeroDivisionError" in take_in(velox, tmp_path, status=3).stderr
    assert filed(velox, 56, 57) == [("57", "Hip 57.mp4", True)]


def test_a_walk_that_breaks_the_extractor_is_named_and_not_written_off(velox, tmp_path, monkeypatch):
    walk(tmp_path / "Hip 58.mp4", 58)
    with monkeypatch.context() as patch:
        patch.setattr("velox_assets.defs.media.extractor.extract_views", lambda *_: 1 / 0)
        said = take_in(velox, tmp_path, status=1).stderr
    assert "Hip 58.mp4, of hip 58 in autumn" in said
    assert '`velox walks "autumn" --remove 58`' in said
    take_in(velox, tmp_path)
    assert filed(velox, 58) == [("58", "Hip 58.mp4", True)]
