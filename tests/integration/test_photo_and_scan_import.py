import io
import shutil

import cv2
import numpy as np
import pydicom
import pytest
from PIL import ExifTags, Image

from velox_assets.defs.media import take_extractor
from velox_assets.demo.photos import write_photo
from velox_assets.demo.scans import draw_scan, write_scan
from velox_assets.demo.walks import write_walk
from velox_assets.storage.takes import PICTURE, load_take_features
from velox_ml.cardio import features as cardio
from velox_ml.photo import features as photo


@pytest.fixture(scope="module")
def velox(new_velox, tmp_path_factory):
    """One home for the module. Each test keeps to hips of its own."""
    catalogue = tmp_path_factory.mktemp("sale") / "lots.csv"
    catalogue.write_text("hip,sex,sire,dam\n" + "".join(f"{hip},colt,Sire,Dam {hip}\n" for hip in range(1, 100)))
    with new_velox() as velox:
        velox("import", "catalogue", catalogue, "--sale", "autumn", "--date", "2024-09-09")
        yield velox


def take_in(velox, *arguments, status=0):
    return velox("import", "media", *arguments, "--sale", "autumn", status=status)


def listed(velox, command, *hips):
    return [row for row in velox.table(command, "autumn") if int(row["hip"]) in hips]


def takes(velox, *hips):
    return velox.home.db.rows(
        "select * from records.takes_in_use where hip = any(%s) order by hip, medium", [list(map(str, hips))]
    )


def test_a_mixed_folder_is_sorted_measured_and_imported_once(velox, tmp_path):
    folder = tmp_path / "in"
    write_walk(folder / "Hip 1" / "walk.mp4", trace=0.0, backdrop=0, seed=1, keypoints="none")
    write_photo(folder / "Hip 1" / "IMG_1.png", 2.0, 0, 1)
    write_scan(folder / "Hip 1" / "IM000001", 0.0, 0, 1)
    write_photo(folder / "2.png", -2.0, 0, 2)
    write_scan(folder / "2.mp4", 0.0, 1, 2)
    cv2.imwrite(folder / "3.jpg", np.full((200, 300, 3), 9, np.uint8))
    assert "2 of 3 photos can be used" in take_in(velox, folder, "--fps", "60").stderr

    assert [row["file"] for row in listed(velox, "walks", 1, 2, 3)] == ["walk.mp4"]
    deep, shallow, dark = listed(velox, "photos", 1, 2, 3)
    assert deep["trunk_area"] > shallow["trunk_area"]
    assert (dark["usable"], dark["reason"][:8], dark["body_length"]) == (False, "Too dark", None)
    rates = [row["heart_rate_bpm"] for row in listed(velox, "scans", 1, 2)]
    assert rates == pytest.approx([draw_scan(0.0, 0, 1)[1], draw_scan(0.0, 1, 2)[1]], rel=0.04)

    before = takes(velox, 1, 2, 3)
    for medium, widths in (("photo", photo.WIDTHS), ("cardio", cardio.WIDTHS)):
        wanted = [row for row in reversed(before) if row.medium == medium]
        found, views = load_take_features(velox.home, medium, [row.take_id for row in wanted])
        assert found == [row.take_id for row in wanted if row.usable]
        assert {view: values.shape for view, values in views.items()} == {v: (2, w) for v, w in widths.items()}
        assert all(np.isfinite(values).all() and np.ptp(values, axis=0).max() > 0 for values in views.values())

    velox("photos", "autumn", "--out", tmp_path / "out")
    assert cv2.imread(next((tmp_path / "out").glob(f"hip_1_*{PICTURE}"))).shape == (400, 500, 3)
    assert "6 already held" in take_in(velox, folder).stderr
    assert "1 already held" in take_in(velox, folder / "2.mp4", "--kind", "cardio").stderr
    assert takes(velox, 1, 2, 3) == before


