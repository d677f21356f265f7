"""The bundle goes into the registry, and the gate decides whether it becomes the champion."""

import dataclasses
import math
from dataclasses import dataclass

import dagster as dg
import numpy as np

from velox_assets.defs.calendar import MONTHS
from velox_assets.defs.resources import HomeResource
from velox_assets.defs.training.fitting import MONTHLY, BaseFits
from velox_assets.progress import say
from velox_assets.reports.model_card import calibration_plot, model_card
from velox_assets.storage.home import Home
from velox_assets.storage.registry import BUNDLE_FILE, Registry
from velox_assets.storage.training_data import TrainingData, load_takes
from velox_assets.storage.versions import champion_of
from velox_ml.clustering.scenes import Clusters
from velox_ml.evaluation.gate import Verdict, beats_chance, follows_as_many, no_worse
from velox_ml.evaluation.review import Review, review
from velox_ml.evaluation.skill import Trial
from velox_ml.models.bundle import Bundle
from velox_ml.models.packing import pack, unpack
from velox_ml.stacking.calibration import Calibration
from velox_ml.stacking.stack import StackFit


@dataclass(frozen=True)
class Candidate:
    version: int
    bundle: Bundle
    record: Review


@dg.asset(group_name="stack", kinds={"mlflow"}, **MONTHLY)
def model_version(
    context: dg.AssetExecutionContext,
    home: HomeResource,
    training_data: TrainingData,
    clip_clusters: Clusters,
    out_of_fold_probabilities: BaseFits,
    stack: StackFit,
    calibration: Calibration,
) -> Candidate:
    """Clusters, base models, stack and calibrator as one bundle in MLflow's registry, with its record."""
    rules, horses, origin = home.settings.training, training_data.horses, training_data.provenance
    fits = out_of_fold_probabilities.by_view
    base_models = {view: fit.model for view, fit in fits.items()}
    bundle = Bundle(clip_clusters, base_models, stack.stack, calibration, origin.extractor, origin.pose_model)
    record = review(horses, horses.splits(rules), stack.scores, fits, calibration, rules)
    card = model_card(
        record, list(fits), elite=origin.elite, provisional=origin.provisional, simulated=origin.simulated
    )
    artifacts = {
        BUNDLE_FILE: pack(bundle),
        "model_card.md": card.encode(),
        "calibration.png": calibration_plot(record, simulated=origin.simulated),
    }
    settings = dataclasses.asdict(home.settings.labels) | dataclasses.asdict(rules)
    version = Registry(home).register(origin, settings, record.metrics, artifacts, card)
    known = {name: value for name, value in record.metrics.items() if "/" not in name and not math.isnan(value)}
    context.add_output_metadata({"version": version, "card": dg.MetadataValue.md(card), **known})
    return Candidate(version, bundle, record)


@dg.asset(group_name="stack", **MONTHLY)
def gate(
    context: dg.AssetExecutionContext,
    home: HomeResource,
    training_data: TrainingData,
    model_version: Candidate,
) -> Verdict:
    """A version must beat chance on horses that it never saw, and be no worse than the champion."""
    verdict = beats_chance(model_version.record, home.settings.training)
    if verdict.passed and (comparison := _against_champion(home, training_data, model_version.bundle)):
        verdict = Verdict(comparison.passed, f"{verdict.reason} {comparison.reason}")
    context.add_output_metadata(dataclasses.asdict(verdict))
    return verdict


def _against_champion(home: Home, data: TrainingData, challenger: Bundle) -> Verdict | None:
    """None where there is no champion of the same target that today's extractor can still feed."""
    holder = champion_of(home.db, data.provenance.predictor)
    if holder is None or (holder.extractor, holder.target) != (challenger.extractor, data.provenance.target):
        return None
    bundles = (challenger, unpack(Bundle, home.store.read(holder.bundle_key)))

    def scores_of(takes: list[list[str]]) -> list[np.ndarray]:
        return [bundle.scores(load_takes(home, bundle.pose_model, takes), takes) for bundle in bundles]

    if holder.pose_model not in (None, challenger.pose_model):
        # The holdout may have keypoint files of its own, and then says nothing of a new pose model.
        tracked = home.db.rows("select walk_id from records.walks where keypoints_sha256 is null")
        new_count, old_count = (int(np.sum(~np.isnan(own))) for own in scores_of([[row.walk_id] for row in tracked]))
        if not (verdict := follows_as_many(new_count, old_count)).passed:
            return verdict
    rows = np.flatnonzero(data.horses.judged & data.horses.held_out)
    scores = scores_of([data.walk_ids[row] for row in rows])
    both = ~np.isnan(scores[0] + scores[1])
    new, old = (Trial(score, data.horses.elite[rows], data.horses.sale_day[rows]).of(both) for score in scores)
    return no_worse(new, old, home.settings.training)


@dg.asset(group_name="stack", kinds={"mlflow"}, partitions_def=MONTHS)
def champion(
    home: HomeResource, training_data: TrainingData, model_version: Candidate, gate: Verdict
) -> dg.MaterializeResult:
    """The version that holds the alias `champion`. It moves only when the gate lets a new one through."""
    predictor, version = training_data.provenance.predictor, model_version.version
    Registry(home).record_verdict(predictor, version, promote=gate.passed, reason=gate.reason)
    say(f"  {predictor} version {version} is {'the champion' if gate.passed else 'not promoted'}. {gate.reason}")
    holder = champion_of(home.db, predictor)
    return dg.MaterializeResult(metadata={"champion": str(holder.version) if holder else "none"})
