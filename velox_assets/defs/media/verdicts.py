"""Whether a walk that no pose model has measured was filmed well. Only then is a retake known to help."""

from typing import Any

import dagster as dg

from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.progress import progress, say
from velox_assets.storage.home import Home
from velox_assets.storage.store import original_key
from velox_assets.upkeep.waiting import unjudged_walks

_PICTURE_PX, _PICTURE_QUALITY = 640, 75


@dg.asset(group_name="media", kinds={"pytorch", "postgres"}, deps=["media", "walk_features"])
def walk_verdicts(home: HomeResource) -> dg.MaterializeResult:
    """What `velox check` says of each video that has no features, and a picture of it."""
    from velox_ml.video.backbone import WeightsUnavailable

    due = unjudged_walks(home)
    try:
        for walk in progress(due, "Checking walks", unit="walk"):
            home.db.execute(
                "insert into records.walk_verdicts values (%s, %s, %s)", [walk.walk_id, *_judge(home, walk)]
            )
    except WeightsUnavailable as error:
        say(f"The walks are imported, but not checked. {error}")
    checked = len(due) - len(unjudged_walks(home))
    return dg.MaterializeResult(metadata={"walks": checked, **table_metadata(home.db, "records.walk_verdicts")})


def _judge(home: Home, walk: Any) -> tuple[str | None, str | None]:
    """Why it needs a retake, and its picture's key."""
    from velox_ml.detection.retakes import Retake
    from velox_ml.detection.walks import judge_walk
    from velox_ml.video.clips import open_video
    from velox_ml.video.container import UnreadableVideo
    from velox_ml.video.encoding import encode_jpeg

    key = None
    try:
        with open_video(home.store.local_path(original_key(walk.video_sha256)), walk.stated_fps) as video:
            for frame in video.frames([len(video.times_s) // 2]):
                key = f"previews/{walk.walk_id}.jpg"
                home.store.write(key, encode_jpeg(frame.picture(_PICTURE_PX), _PICTURE_QUALITY))
            judge_walk(video)
    except (Retake, UnreadableVideo) as fault:
        return str(fault), key
    return None, key
