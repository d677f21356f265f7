import datetime as dt
import errno
import io
from fractions import Fraction

import av
import numpy as np
import pytest

from velox_ml.video import clips
from velox_ml.video.clips import WORKING_FPS, open_video, probe_video
from velox_ml.video.container import UnreadableVideo
from velox_ml.video.encoding import encode_clip


def decode_clip(source, fps=None):
    with open_video(source, fps) as opened:
        return opened.clip(opened.at_rate(WORKING_FPS))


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
    assert clip.kept.tolist() == [0, 4, 8, 11]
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
    [
        ({"frames": 603, "fps": 1}, "longer than 10 minutes"),
        ({"frames": 1}, "still picture"),
        ({"size": (4200, 32)}, "4096"),
    ],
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
    assert shapes["dolbyVision-hdr.MOV"] == (640, 360, 3)


def numbered(path, codec, stamps, options, tags=None):
    """A bar that moves a pixel a frame, large enough to be decoded in threads."""
    with av.open(path, "w", options={"movflags": "use_metadata_tags"} if tags else None) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate=30, options=options)
        stream.codec_context.width, stream.codec_context.height = 704, 352
        stream.codec_context.time_base = Fraction(1, 600)
        for number, stamp in enumerate(stamps):
            image = np.zeros((352, 704, 3), np.uint8)
            image[:, 8 * number : 8 * number + 8] = 255
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = int(stamp), Fraction(1, 600)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"x264-params": "keyint=16:bframes=3:b-adapt=0:scenecut=0:open-gop=1"}),
        ("a.mov", "libx265", {"preset": "ultrafast", "x265-params": "keyint=16:scenecut=0:log-level=none"}),
        ("a.mkv", "libx264", {"x264-params": "keyint=16:bframes=2:b-adapt=0:scenecut=0"}),
        ("a.ts", "libx264", {"x264-params": "keyint=16:bframes=2:b-adapt=0:scenecut=0"}),
    ],
)
def test_any_choice_of_unevenly_timed_frames_gives_those_frames(tmp_path, name, codec, options):
    rng = np.random.default_rng(0)
    stamps = np.cumsum(rng.choice([20, 20, 21, 40], 70))
    with open_video(numbered(tmp_path / name, codec, stamps, options)) as opened:
        assert opened.times_s == pytest.approx((stamps - stamps[0]) / 600, abs=0.001)
        choices = [range(70), opened.at_rate(15), opened.key_frames, [69], [15, 47, 48], rng.choice(70, 6, False)]
        for wanted in choices:
            shown = [frame.picture()[100, :, 0].argmax() // 8 for frame in opened.frames(wanted)]
            assert shown == sorted(wanted)


@pytest.mark.parametrize(("tag", "tick", "fps"), [("240", 20, 240), ("120", 5, 120), ("30", 40, 15), ("no", 20, 30)])
def test_slow_motion_is_timed_as_it_was_filmed(tmp_path, tag, tick, fps):
    tags = {"com.android.capture.fps": tag}
    path = numbered(tmp_path / "a.mp4", "libx264", np.arange(8) * tick, {"preset": "ultrafast"}, tags)
    with open_video(path) as opened:
        assert opened.times_s == pytest.approx(np.arange(8) / fps)


def flat(path, pixel_format, samples, **colour):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx265", rate=30, options={"x265-params": "lossless=1:log-level=none"})
        stream.codec_context.width = stream.codec_context.height = 64
        stream.codec_context.pix_fmt = pixel_format
        for name, value in colour.items():
            setattr(stream.codec_context, name, value)
        for _ in range(2):
            frame = av.VideoFrame(64, 64, pixel_format)
            kind = np.uint16 if "10" in pixel_format else np.uint8
            for plane, sample in zip(frame.planes, samples, strict=True):
                np.frombuffer(plane, kind)[:] = sample
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    with open_video(path) as opened:
        return opened.clip([0]).images[0][32, 32].tolist()


def test_colours_follow_the_videos_own_matrix_and_depth(tmp_path):
    """The samples are those of the 75% yellow bar of ITU-R BT.709."""
    assert flat(tmp_path / "a.mp4", "yuv420p", (168, 44, 136), colorspace=1) == pytest.approx([191, 191, 0], abs=2)
    assert flat(tmp_path / "b.mp4", "yuv420p10le", (674, 176, 543), colorspace=1) == pytest.approx([191, 191, 0], abs=2)


@pytest.mark.parametrize(("transfer", "grey_card", "white_card"), [(18, 0.38, 0.75), (16, 0.38, 0.58)])
def test_hdr_shows_test_cards_as_an_ordinary_camera_would(tmp_path, transfer, grey_card, white_card):
    """The signal levels are those of ITU-R BT.2408, for HLG and PQ."""
    grey, white = (
        flat(tmp_path / "a.mp4", "yuv420p10le", (round(64 + 876 * level), 512, 512), colorspace=9, color_trc=transfer)
        for level in (grey_card, white_card)
    )
    assert grey == pytest.approx([108] * 3, abs=5)
    assert white == pytest.approx([215] * 3, abs=8)


def test_a_crop_of_a_large_frame_is_where_it_was_asked_for_and_not_aliased(tmp_path):
    image = np.zeros((720, 1280, 3), np.uint8)
    image[:, :320:2] = 255
    image[400:480, 800:880] = 255
    with open_video(io.BytesIO(encode_clip([image] * 2, 30))) as opened:
        crop = next(opened.frames([1])).warp(np.array([[-0.1, 0, 128], [0, 0.1, 0]]), (128, 72))[..., 1]
    assert crop[:, 100:125] == pytest.approx(np.full((72, 25), 128), abs=8)
    y, x = np.indices((72, 90))
    centre = [np.average(axis, weights=crop[:, :90]) for axis in (x, y)]
    assert centre == pytest.approx([128 - 83.95, 43.95], abs=0.15)


def test_frames_past_the_memory_kept_are_decoded_again_alike(tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "_KEPT_BYTES", 300_000)
    with open_video(numbered(tmp_path / "a.mp4", "libx264", np.arange(20) * 20, {"preset": "ultrafast"})) as opened:
        first = [frame.reduced().picture() for frame in opened.frames(range(20), keep=True)]
        assert len(opened._kept) < 6
        assert np.array_equal(opened.clip(range(20)).images, first)


def test_real_slow_motion_and_hdr(shared):
    with open_video(shared / "phone" / "sample_sef_slow_motion.mp4") as opened:
        assert np.median(np.diff(opened.times_s)) == pytest.approx(1 / 240)
    with open_video(shared / "phone" / "hlg10-color-test.mp4") as opened:
        assert np.mean(opened.clip([0]).images[0] == 255) < 0.02


def test_a_disk_that_fails_is_not_taken_for_a_damaged_video(tmp_path):
    class FailingDisk(io.BytesIO):
        def read(self, size=-1):
            raise OSError(errno.EIO, "Input/output error")

    with pytest.raises(OSError, match="Input/output error"):
        probe_video(FailingDisk(video(tmp_path / "walk.mp4").getvalue()))


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    content = video(tmp_path / "walk.avi", tags={"title": "Eclair"}).getvalue()
    assert probe_video(io.BytesIO(content.replace(b"Eclair", "Éclair".encode("latin-1")))).frames == 30
