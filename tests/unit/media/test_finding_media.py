import os

import numpy as np
import pytest

from velox_assets.readers.media import find_files
from velox_ml.detection import looks, walks
from velox_ml.detection.retakes import Retake
from velox_ml.video.clips import open_video
from velox_ml.video.encoding import encode_clip


def found(folder):
    return [file.path.relative_to(folder).as_posix() for file in find_files([folder])]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_linked_folders_are_followed_once_and_deleted_files_are_not(tmp_path):
    touch(tmp_path, "sale/1.mp4", "sale/$RECYCLE.BIN/2.mp4", "card/3.mp4")
    (tmp_path / "sale" / "day2").symlink_to(tmp_path / "card")
    (tmp_path / "card" / "back").symlink_to(tmp_path / "sale")
    (tmp_path / "card" / "up").symlink_to(tmp_path)
    assert found(tmp_path / "sale") == ["1.mp4", "day2/3.mp4"]


def test_a_folder_that_cannot_be_read_is_named(tmp_path, monkeypatch, capsys):
    def scandir(path, readable=os.scandir):
        if str(path).endswith("day2"):
            raise PermissionError(13, "Permission denied", path)
        return readable(path)

    touch(tmp_path, "day1/1.mp4", "day2/2.mp4")
    monkeypatch.setattr(os, "scandir", scandir)
    assert found(tmp_path) == ["day1/1.mp4"]
    assert "day2 cannot be read" in capsys.readouterr().err


def test_every_four_seconds_of_a_ten_minute_video_are_looked_at(tmp_path, monkeypatch):
    def no_horses(images):
        seen_s.extend(sum(2**bit for bit in range(10) if image[8, 8 * bit + 4, 0] > 128) for image in images)
        return [[] for _ in images]

    # Each frame shows its second, in binary.
    bits = np.arange(600)[:, None] >> np.arange(80) // 8 & 1
    frames = (np.full((16, 80, 3), 255 * row[:, None], np.uint8) for row in bits)
    (tmp_path / "long.mp4").write_bytes(encode_clip(frames, 1))
    seen_s = []
    monkeypatch.setattr(looks, "find_horses", no_horses)
    monkeypatch.setattr(walks, "load_detector_ahead", lambda: None)
    with open_video(tmp_path / "long.mp4") as video, pytest.raises(Retake):
        walks.judge_walk(video)
    assert np.diff([0, *sorted(seen_s), 600]).max() <= 4
