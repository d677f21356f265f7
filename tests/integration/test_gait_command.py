import csv
import io
import os
import shutil

import av
import cv2
import numpy as np
import pytest
from walkers import GAIT, filmed

from velox_assets.demo.walks import write_walk
from velox_assets.readers.keypoints import read_keypoints
from velox_assets.reports.gait_legs import LEG_COLOURS
from velox_assets.reports.gait_overlay import overlay_of_clip
from velox_ml.gait.names import NOTES

CONTRACT = ["file", "frames", "fps", "direction", "strides", "stride_s", "stride_length_body", "duty_factor"]


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def write_track(path, **options):
    path.parent.mkdir(exist_ok=True)
    path.write_text(filmed(**options)[0].to_csv("tracker"))
    return path


def rewrite(video, target, fps, tags):
    with av.open(video) as source, av.open(target, "w") as copy:
        copy.metadata.update(tags)
        stream = copy.add_stream("libx264", rate=fps, options={"crf": "12"})
        size = source.streams.video[0].codec_context
        stream.codec_context.width, stream.codec_context.height = size.width, size.height
        for frame in source.decode(video=0):
            copy.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24"), format="rgb24")))
        copy.mux(stream.encode())
    shutil.copy(video.with_suffix(".csv"), target.with_suffix(".csv"))


@pytest.fixture
def clip(tmp_path):
    path = tmp_path / "walks" / "12.mp4"
    write_walk(path, trace=0.0, backdrop=0, seed=3, keypoints="exact")
    return path


def test_a_keypoint_file_is_measured_with_no_database(velox, tmp_path):
    track = write_track(tmp_path / "12.csv")
    (row,) = rows_of(velox("gait", track, "--fps", 30, "--format", "csv"))
    assert list(row)[:8] == CONTRACT
    assert (row["frames"], row["direction"], row["strides"], row["gait"]) == ("120", "right", "3", "walk")
    assert float(row["stride_s"]) == pytest.approx(GAIT.stride_s, rel=0.01)
    assert float(row["overtrack_body_repeatability"]) == NOTES["overtrack_body"].repeatability
    assert not (velox.folder / "postgres").exists()

    (line,) = (line for line in velox("gait", track, "--fps", 30).stdout.splitlines() if line.startswith("stride_s"))
    assert line.split()[:3] == ["stride_s", "1.20", f"{NOTES['stride_s'].repeatability:.2f}"]


def test_with_no_frame_rate_times_are_empty_and_the_rest_is_measured(velox, tmp_path):
    (row,) = velox.table("gait", write_track(tmp_path / "12.csv"))
    assert (row["fps"], row["stride_s"], row["speed_body_s"]) == (None, None, None)
    assert row["stride_frames"] == pytest.approx(36, rel=0.01)
    assert row["duty_factor"] == pytest.approx(GAIT.duty_factor, abs=0.01)


def test_slow_motion_has_no_times_until_its_rate_is_given(velox, clip, tmp_path):
    (true,) = velox.table("gait", clip.parent)
    rewrite(clip, tmp_path / "slow.mp4", 5, {})
    (slow,) = velox.table("gait", tmp_path / "slow.mp4")
    assert slow["stride_s"] is None
    assert "--fps" in slow["note"]
    assert slow["stride_length_body"] == pytest.approx(true["stride_length_body"], rel=0.01)
    (told,) = velox.table("gait", tmp_path / "slow.mp4", "--fps", true["fps"])
    assert told["stride_s"] == pytest.approx(true["stride_s"], rel=0.01)


