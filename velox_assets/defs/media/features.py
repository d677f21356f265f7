"""Everything that is made from a sale's walks."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from velox_assets.defs.media.batches import Medium, batched_assets
from velox_assets.defs.metadata import table_metadata
from velox_assets.storage.home import Home
from velox_assets.storage.media import Extraction, due_extractions, index_extractions
from velox_ml.video.features import EXTRACTOR

_OUTPUTS = {
    "keypoints": (["deeplabcut"], "Each walk's points: from its own file, or placed by the pose model."),
    "clip_embeddings": (["pytorch"], "Pretrained embeddings of the horse through a stride, and of its setting."),
    "keypoint_videos": (["pytorch"], "The cleaned tracks drawn on black, as MP4, and their embeddings."),
    "recurrence_plots": (["pyts"], "The joint recurrence plot of the four hooves, and its embedding."),
    "angular_fields": (["pyts"], "The Gramian angular fields of the four hooves, and their embedding."),
    "gait_measures": (["numpy"], "Stride time and length, duty factor and the other measures of each walk."),
    "walk_features": (["postgres"], "records.walk_features: where each walk's views are, or why it has none."),
}
_VIEWS = ("clip_embeddings", "keypoint_videos", "recurrence_plots", "angular_fields", "gait_measures")


def _extract(home: Home, batch: Sequence[Extraction]) -> Iterator[int]:
    """Decodes each clip once, for every view."""
    from velox_assets.defs.media.extractor import extract_walks

    return extract_walks(home, batch)


def _metadata(home: Home, asset: str) -> dict[str, Any]:
    table = table_metadata(home.db, "records.walk_features") if asset == "walk_features" else {}
    return {"extractor": EXTRACTOR, **table}


walk_features = batched_assets(
    Medium("walk", "Extracting walks", Extraction, due_extractions, _extract, index_extractions, _metadata),
    ["media", "pose_model"],
    _OUTPUTS,
    internal_asset_deps={
        "keypoints": {dg.AssetKey("media"), dg.AssetKey("pose_model")},
        **{view: {dg.AssetKey("keypoints")} for view in _VIEWS},
        "clip_embeddings": {dg.AssetKey("media"), dg.AssetKey("keypoints")},
        "walk_features": set(map(dg.AssetKey, _VIEWS)),
    },
)
