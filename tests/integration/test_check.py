import json

import cv2
import numpy as np
import pytest

from velox_assets.demo.photos import write_photo
from velox_assets.demo.scans import write_scan
from velox_assets.demo.walks import write_walk
from velox_ml.detection.strides import measure_motion
from velox_ml.video.clips import open_video
from velox_ml.video.encoding import encode_clip


def verdicts(velox, *arguments):
    """Each file's kind, and its fault where it has one, by its stem."""
    return {
        row["file"].rsplit("/")[-1].split(".")[0]: (row["kind"], (row["reason"] or "").split(":")[0] or row["verdict"])
        for row in velox.table("check", *arguments)
    }


def images_of(path):
    with open_video(path) as video:
        return video.clip(range(len(video.times_s))).images


def test_every_file_gets_a_verdict_in_a_home_that_stays_empty(velox, tmp_path):
    write_photo(tmp_path / "photo.png", 0.0, 0, 1)
    write_scan(tmp_path / "scan.mp4", 0.0, 0, 1)
    cv2.imwrite(tmp_path / "wall.jpg", np.full((300, 400, 3), 200, np.uint8))
    cv2.imwrite(tmp_path / "wire.png", np.full((1, 5000, 3), 200, np.uint8))
    (tmp_path / "night.mp4").write_bytes(encode_clip([np.full((90, 160, 3), 20, np.uint8)] * 20, 10))
    (tmp_path / "blink.mp4").write_bytes(encode_clip([np.full((90, 160, 3), 200, np.uint8)] * 10, 10))
    (tmp_path / "manifest.csv").write_text("file,hip\n")
    damaged = {"torn.mp4": (tmp_path / "scan.mp4").read_bytes()[:9000], "empty.jpg": b"", "text.dcm": b"text" * 99}
    for name, content in damaged.items():
        (tmp_path / name).write_bytes(content)

    rows = velox.table("check", tmp_path)
    assert list(rows[0]) == ["file", "kind", "verdict", "reason"]
    assert [(row["kind"], row["verdict"], (row["reason"] or "")[:9]) for row in rows] == [
        ("walk", "retake", "Too short"),
        ("photo", "unreadable", "It is emp"),
        ("walk", "retake", "Too dark:"),
        ("photo", "ok", ""),
        ("cardio", "ok", ""),
        ("cardio", "unreadable", "It is not"),
        ("walk", "unreadable", "It is cut"),
        ("photo", "retake", "No horse:"),
        ("photo", "retake", "Too small"),
    ]
    assert "not a scan" in velox.table("check", tmp_path / "photo.png", "--kind", "cardio")[0]["reason"]

    # Once the detector is on disk, a check has no time for these.
    done = velox.process("check", tmp_path / "wall.jpg", "--format", "json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert json.loads(done.stdout)[0]["verdict"] == "retake"
    imported = {line.rsplit("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "cv2" in imported
    assert not imported & {"torch", "transformers", "dagster", "pandas", "pydicom"}
    assert not list(velox.folder.iterdir())


def test_a_simulated_walk_has_its_step_and_its_pace(tmp_path):
    write_walk(tmp_path / "walk.mp4", trace=0.0, backdrop=2, seed=1, keypoints="none")
    greys = [cv2.resize(image[..., 1], None, fx=3, fy=3) for image in images_of(tmp_path / "walk.mp4")]
    motion = measure_motion(greys, np.arange(len(greys)) / 12, np.tile([120.0, 100, 360, 265], (len(greys), 1)))
    assert motion.step_s() == pytest.approx(0.56, rel=0.1)
    assert 0.4 < abs(np.median(motion.speed)) < 1


def test_real_walks(velox, shared):
    walks = shared / "walk"
    assert verdicts(velox, walks / "horse10", walks / "unfit", next(walks.glob("auburn/*viper*.mp4"))) == {
        "Sample20": ("walk", "ok"),
        "20210215_viper_1615815484300": ("walk", "ok"),
        "not_walking": ("walk", "Not walking"),
        "shorter_than_a_stride": ("walk", "Too short"),
        "turns_away": ("walk", "Not walking"),
    }
    assert {row["verdict"] for row in velox.table("check", shared / "phone")} == {"retake"}


def test_a_real_walk_spoilt_or_buried_in_a_sales_video(velox, shared, tmp_path):
    walk = images_of(shared / "walk" / "horse10" / "Sample20.mp4")[:120:2]
    title = cv2.putText(np.zeros_like(walk[0]), "Hip 12", (60, 90), cv2.FONT_HERSHEY_SIMPLEX, 1.4, (255,) * 3, 3)
    clips = {
        "sales": ([title] * 60 + walk[:1] * 150 + walk + [title] * 30, 15),
        "frozen": (walk[:1] * 40, 15),
        "hurried": (walk, 28),
        "legless": ([image[:124] for image in walk], 15),
        "head_on": ([cv2.resize(image, (160, 162)) for image in walk[:40]], 15),
    }
    for name, (images, fps) in clips.items():
        (tmp_path / f"{name}.mp4").write_bytes(encode_clip(map(np.ascontiguousarray, images), fps))
    assert {name: fault for name, (_, fault) in verdicts(velox, tmp_path).items()} == {
        "sales": "ok",
        "frozen": "Not walking",
        "hurried": "Not walking",
        "legless": "Cut off",
        "head_on": "Not side-on",
    }
    assert verdicts(velox, tmp_path / "hurried.mp4", "--fps", "15") == {"hurried": ("walk", "ok")}


def test_real_photos(velox, shared):
    standing = sorted(shared.glob("photos/standing/*"))[::10]
    assert sum(row["verdict"] == "ok" for row in velox.table("check", *standing)) >= len(standing) - 1
    unfit = velox.table("check", shared / "photos" / "unfit")
    assert sum(row["verdict"] == "retake" for row in unfit) >= 0.75 * len(unfit)
