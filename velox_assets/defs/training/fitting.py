"""From the month's training table to a calibrated stack."""

from dataclasses import dataclass
from typing import Any

import dagster as dg
import numpy as np

from velox_assets.defs.calendar import MONTHS
from velox_assets.defs.resources import HomeResource
from velox_assets.defs.training.schedule import provenance_now
from velox_assets.defs.training.workbench import WORKBENCH
from velox_assets.errors import VeloxError
from velox_assets.storage.publishing import is_current
from velox_assets.storage.training_data import TrainingData, keep_snapshot, load_training_data
from velox_assets.storage.versions import FEWEST_ELITE_TO_TRAIN
from velox_ml.clustering.scenes import Clusters, fit_clusters
from velox_ml.evaluation.splits import unseen
from velox_ml.models.base import CrossFit, cross_fit
from velox_ml.stacking.calibration import Calibration, calibrate
from velox_ml.stacking.stack import StackFit, cross_fit_stack
from velox_ml.video.features import SCENE

MONTHLY: dict[str, Any] = {"partitions_def": MONTHS, "io_manager_key": WORKBENCH}

# Each base model's view, and the asset that extracts it.
_VIEWS = {
    "raw_video": "clip_embeddings",
    "keypoint_video": "keypoint_videos",
    "recurrence_plot": "recurrence_plots",
    "angular_field": "angular_fields",
}


@dataclass(frozen=True)
class BaseFits:
    by_view: dict[str, CrossFit]


@dg.asset(group_name="base_models", kinds={"postgres"}, deps=["published_labels", "walk_features"], **MONTHLY)
def training_data(context: dg.AssetExecutionContext, home: HomeResource) -> TrainingData:
    """Every filmed horse with its outcome and embeddings, and a snapshot of the month's balanced table."""
    provenance = provenance_now(home) if is_current(home.db) else None
    if provenance is None or provenance.month.isoformat() != context.partition_key:
        raise VeloxError("Only the month of the latest update can be trained: past months stay as they were.")
    if provenance.elite < FEWEST_ELITE_TO_TRAIN:
        raise VeloxError("Too few filmed horses are elite to train on. `velox status` says what is needed.")
    home.store.remove(WORKBENCH)
    keep_snapshot(home, provenance)
    data = load_training_data(home, provenance)
    context.add_output_metadata({"dagster/row_count": len(data.walk_ids), "elite in the table": provenance.elite})
    return data


@dg.asset(group_name="base_models", kinds={"scikitlearn"}, deps=["clip_embeddings"], **MONTHLY)
def clip_clusters(context: dg.AssetExecutionContext, home: HomeResource, training_data: TrainingData) -> Clusters:
    """K-means on clip embeddings, so that each head compares clips that were filmed alike."""
    rules, scenes = home.settings.training, training_data.views[SCENE]
    clusters = fit_clusters(scenes[training_data.horses.may_train], rules.clusters, rules.seed)
    sizes = np.bincount(clusters.assign(scenes), minlength=clusters.count).tolist()
    context.add_output_metadata({"horses per cluster": sizes[:-1], "horses with no video": sizes[-1]})
    return clusters


def _base_model(view: str) -> dg.AssetsDefinition:
    @dg.asset(
        name=f"{view}_model",
        description=f"A head per cluster on the {view.replace('_', ' ')}'s embedding, shrunk toward the global head.",
        group_name="base_models",
        kinds={"pytorch"},
        deps=[_VIEWS[view]],
        **MONTHLY,
    )
    def base_model(home: HomeResource, training_data: TrainingData, clip_clusters: Clusters) -> CrossFit:
        rules, horses, views = home.settings.training, training_data.horses, training_data.views
        cluster = clip_clusters.assign(views[SCENE])
        return cross_fit(views[view], cluster, clip_clusters.count, horses.examples, horses.splits(rules), rules.folds)

    return base_model


BASE_MODELS = [_base_model(view) for view in _VIEWS]


@dg.asset(group_name="stack", **MONTHLY)
def out_of_fold_probabilities(
    raw_video_model: CrossFit,
    keypoint_video_model: CrossFit,
    recurrence_plot_model: CrossFit,
    angular_field_model: CrossFit,
) -> BaseFits:
    """The four base models' views of every horse, each from heads that never saw it."""
    fits = (raw_video_model, keypoint_video_model, recurrence_plot_model, angular_field_model)
    return BaseFits(dict(zip(_VIEWS, fits, strict=True)))


@dg.asset(group_name="stack", kinds={"lightgbm"}, **MONTHLY)
def stack(
    context: dg.AssetExecutionContext,
    home: HomeResource,
    training_data: TrainingData,
    clip_clusters: Clusters,
    out_of_fold_probabilities: BaseFits,
) -> StackFit:
    """LightGBM on the cluster and the four out-of-fold probabilities."""
    rules, horses, fits = home.settings.training, training_data.horses, out_of_fold_probabilities.by_view
    logits = np.stack([fit.logits for fit in fits.values()], axis=-1)
    cluster = clip_clusters.assign(training_data.views[SCENE])
    fit = cross_fit_stack(logits, cluster, horses.examples, horses.splits(rules), rules.seed)
    context.add_output_metadata({"starting blend": dict(zip(fits, fit.stack.blend.round(3).tolist(), strict=True))})
    return fit


@dg.asset(group_name="stack", **MONTHLY)
def calibration(
    context: dg.AssetExecutionContext, home: HomeResource, training_data: TrainingData, stack: StackFit
) -> Calibration:
    """From the stack's score to P(three starts) x P(elite, given that), on everyone in settled crops."""
    rules, horses = home.settings.training, training_data.horses
    fitted = calibrate(unseen(stack.scores, horses.splits(rules)), horses, rules.seed)
    context.add_output_metadata({"base rate": float(fitted.base_rate[0])})
    return fitted