def test_one_bad_file_does_not_stop_the_others(velox, clip):
    folder = clip.parent
    (folder / "cut.mp4").write_bytes(clip.read_bytes()[:3000])
    (folder / "lots.csv").write_text("hip,sire\n1,Tapit\n")
    (folder / "readme.txt").write_text("Filmed on Monday.")
    shutil.copy(clip, folder / "untracked.mp4")
    write_track(folder / "short.csv", seconds=0.9)
    rows = rows_of(velox("gait", folder, "--format", "csv", status=3))
    found = {row["file"].removeprefix(f"{folder}/"): row for row in rows}
    assert set(found) == {"12.mp4", "cut.mp4", "lots.csv", "short.csv", "untracked.mp4"}
    assert [name for name, row in found.items() if row["stride_length_body"]] == ["12.mp4"]
    assert "Copy it" in found["cut.mp4"]["note"]
    assert "DeepLabCut" in found["lots.csv"]["note"]
    assert "less than one stride" in found["short.csv"]["note"]
    assert "velox pose label" in found["untracked.mp4"]["note"]
    velox("gait", folder / "short.csv")
    velox("gait", folder / "readme.txt", status=1)


@pytest.mark.parametrize("output_format", ["table", "csv", "json"])
def test_a_name_from_an_old_memory_card_is_shown_and_plotted(velox, tmp_path, output_format):
    write_track(tmp_path / os.fsdecode(b"F\xf6hn.csv"))
    out = ["--out", tmp_path / "out"] if output_format == "csv" else []
    assert "F\ufffdhn.csv" in velox("gait", tmp_path, "--format", output_format, *out).stdout
    assert len(list(tmp_path.glob("out/*.png"))) == bool(out)


def test_outputs_of_the_same_stem_do_not_replace_each_other_or_the_users_own_files(velox, tmp_path):
    tracks = [write_track(tmp_path / "12" / "walk.csv"), write_track(tmp_path / "13" / "walk.csv", seconds=5)]
    out = tmp_path / "out"
    velox("gait", *tracks, "--keypoints", out)
    velox("gait", *tracks, "--keypoints", out)
    assert [len(read_keypoints((out / f"{hip}_walk.csv").read_bytes()).frames) for hip in (12, 13)] == [120, 150]

    own = tracks[1].read_bytes()
    assert "left as it is" in velox("gait", tracks[0], "--keypoints", tracks[1].parent, status=1).stderr
    velox("gait", tracks[1], "--keypoints", tracks[1].parent)
    assert tracks[1].read_bytes() == own


def test_out_gets_a_plot_and_an_overlay(velox, clip, tmp_path):
    for path in clip.parent.iterdir():
        path.rename(path.with_stem("$12^$"))
    velox("gait", clip.parent, "--out", tmp_path / "out")
    plot = cv2.imread(str(tmp_path / "out" / "$12^$_footfalls.png"))[..., ::-1]
    for colour in LEG_COLOURS.values():
        assert (plot == colour).all(axis=2).sum() > 3000
    with av.open(tmp_path / "out" / "$12^$_overlay.mp4") as overlay:
        assert overlay.streams.video[0].frames > 25


def test_the_overlay_plays_anywhere_follows_the_legs_and_keeps_no_tag(clip, tmp_path):
    tagged = tmp_path / "tagged.mp4"
    rewrite(clip, tagged, 15, {"location": "+38.0464-084.6077/", "title": "Barn 7"})
    assert b"Barn 7" in tagged.read_bytes()
    content = overlay_of_clip(io.BytesIO(tagged.read_bytes()), read_keypoints(clip.with_suffix(".csv").read_bytes()))
    assert not any(tag in content for tag in (b"Barn 7", b"loci", b"38.04"))
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(io.BytesIO(content)) as overlay:
        (stream,) = overlay.streams
        assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
        pictures = [frame.to_ndarray(format="rgb24")[:-70].astype(int) for frame in overlay.decode(stream)]

    def places(leg):
        return np.array([np.nonzero(np.abs(each - LEG_COLOURS[leg]).max(axis=2) < 25)[1].mean() for each in pictures])

    assert np.corrcoef(places("near_fore"), places("far_fore"))[0, 1] < -0.7


def test_a_real_walk_filmed_by_a_panning_camera(velox, shared):
    (row,) = velox.table("gait", shared / "walk" / "horse10")
    assert row["stride_s"] == pytest.approx(33.9 / 30, rel=0.01)
    assert 0.58 < row["duty_factor"] < 0.68
    assert row["overtrack_body"] > 0
