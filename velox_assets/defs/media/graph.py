"""The media domain's checks and stages."""

from itertools import groupby

from velox_assets.defs.media.features import walk_features
from velox_assets.defs.media.imports import landed_media, landed_media_suite, media
from velox_assets.defs.media.pose import pose_model
from velox_assets.defs.stages import Stage, Work, files_in, fingerprint, on_request
from velox_assets.storage.home import Home
from velox_assets.storage.media import due_extractions
from velox_assets.storage.media_records import KIND


def _sales_with_new_walks(home: Home) -> list[Work]:
    by_sale = groupby(due_extractions(home), key=lambda work: work.sale)
    return [Work(sale, inputs=fingerprint(*due)) for sale, due in by_sale]


CHECKS = [landed_media_suite]
STAGES = [
    Stage("land_media", "Reading media", [landed_media], waiting=files_in(KIND, "waiting", "landed")),
    Stage("publish_media", "Recording walks", [media], waiting=files_in(KIND, "accepted")),
    Stage("train_pose", "Training the pose model", [pose_model], waiting=on_request),
    Stage("extract_walks", "Extracting features", [walk_features], waiting=_sales_with_new_walks),
]
