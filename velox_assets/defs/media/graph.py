"""The media's assets, by stage, and their check."""

from velox_assets.defs.media.features import walk_features
from velox_assets.defs.media.imports import landed_media, landed_media_suite, media
from velox_assets.defs.media.pose import pose_model
from velox_assets.defs.media.takes import photo_features, scan_features
from velox_assets.defs.media.verdicts import walk_verdicts

ASSETS = {
    "land_media": [landed_media],
    "publish_media": [media],
    "train_pose": [pose_model],
    "extract_walks": [walk_features],
    "check_walks": [walk_verdicts],
    "extract_photos": [photo_features],
    "extract_scans": [scan_features],
}
CHECKS = [landed_media_suite]
