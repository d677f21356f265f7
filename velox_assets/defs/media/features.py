"""Everything that is made from a sale's walks, in batches that an executor may spread."""

from collections.abc import Iterator
from dataclasses import dataclass

import dagster as dg

from velox_assets.defs.resources import HomeResource
from velox_assets.progress import progress
from velox_assets.storage.media import Extraction, due_extractions, index_extractions
from velox_ml.video.features import EXTRACTOR

SALES = dg.DynamicPartitionsDefinition(name="sales")
BATCH_WALKS = 250

_OUTPUTS = {
    "keypoints": ("deeplabcut", "Each walk's points: from its own file, or placed by the pose model."),
    "clip_embeddings": ("pytorch", "Pretrained embeddings of the horse through a stride, and of its setting."),
    "keypoint_videos": ("pytorch", "The cleaned tracks drawn on black, as MP4, and their embeddings."),
    "recurrence_plots": ("pyts", "The joint recurrence plot of the four hooves, and its embedding."),
    "angular_fields": ("pyts", "The Gramian angular fields of the four hooves, and their embedding."),
    "gait_measures": ("numpy", "Stride time and length, duty factor and the other measures of each walk."),
    "walk_features": ("postgres", "records.walk_features: where each walk's views are, or why it has none."),
}


@dataclass(frozen=True)
class Batch:
    walks: list[Extraction]
    before: int
    """How many of the sale's `total` due walks are in earlier batches."""
    total: int


@dataclass(frozen=True)
class Tally:
    walks: int
    usable: int


@dg.op(
    ins={"media": dg.In(dg.Nothing), "pose_model": dg.In(dg.Nothing)},
    out=dg.DynamicOut(Batch),
)
def plan_batches(context: dg.OpExecutionContext, home: HomeResource) -> Iterator[dg.DynamicOutput]:
    due = due_extractions(home, context.partition_key)
    for start in range(0, len(due), BATCH_WALKS):
        yield dg.DynamicOutput(Batch(due[start : start + BATCH_WALKS], start, len(due)), f"from_{start}")


@dg.op
def extract_batch(home: HomeResource, batch: Batch) -> Tally:
    """Decodes each clip once, for every view."""
    from velox_assets.defs.media.extractor import extract_walks

    with progress(None, "Extracting walks", total=batch.total, unit="walk") as bar:
        bar.n = bar.last_print_n = bar.initial = batch.before
        for done in extract_walks(home, batch.walks):
            bar.update(done)
    return Tally(len(batch.walks), index_extractions(home, batch.walks))


@dg.op(out={name: dg.Out(dg.Nothing) for name in _OUTPUTS})
def tally_batches(tallies: list[Tally]) -> Iterator[dg.Output]:
    walks, usable = sum(tally.walks for tally in tallies), sum(tally.usable for tally in tallies)
    for name in _OUTPUTS:
        yield dg.Output(None, name, metadata={"walks": walks, "usable": usable, "extractor": EXTRACTOR})


@dg.graph(ins={"media": dg.GraphIn(), "pose_model": dg.GraphIn()}, out={name: dg.GraphOut() for name in _OUTPUTS})
def extract_sale(media: None, pose_model: None) -> dict[str, None]:
    tallies = plan_batches(media=media, pose_model=pose_model).map(extract_batch).collect()
    return dict(zip(_OUTPUTS, tally_batches(tallies), strict=True))


_VIEWS = ("clip_embeddings", "keypoint_videos", "recurrence_plots", "angular_fields", "gait_measures")
walk_features = dg.AssetsDefinition.from_graph(
    extract_sale,
    partitions_def=SALES,
    group_name="media",
    internal_asset_deps={
        "keypoints": {dg.AssetKey("media"), dg.AssetKey("pose_model")},
        **{view: {dg.AssetKey("keypoints")} for view in _VIEWS},
        "clip_embeddings": {dg.AssetKey("media"), dg.AssetKey("keypoints")},
        "walk_features": set(map(dg.AssetKey, _VIEWS)),
    },
    descriptions_by_output_name={name: description for name, (_, description) in _OUTPUTS.items()},
    tags_by_output_name={name: {f"dagster/kind/{kind}": ""} for name, (kind, _) in _OUTPUTS.items()},
)
