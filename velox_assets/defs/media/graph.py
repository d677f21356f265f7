"""The media domain's checks and stages."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from velox_assets.defs.media.features import walk_features
from velox_assets.defs.media.imports import landed_media, landed_media_suite, media
from velox_assets.defs.media.pose import pose_model
from velox_assets.defs.media.takes import photo_features, scan_features
from velox_assets.defs.media.verdicts import CHECKING_WALKS
from velox_assets.defs.stages import Stage, Work, files_in, fingerprint, on_request
from velox_assets.storage.home import Home
from velox_assets.storage.media import due_extractions
from velox_assets.storage.media_records import KIND
from velox_assets.storage.takes import due_takes


def _by_sale(due: Callable[[Home], Sequence[Any]]) -> Callable[[Home], list[Work]]:
    def waiting(home: Home) -> list[Work]:
        return [Work(sale, inputs=fingerprint(*works)) for sale, works in groupby(due(home), lambda work: work.sale)]

    return waiting


CHECKS = [landed_media_suite]
STAGES = [
    Stage("land_media", "Reading media", [landed_media], waiting=files_in(KIND, "waiting", "landed")),
    Stage("publish_media", "Recording media", [media], waiting=files_in(KIND, "accepted")),
    Stage("train_pose", "Training the pose model", [pose_model], waiting=on_request),
    Stage("extract_walks", "Extracting features", [walk_features], waiting=_by_sale(due_extractions)),
    CHECKING_WALKS,
    Stage("extract_photos", "Measuring photos", [photo_features], _by_sale(lambda home: due_takes(home, "photo"))),
    Stage("extract_scans", "Measuring scans", [scan_features], _by_sale(lambda home: due_takes(home, "cardio"))),
]
