import dataclasses
import io

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeCV
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from velox_assets.demo.walks import BACKDROPS, write_walk
from velox_assets.readers.keypoints import read_keypoints
from velox_ml.pose.agreement import misses_the_horse
from velox_ml.video import backbone
from velox_ml.video.clips import decode_clip
from velox_ml.video.extraction import extract_views
from velox_ml.video.features import SCENE, VIEWS, WIDTHS, UnusableWalk

TRACES = np.random.default_rng(1).standard_normal(80)


def simulated(folder, trace=0.0, seed=0):
    write_walk(folder / "walk.mp4", trace=trace, backdrop=seed, seed=seed, keypoints="tracked")
    clip = decode_clip(io.BytesIO((folder / "walk.mp4").read_bytes()))
    return read_keypoints((folder / "walk.csv").read_bytes()), clip


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walks")
    rows = [extract_views(*simulated(folder, trace, seed)).embeddings for seed, trace in enumerate(TRACES)]
    return {view: np.stack([row[view] for row in rows]) for view in WIDTHS}


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_shows_the_trace_in_a_simulated_gait(views, view):
    probe = make_pipeline(PCA(16, random_state=0), RidgeCV()).fit(views[view][:50], TRACES[:50])
    assert views[view].shape[1] == WIDTHS[view]
    assert np.corrcoef(probe.predict(views[view][50:]), TRACES[50:])[0, 1] > 0.8


def test_scenes_cluster_by_backdrop(views):
    clusters = KMeans(BACKDROPS, n_init=5, random_state=0).fit_predict(views[SCENE])
    assert adjusted_rand_score(clusters, np.arange(len(TRACES)) % BACKDROPS) > 0.9


def test_keypoints_alone_give_three_views_and_no_picture(tmp_path):
    points, clip = simulated(tmp_path)
    alone, filmed = extract_views(points, None, fps=12).embeddings, extract_views(points, clip).embeddings
    assert {view for view in alone if np.isnan(alone[view]).all()} == {"raw_video", SCENE}
    assert alone["keypoint_video"] == pytest.approx(filmed["keypoint_video"], abs=0.05)


def test_keypoints_from_another_video_are_not_used(tmp_path):
    points, clip = simulated(tmp_path)
    with pytest.raises(UnusableWalk, match="outside its video's picture"):
        extract_views(dataclasses.replace(points, xy=points.xy * 3), clip)
    with pytest.raises(UnusableWalk, match="has only 20 frames"):
        extract_views(points, dataclasses.replace(clip, times_s=clip.times_s[:20]))


def mismatches(points, clip):
    """Whether the points are refused as they are, at three other sizes, and half a second early."""
    others = [points.stretched((scale, scale)) for scale in (0.33, 0.5, 0.75)]
    late = round(0.5 / np.median(np.diff(clip.times_s)))
    others.append(
        dataclasses.replace(
            points, frames=points.frames[:-late], xy=points.xy[late:], likelihood=points.likelihood[late:]
        )
    )
    return [misses_the_horse(tried, clip) for tried in (points, *others)]


def test_keypoints_of_a_resized_copy_miss_the_horse(tmp_path):
    for seed in range(BACKDROPS):
        assert mismatches(*simulated(tmp_path, seed=seed))[:4] == [False, True, True, True]


def test_real_keypoints_lie_on_their_horse_only_as_they_were_made(shared):
    videos = [*(shared / "walk" / "auburn").glob("*annie*.mp4"), shared / "walk" / "horse10" / "Sample20.mp4"]
    for video in videos:
        points = read_keypoints(video.with_suffix(".csv").read_bytes())
        assert mismatches(points, decode_clip(io.BytesIO(video.read_bytes()))) == [False, True, True, True, True]


def test_a_standing_horse_is_not_taken_for_a_mismatch(tmp_path):
    points, clip = simulated(tmp_path)
    still = np.full(len(clip.images), 16)
    points = dataclasses.replace(points, xy=points.xy[still], likelihood=points.likelihood[still])
    assert not misses_the_horse(points, dataclasses.replace(clip, images=[clip.images[16]] * len(still)))


def test_keypoints_in_a_squeezed_pictures_pixels_give_the_same_views(tmp_path):
    points, clip = simulated(tmp_path)
    squeezed = extract_views(points.stretched((0.75, 1)), dataclasses.replace(clip, stretch=(4 / 3, 1)))
    for view, values in extract_views(points, clip).embeddings.items():
        assert squeezed.embeddings[view] == pytest.approx(values, abs=0.05)


def test_weights_on_disk_load_without_asking_the_hub(monkeypatch):
    downloaded = backbone.pretrained_weights(backbone.EMBEDDING_BACKBONE)
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("a connection was opened"))
    monkeypatch.setattr(backbone, "hf_hub_download", lambda *_: pytest.fail("the hub was asked"))
    assert backbone.pretrained_weights(backbone.EMBEDDING_BACKBONE).keys() == downloaded.keys()
