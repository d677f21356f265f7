import datetime as dt
import io
from fractions import Fraction

import av
import numpy as np
import pytest

from velox_ml.video.clips import UnreadableVideo, decode_clip, encode_clip, probe_video


def video(
    path, frames=30, fps=30, size=(64, 48), rotation=0, tags=None, options=None, squeeze=1, x264=None, tick_s=None
):
    """Grey noise, with a white block at the top left."""
    rng = np.random.default_rng(0)
    with av.open(path, "w", options=options) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream("libx264", rate=fps, options=x264 or {"preset": "ultrafast"})
        stream.codec_context.sample_aspect_ratio = Fraction(squeeze)
        stream.codec_context.width, stream.codec_context.height = size
        if tick_s:
            stream.time_base = tick_s
        if rotation:
            stream.set_display_rotation(rotation)
        for _ in range(frames):
            image = rng.integers(0, 60, (size[1], size[0], 3), np.uint8)
            image[:16, :16] = 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    return io.BytesIO(path.read_bytes())


def test_a_fast_large_video_is_thinned_and_shrunk_as_it_is_decoded(tmp_path):
    clip = decode_clip(video(tmp_path / "walk.mp4", frames=12, fps=60, size=(1024, 576)))
    assert clip.kept.tolist() == [0, 3, 7, 11]
    assert clip.times_s == pytest.approx(np.arange(12) / 60)
    assert (clip.images[0].shape, clip.zoom) == ((288, 512, 3), 0.5)


def test_a_stated_frame_rate_overrides_the_timestamps(tmp_path):
    assert decode_clip(video(tmp_path / "slow.mp4"), fps=120).times_s == pytest.approx(np.arange(30) / 120)


def test_a_video_tagged_to_turn_clockwise_comes_out_upright(tmp_path):
    image = decode_clip(video(tmp_path / "phone.mov", rotation=-90)).images[0]
    assert image.shape == (64, 48, 3)
    assert image[:12, -12:].mean() > 240


@pytest.mark.parametrize(("rotation", "shape", "stretch"), [(0, (48, 96), (1.5, 1)), (90, (96, 48), (1, 1.5))])
def test_a_camcorders_squeezed_picture_is_widened(tmp_path, rotation, shape, stretch):
    clip = decode_clip(video(tmp_path / "walk.mp4", squeeze=1.5, rotation=rotation))
    assert (clip.images[0].shape[:2], clip.stretch) == (shape, stretch)


def test_a_padded_avi_with_frames_stored_out_of_order_is_whole_and_in_order(tmp_path):
    reordered = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}
    content = video(tmp_path / "walk.avi", fps=15, x264=reordered, tick_s=Fraction(1, 600)).getvalue()
    assert probe_video(io.BytesIO(content)).fps == 15
    assert decode_clip(io.BytesIO(content)).times_s == pytest.approx(np.arange(30) / 15)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_whole_video_gives_its_length_and_a_cut_one_is_refused(tmp_path, suffix):
    options = {"movflags": "faststart"} if suffix == "mp4" else None
    whole = video(tmp_path / f"walk.{suffix}", frames=90, options=options).getvalue()
    facts = probe_video(io.BytesIO(whole))
    assert (facts.frames, facts.fps) == (90, 30)
    with pytest.raises(UnreadableVideo, match="cut off"):
        probe_video(io.BytesIO(whole[: len(whole) * 2 // 3]))


def test_a_clip_trimmed_by_an_edit_list_is_whole(tmp_path):
    content = bytearray(video(tmp_path / "walk.mp4", frames=600).getvalue())
    for box, offset in ((b"elst", 12), (b"mvhd", 20), (b"tkhd", 24)):
        at = content.rindex(box) + offset
        content[at : at + 4] = (int.from_bytes(content[at : at + 4]) // 10).to_bytes(4)
    assert probe_video(io.BytesIO(content)).frames < 600
    assert len(decode_clip(io.BytesIO(content)).times_s) == 60


def test_the_date_comes_from_the_videos_own_tag(tmp_path):
    tagged = video(tmp_path / "walk.mp4", tags={"creation_time": "2024-09-07T10:00:00Z"})
    assert probe_video(tagged).taken == dt.date(2024, 9, 7)
    assert probe_video(video(tmp_path / "plain.mp4")).taken is None


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"frames": 62, "fps": 1}, "longer than 60"), ({"frames": 1}, "still picture"), ({"size": (4200, 32)}, "4096")],
)
def test_a_video_past_the_limits_is_refused(tmp_path, options, reason):
    with pytest.raises(UnreadableVideo, match=reason):
        probe_video(video(tmp_path / "walk.mp4", **options))


def test_a_playlist_is_not_followed_to_the_file_that_it_names(tmp_path, monkeypatch):
    video(tmp_path / "other.mp4")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UnreadableVideo, match="not a video"):
        probe_video(io.BytesIO(b"ffconcat version 1.0\nfile other.mp4\n"))


def test_an_encoded_clip_plays_back_in_its_colours():
    clip = decode_clip(io.BytesIO(encode_clip([np.full((48, 64, 3), (200, 40, 90), np.uint8)] * 5, 15)))
    assert np.mean(clip.images, axis=(1, 2)) == pytest.approx(np.tile((200, 40, 90), (5, 1)), abs=4)


def test_real_phone_videos_pass_and_decode_upright(shared):
    videos = [path for path in (shared / "phone").iterdir() if path.suffix.lower() in (".mp4", ".mov")]
    shapes = {}
    for path in videos:
        assert probe_video(io.BytesIO(path.read_bytes())).frames > 1
        shapes[path.name] = decode_clip(io.BytesIO(path.read_bytes())).images[0].shape
    assert shapes["dolbyVision-hdr.MOV"] == (512, 288, 3)
