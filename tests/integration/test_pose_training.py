import io

import cv2
import numpy as np
import pandas as pd
import pytest

from velox_assets.demo.walks import write_walk
from velox_assets.readers.footage import find_footage, read_examples
from velox_assets.readers.keypoints import read_keypoints
from velox_assets.storage.media import load_walk_features, pose_model_in_use
from velox_assets.storage.pose import load_pose_model
from velox_ml.pose.tracking import PoseTracker
from velox_ml.video.clips import decode_clip, encode_clip

HIPS = range(1, 7)


def clip_of(path):
    return decode_clip(io.BytesIO(path.read_bytes()))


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
    return PoseTracker(load_pose_model(velox.home, pose_model_in_use(velox.home)))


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
        video = encode_clip([cv2.resize(frame, None, fx=enlarged, fy=enlarged) for frame in frames], 12)
        placed = tracker.track(decode_clip(io.BytesIO(video)))
        assert np.mean(np.linalg.norm(placed.xy / enlarged - truth.xy, axis=2) < 2.5) > 0.9
        directions.add(truth.xy[0, 0, 0] > truth.xy[0, 3, 0])
    assert directions == {True, False}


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
    assert np.array_equal(from_project.image, from_video.image)

    old = pose_model_in_use(velox.home)
    velox("pose", "train", tmp_path, "--frames", 10, "--epochs", 1)
    assert pose_model_in_use(velox.home) != old
    assert not any(row["usable"] for row in velox.table("walks", "autumn")), "ten steps cannot follow a horse"
    assert len(load_walk_features(velox.home, old).walk_ids) == len(HIPS)


def test_a_folder_with_no_labels_is_refused(velox, tmp_path):
    write_walk(tmp_path / "walk.mp4", trace=0, backdrop=0, seed=0, keypoints="none")
    assert "holds no labelled frames" in velox("pose", "train", tmp_path, status=1).stderr
