"""The verdict on a walk, a photo or a scan that has not been imported."""

import errno
from pathlib import Path
from typing import Literal, NamedTuple

from velox_assets.readers.media import guess_medium, read_scan, require_form
from velox_assets.readers.pictures import read_photo
from velox_ml.cardio.judging import find_beating_heart
from velox_ml.detection.retakes import Retake
from velox_ml.detection.walks import judge_walk
from velox_ml.photo.judging import find_standing_horse
from velox_ml.video.clips import open_video
from velox_ml.video.unreadable import UnreadableMedia


class Verdict(NamedTuple):
    kind: str
    verdict: Literal["ok", "retake", "unreadable"]
    reason: str | None


def check_file(path: Path, kind: str | None = None, fps: float | None = None) -> Verdict:
    """Raises `WeightsUnavailable` where a network is needed for the first time, offline."""
    medium = kind or guess_medium(path)
    # In a mixed folder, --fps speaks of the walks.
    fps = fps if medium == (kind or "walk") else None
    try:
        if require_form(path, path.name, medium) == "keypoints":
            raise UnreadableMedia("It is a table. Check the video, or give keypoints to `velox gait`.")
        if medium == "photo":
            find_standing_horse(read_photo(path))
        elif medium == "cardio":
            find_beating_heart(read_scan(path, path.name, fps))
        else:
            with open_video(path, fps) as video:
                judge_walk(video)
    except Retake as retake:
        return Verdict(medium, "retake", str(retake))
    except UnreadableMedia as error:
        return Verdict(medium, "unreadable", str(error))
    except OSError as error:
        # A failing card gives no file's name.
        if error.filename != str(path) and error.errno != errno.EIO:
            raise
        return Verdict(medium, "unreadable", f"It cannot be read ({error.strerror}). Copy it again.")
    return Verdict(medium, "ok", None)