def test_files_of_another_kind_and_damaged_ones_are_set_aside(velox, tmp_path):
    write_photo(tmp_path / "10.png", 0.0, 0, 10)
    write_scan(tmp_path / "11.dcm", 0.0, 0, 11)
    (tmp_path / "12.png").write_bytes((tmp_path / "10.png").read_bytes()[:3000])
    cv2.imwrite(tmp_path / "13.jpg", np.zeros((40, 60), np.uint8))
    take_in(velox, tmp_path, "--kind", "photo", status=3)
    reasons = {row["file"]: row["reason"] for row in velox.table("rejects")}
    for name, reason in {"11.dcm": "not a photo", "12.png": "cut off", "13.jpg": "only 40 pixels"}.items():
        assert reason in reasons[str(tmp_path / name)]
    assert [(row.hip, row.medium) for row in takes(velox, 10, 11, 12, 13)] == [("10", "photo")]


def test_corrections_stand_and_one_medium_is_removed_alone(velox, tmp_path, monkeypatch):
    write_photo(tmp_path / "in" / "20.png", 0.0, 0, 20)
    write_scan(tmp_path / "in" / "20.mp4", 0.0, 2, 20)
    take_in(velox, tmp_path / "in")
    monkeypatch.setattr(take_extractor, "read_photo", lambda *_: pytest.fail("measured again"))
    (tmp_path / "list.csv").write_text("file,hip,taken\n20.png,21,2024-09-01\n")
    take_in(velox, tmp_path / "in", "--manifest", tmp_path / "list.csv")
    assert [(row.hip, row.medium, row.taken.day, row.usable) for row in takes(velox, 20, 21)] == [
        ("20", "cardio", 9, True),
        ("21", "photo", 1, True),
    ]

    take_in(velox, tmp_path / "in" / "20.mp4", "--kind", "walk")
    take_in(velox, tmp_path / "in")
    assert [row.medium for row in takes(velox, 20, 21)] == ["walk", "photo"]

    shutil.copy(tmp_path / "in" / "20.png", tmp_path / "Hip 20.png")
    assert "same file is the photo of hips 20, 21" in take_in(velox, tmp_path / "Hip 20.png").stderr
    assert "no scan of hip 20" in velox("scans", "autumn", "--remove", "20", status=1).stderr
    velox("photos", "autumn", "--remove", "20")
    assert [(row.hip, row.medium) for row in takes(velox, 20, 21)] == [("20", "walk"), ("21", "photo")]


def test_no_place_or_patient_outlives_the_original(velox, tmp_path):
    write_photo(tmp_path / "30.png", 0.0, 0, 30)
    tags = Image.Exif()
    tags.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"SECRET farm"
    tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:09:05 08:00:00"
    Image.open(io.BytesIO((tmp_path / "30.png").read_bytes())).save(tmp_path / "30.png", exif=tags.tobytes())
    write_scan(tmp_path / "30.dcm", 0.0, 0, 30)
    scan = pydicom.dcmread(tmp_path / "30.dcm")
    scan.PatientName, scan.InstitutionName, scan.StudyDate = "SECRET^Colt", "SECRET clinic", "20240906"
    scan.save_as(tmp_path / "30.dcm")
    (tmp_path / "31.dcm").write_bytes((tmp_path / "30.dcm").read_bytes()[:-5000])
    assert all(b"SECRET" in path.read_bytes() for path in tmp_path.iterdir())

    output = take_in(velox, tmp_path, status=3).output
    assert [(row.taken.day, row.usable) for row in takes(velox, 30)] == [(6, True), (5, True)]
    assert "SECRET" not in output + velox("rejects").output + velox("scans", "autumn").output
    velox.home.db.execute("checkpoint")
    holders = [path for path in velox.folder.rglob("*") if path.is_file() and b"SECRET farm" in path.read_bytes()]
    holders += [path for path in velox.folder.rglob("*") if path.is_file() and b"SECRET^" in path.read_bytes()]
    assert [path.parent.parent.name for path in holders] == ["originals"] * 2
