import dataclasses
import io
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from velox_assets.demo.walks import BACKDROPS, FPS, HEIGHT_PX, WIDTH_PX, write_walk
from velox_assets.readers.keypoints import read_keypoints
from velox_ml.pose.agreement import misses_the_horse
from velox_ml.pose.skeleton import mirrored_columns
from velox_ml.video import backbone
from velox_ml.video.clips import WORKING_FPS, open_video
from velox_ml.video.extraction import extract_views, walk_from_file
from velox_ml.video.features import SCENE, VIEWS, WIDTHS, UnusableWalk

TRACES = np.random.default_rng(1).standard_normal(80)


def simulated(folder, trace=0.0, seed=0):
    write_walk(folder / "walk.mp4", trace=trace, backdrop=seed, seed=seed, keypoints="tracked")
    return read_keypoints((folder / "walk.csv").read_bytes()), folder / "walk.mp4"


def clip_of(path):
    with open_video(path) as video:
        return video.clip(video.at_rate(WORKING_FPS))


def views_of(points, source):
    with open_video(source) as video:
        return extract_views(walk_from_file(points, video), video)


def refilmed(path, images, squeeze=1, tags=None):
    with av.open(path, "w") as container:
        container.metadata.update(tags or {})
        stream = container.add_stream("libx264", rate=FPS, options={"preset": "ultrafast", "crf": "8"})
        stream.codec_context.sample_aspect_ratio = Fraction(squeeze)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walks")
    rows = [views_of(*simulated(folder, trace, seed)).embeddings for seed, trace in enumerate(TRACES)]
    return {view: np.stack([row[view] for row in rows]) for view in WIDTHS}


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_shows_the_trace_in_a_simulated_gait(views, view):
    summary = StandardScaler() if view == "gait" else PCA(16, random_state=0)
    probe = make_pipeline(SimpleImputer(), summary, RidgeCV()).fit(views[view][:50], TRACES[:50])
    assert views[view].shape[1] == WIDTHS[view]
    assert np.corrcoef(probe.predict(views[view][50:]), TRACES[50:])[0, 1] > 0.8


def test_scenes_cluster_by_backdrop(views):
    clusters = KMeans(BACKDROPS, n_init=5, random_state=0).fit_predict(views[SCENE])
    assert adjusted_rand_score(clusters, np.arange(len(TRACES)) % BACKDROPS) > 0.9


def test_keypoints_alone_give_every_view_but_those_of_the_picture(tmp_path):
    points, video = simulated(tmp_path)
    alone, filmed = (
        extract_views(walk_from_file(points, None, FPS), None).embeddings,
        views_of(points, video).embeddings,
    )
    assert {view for view in alone if np.isnan(alone[view]).all()} == {"raw_video", SCENE}
    assert alone["keypoint_video"] == pytest.approx(filmed["keypoint_video"], abs=0.05)


def test_keypoints_from_another_video_are_not_used(tmp_path):
    points, video = simulated(tmp_path)
    with pytest.raises(UnusableWalk, match="outside its video's picture"):
        views_of(points.stretched((3, 3)), video)
    with pytest.raises(UnusableWalk, match="do not lie on the horse"):
        views_of(points.stretched((0.5, 0.5)), video)
    with pytest.raises(UnusableWalk, match="has only 20 frames"):
        views_of(points, refilmed(tmp_path / "short.mp4", clip_of(video).images[:20]))


def test_nothing_derived_carries_the_videos_location(tmp_path):
    points, video = simulated(tmp_path)
    tagged = refilmed(tmp_path / "tagged.mov", clip_of(video).images, tags={"location": "+38.0462-084.6089/"})
    assert b"38.0462" in tagged.read_bytes()
    views = views_of(points, tagged)
    with av.open(io.BytesIO(views.keypoint_video_mp4)) as derived:
        assert not [tag for tag in derived.metadata if "location" in tag]
    assert b"38.0462" not in views.keypoint_video_mp4 + views.picture_jpg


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
        points, video = simulated(tmp_path, seed=seed)
        assert mismatches(points, clip_of(video))[:4] == [False, True, True, True]


def test_real_keypoints_lie_on_their_horse_only_as_they_were_made(shared):
    videos = [*(shared / "walk" / "auburn").glob("*annie*.mp4"), shared / "walk" / "horse10" / "Sample20.mp4"]
    for video in videos:
        points = read_keypoints(video.with_suffix(".csv").read_bytes())
        assert mismatches(points, clip_of(video)) == [False, True, True, True, True]


def test_a_standing_horse_is_not_taken_for_a_mismatch(tmp_path):
    points, video = simulated(tmp_path)
    clip = clip_of(video)
    still = np.full(len(clip.images), 16)
    points = dataclasses.replace(points, xy=points.xy[still], likelihood=points.likelihood[still])
    assert not misses_the_horse(points, dataclasses.replace(clip, images=[clip.images[16]] * len(still)))


@pytest.mark.parametrize(("zoom", "squeeze", "facing"), [(4, 4 / 3, 1), (8, 1, 1), (1, 1, -1)])
def test_size_squeeze_and_direction_move_the_views_far_less_than_the_horse_does(tmp_path, views, zoom, squeeze, facing):
    points, video = simulated(tmp_path)
    size = np.array([round(WIDTH_PX * zoom / squeeze), HEIGHT_PX * zoom])
    images = [cv2.resize(image[:, ::facing], size, interpolation=cv2.INTER_CUBIC) for image in clip_of(video).images]
    order = mirrored_columns(points.names) if facing < 0 else slice(None)
    xy = (
        (points.xy[:, order] * (facing, 1) + (WIDTH_PX * (facing < 0) + facing / 2, 0.5)) * size / (WIDTH_PX, HEIGHT_PX)
    )
    moved = dataclasses.replace(points, xy=xy - 0.5, likelihood=points.likelihood[:, order])
    changed = views_of(moved, refilmed(tmp_path / "other.mp4", images, Fraction(squeeze).limit_denominator(9)))
    for view, values in views_of(points, video).embeddings.items():
        between_horses = np.sqrt(2 * np.nansum(views[view].var(axis=0)))
        assert np.sqrt(np.nansum((changed.embeddings[view] - values) ** 2)) < 0.35 * between_horses, view


def test_weights_on_disk_load_without_asking_the_hub(monkeypatch):
    downloaded = backbone.pretrained_weights(backbone.EMBEDDING_BACKBONE)
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("a connection was opened"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("the hub was asked"))
    assert backbone.pretrained_weights(backbone.EMBEDDING_BACKBONE).keys() == downloaded.keys()
