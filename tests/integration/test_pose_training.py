import hashlib
import io
import json
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

from benchmarks.deeplabcut_project import write_project
from velox_assets.demo.walks import write_walk
from velox_assets.readers.footage import find_footage, read_examples
from velox_assets.readers.keypoints import read_keypoints
from velox_assets.storage.media import load_walk_features, pose_model_in_use
from velox_assets.storage.pose import load_pose_model, tracker_in_use
from velox_ml.gait.tracks import clean_walk
from velox_ml.pose.framing import frame_horse
from velox_ml.pose.model import PoseModel, PoseSettings
from velox_ml.pose.tracking import PoseTracker
from velox_ml.video.clips import open_video
from velox_ml.video.encoding import encode_clip
from velox_ml.video.features import UnusableWalk

HIPS = range(1, 7)


def clip_of(path):
    with open_video(path) as video:
        return video.clip(range(len(video.times_s)))


def track(tracker, images, fps=12, **options):
    with open_video(io.BytesIO(encode_clip(map(np.ascontiguousarray, images), fps))) as video:
        return tracker.track(video, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    for seed, trace in enumerate(np.linspace(-2, 2, 30)):
        write_walk(folder / "labelled" / f"{seed}.mp4", trace=trace, backdrop=seed, seed=seed, keypoints="exact")
    for hip in HIPS:
        write_walk(folder / "sale" / f"{hip}.mp4", trace=hip / 2 - 2, backdrop=hip, seed=100 + hip, keypoints="exact")
    no_horse = [cv2.resize(image[:14], (160, 96)) for image in clip_of(folder / "sale" / "1.mp4").images]
    (folder / "sale" / "7.mp4").write_bytes(encode_clip(no_horse, 12))
    (folder / "lots.csv").write_text("hip,sex,sire,dam\n" + "".join(f"{hip},colt,S,D {hip}\n" for hip in range(1, 8)))
    return folder


@pytest.fixture(scope="module")
def velox(new_velox, folder):
    with new_velox() as velox:
        velox("import", "catalogue", folder / "lots.csv", "--sale", "autumn", "--date", "2024-09-09")
        velox("import", "media", *(folder / "sale").glob("*.mp4"), "--sale", "autumn")
        velox("pose", "train", folder / "labelled", "--frames", 450, "--epochs", 6)
        yield velox


@pytest.fixture(scope="module")
def tracker(velox):
    return tracker_in_use(velox.home)


def test_training_makes_waiting_videos_usable_unless_they_show_no_horse(velox):
    rows = velox.table("walks", "autumn")
    assert [row["usable"] for row in rows] == [True] * len(HIPS) + [False]
    assert "horse" in rows[-1]["reason"]


@pytest.mark.parametrize("enlarged", [1, 5])
def test_points_land_on_unseen_horses_in_either_direction_at_any_resolution(tracker, folder, enlarged):
    directions = set()
    for hip in HIPS:
        truth = read_keypoints((folder / "sale" / f"{hip}.csv").read_bytes())
        frames = clip_of(folder / "sale" / f"{hip}.mp4").images
        placed = track(tracker, [cv2.resize(frame, None, fx=enlarged, fy=enlarged) for frame in frames]).keypoints
        assert np.mean(np.linalg.norm(placed.xy / enlarged - truth.xy, axis=2) < 2.5) > 0.9
        directions.add(truth.xy[0, 0, 0] > truth.xy[0, 3, 0])
    assert directions == {True, False}


def filmed(folder, hip):
    """The frames of a sale's walk, and its true stride time."""
    points = read_keypoints((folder / "sale" / f"{hip}.csv").read_bytes())
    return np.array(clip_of(folder / "sale" / f"{hip}.mp4").images), clean_walk(points, points.frames / 12).stride_s


def test_a_faster_camera_gives_the_same_walk_and_a_row_a_frame_when_asked(tracker, folder):
    frames, stride_s = filmed(folder, 2)
    thinned, whole = (track(tracker, frames.repeat(5, axis=0), 60, every_frame=every) for every in (False, True))
    assert (len(thinned.times_s), len(whole.times_s)) == (41, 160)
    assert [thinned.walk().stride_s, whole.walk().stride_s] == pytest.approx([stride_s] * 2, rel=0.03)


@pytest.mark.parametrize("other", ["walks further off", "stands as near"])
def test_a_second_horse_is_not_taken_for_the_lot(tracker, folder, other):
    (lot, stride_s), (second, other_s) = filmed(folder, 1), filmed(folder, 6)
    assert abs(other_s / stride_s - 1) > 0.08
    lot = np.array([cv2.resize(frame, None, fx=2, fy=2) for frame in lot])
    if other == "stands as near":
        beside = np.array([cv2.resize(second[0], None, fx=2, fy=2)] * len(lot))
    else:
        beside = np.pad(second, [(0, 0), (20, 76), (80, 80), (0, 0)], "edge")
    tracking = track(tracker, np.concatenate([beside, lot], axis=2))
    assert np.nanmin(tracking.keypoints.confident_points()[..., 0]) > 320
    assert tracking.walk().stride_s == pytest.approx(stride_s, rel=0.03)


def test_a_sales_video_is_cut_to_its_walk(tracker, folder):
    frames, stride_s = filmed(folder, 3)
    card = cv2.putText(np.full_like(frames[0], 40), "Hip 3", (30, 55), cv2.FONT_HERSHEY_SIMPLEX, 1, (255,) * 3, 2)
    standing = cv2.resize(frames[0, 12:, 10:150], (160, 96))
    head_on = [np.pad(frame[:, ::4], [(0, 0), (60, 60), (0, 0)], "edge") for frame in frames]
    walk = track(
        tracker, [*[card] * 36, *[standing] * 120, *head_on, *frames, *frames[:9, :, ::-1], *[card] * 9]
    ).walk()
    assert walk.times_s[[0, -1]] * 12 == pytest.approx([188, 219], abs=2)
    assert walk.stride_s == pytest.approx(stride_s, rel=0.03)


def test_a_horse_that_walks_into_the_picture_is_followed_from_when_it_shows(tracker, folder):
    frames, _ = filmed(folder, 4)
    wide = np.pad(frames, [(0, 0), (0, 0), (320, 320), (0, 0)], "edge")
    tracking = track(tracker, [frame[:, 40 + 8 * number :][:, :240] for number, frame in enumerate(wide)])
    seen = tracking.keypoints.likelihood.max(axis=1) > 0
    assert not seen[:6].any()
    assert seen[20:].all()


def test_a_model_of_simulated_horses_gives_no_stride_for_a_real_one(tracker, shared):
    with open_video(shared / "walk" / "horse10" / "Sample20.mp4") as video, pytest.raises(UnusableWalk, match="model"):
        tracker.track(video).walk()


def test_evaluate_scores_each_clip_and_a_horse_that_is_not_found_as_missed(velox, folder, tmp_path):
    for name in ("1.mp4", "1.csv", "2.csv"):
        shutil.copy(folder / "sale" / name, tmp_path)
    (tmp_path / "2.mp4").write_bytes(encode_clip(filmed(folder, 2)[0] // 24 + 120, 12))
    good, faint, pooled = velox.table("pose", "evaluate", tmp_path)
    assert good["matched"] > 0.9
    assert good["stride_s"] == pytest.approx(good["reference_stride_s"], rel=0.03)
    assert (faint["matched"], faint["stride_s"], faint["median_error"]) == (0, None, None)
    assert (pooled["file"], pooled["points"], pooled["matched"]) == ("all", 2 * 32 * 16, good["matched"] / 2)


def test_evaluate_sets_a_damaged_clip_aside(velox, folder, tmp_path):
    for name in ("1.csv", "2.csv", "2.mp4"):
        shutil.copy(folder / "sale" / name, tmp_path)
    (tmp_path / "1.mp4").write_bytes(b"")
    damaged, good, pooled = json.loads(velox("pose", "evaluate", tmp_path, "--format", "json", status=3).stdout)
    assert (damaged["points"], damaged["matched"], pooled["matched"]) == (None, None, good["matched"])
    assert "1.mp4: It is not a video" in damaged["reason"]
    (tmp_path / "2.csv").write_text("")
    assert "2.csv: It is empty" in velox("pose", "evaluate", tmp_path, status=1).stderr


def test_a_video_with_no_horse_gets_a_keypoint_file_of_empty_rows(velox, tmp_path):
    (tmp_path / "7.mp4").write_bytes(encode_clip([np.full((96, 160, 3), 150, np.uint8)] * 20, 12))
    (row,) = velox.table("gait", tmp_path / "7.mp4", "--keypoints", tmp_path)
    written = pd.read_csv(tmp_path / "7.csv", header=[0, 1, 2], index_col=0)
    assert (row["stride_s"], len(written)) == (None, row["frames"])
    assert written.xs("x", axis=1, level="coords").isna().all(axis=None)


def test_a_model_stored_with_the_first_settings_and_no_note_of_its_use_still_tracks(velox, folder, tmp_path):
    name = pose_model_in_use(velox.home)
    stored = load_pose_model(velox.home, name)
    first = {field: getattr(stored.settings, field) for field in ("names", "height_px", "picture_heights", "backbone")}
    content = json.dumps(first, indent=1).encode()
    model = PoseModel(PoseSettings.from_json(content), stored.weights)
    assert model.name == hashlib.sha256(content + stored.weights).hexdigest()[:12]
    frames, stride_s = filmed(folder, 5)
    assert track(PoseTracker(model), frames).walk().stride_s == pytest.approx(stride_s, rel=0.03)
    velox.home.store.remove("pose/in_use")
    assert tracker_in_use(velox.home).name == name


@pytest.mark.filterwarnings("ignore")
def test_a_deeplabcut_projects_network_is_used_and_an_earlier_model_can_be_chosen_again(velox, folder, tmp_path):
    old = pose_model_in_use(velox.home)
    rightward = next(
        path.with_suffix(".mp4")
        for path in sorted((folder / "labelled").glob("*.csv"))
        if (frame_horse(read_keypoints(path.read_bytes()).confident_points()).facing > 0).all()
    )
    config = write_project(tmp_path, load_pose_model(velox.home, old), rightward)
    velox("pose", "use", config)
    assert [row["in_use"] for row in velox.table("pose", "list")] == [False, True]
    assert [row["usable"] for row in velox.table("walks", "autumn")] == [True] * len(HIPS) + [False]
    assert velox.table("pose", "evaluate", config.parent)[-1]["matched"] > 0.9

    snapshot = next(tmp_path.rglob("snapshot-001.pt"))
    snapshot.write_bytes(snapshot.read_bytes()[:9000])
    assert "snapshot-001.pt: It is damaged" in velox("pose", "use", config.parent, status=1).stderr
    assert "holds no network" in velox("pose", "use", folder / "labelled", status=1).stderr
    assert "no pose model abc" in velox("pose", "use", "abc", status=1).stderr
    assert "Training" not in velox("pose", "use", old).stderr
    assert tracker_in_use(velox.home).name == pose_model_in_use(velox.home) == old


@pytest.mark.filterwarnings("ignore:serializing objects with pickle")
def test_a_project_trains_a_new_model_and_the_old_ones_features_stay(velox, folder, tracker, tmp_path):
    images = tmp_path / "labeled-data" / "ring"
    images.mkdir(parents=True)
    for number, image in enumerate(clip_of(folder / "labelled" / "0.mp4").images):
        cv2.imwrite(images / f"img{number:03}.png", image[..., ::-1])
    labels = pd.read_csv(folder / "labelled" / "0.csv", header=[0, 1, 2], index_col=0)
    labels = labels.drop(columns="likelihood", level="coords")
    labels.index = pd.MultiIndex.from_tuples([("labeled-data", "ring", f"img{n:03}.png") for n in labels.index])
    labels.to_hdf(images / "CollectedData_me.h5", key="df_with_missing")
    from_project = read_examples(find_footage(tmp_path), 32)[0]
    from_video = read_examples(find_footage(folder / "labelled")[:1], 32)[0]
    assert np.abs(from_project.image.astype(int) - from_video.image).mean() < 1
    assert from_project.xy == pytest.approx(from_video.xy)

    old = pose_model_in_use(velox.home)
    velox("pose", "train", tmp_path, "--frames", 10, "--epochs", 1)
    assert pose_model_in_use(velox.home) != old
    assert not any(row["usable"] for row in velox.table("walks", "autumn")), "ten steps cannot follow a horse"
    assert len(load_walk_features(velox.home, old).walk_ids) == len(HIPS)


def test_a_folder_with_no_labels_is_refused(velox, tmp_path):
    write_walk(tmp_path / "walk.mp4", trace=0, backdrop=0, seed=0, keypoints="none")
    assert "holds no labelled frames" in velox("pose", "train", tmp_path, status=1).stderr
