"""Training: a stage for each predictor, with a partition per month, all through one path."""

import math
from collections.abc import Iterator
from typing import Any

import dagster as dg
import numpy as np

from velox_assets.defs.calendar import MONTHS
from velox_assets.defs.metadata import mlflow_links, table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.defs.training.fitting import Challenger, Trainer
from velox_assets.defs.training.lineage import steps_of
from velox_assets.defs.training.promotion import judge, register
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.storage.populations import keep_snapshot
from velox_assets.upkeep.training import provenance_now
from velox_ml.models.part import TooFewHorses
from velox_ml.models.predictors import PREDICTORS


def _training(predictor: str) -> dg.AssetsDefinition:
    specs = steps_of(predictor)

    @dg.multi_asset(name=f"{predictor}_training", specs=specs, partitions_def=MONTHS)
    def training(context: dg.AssetExecutionContext, home: HomeResource) -> Iterator[dg.MaterializeResult]:
        from threadpoolctl import threadpool_limits

        provenance = provenance_now(home, predictor)
        if provenance is None:
            raise VeloxError(f"{predictor} cannot be trained yet. `velox models needs` says what it lacks.")
        if provenance.month.isoformat() != context.partition_key:
            raise VeloxError("Only the month of the latest update can be trained: past months stay as they were.")
        trainer = Trainer(home, provenance)
        try:
            # The matrices are small, and one thread gives the same digits on any number of cores.
            with threadpool_limits(1):
                challenger = trainer.train()
        except TooFewHorses as error:
            say(f"  {predictor} was not trained. {error}")
            return
        keep_snapshot(home.db, provenance)
        version, card = register(home, trainer, challenger)
        verdict = judge(home, trainer, challenger, version)
        standing = "the champion" if verdict.passed else "not promoted"
        say(f"  {predictor} version {version} is {standing}. {verdict.reason}")
        facts = _facts(challenger)
        facts["version"] |= {"version": version, "card": dg.MetadataValue.md(card)}
        facts["gate"] = {"version": version, "passed": verdict.passed, "reason": verdict.reason}
        horses, links = "published.populations where predictor = %s", mlflow_links(home, predictor, version)
        facts["population"] |= table_metadata(home.db, horses, [predictor])
        for spec in specs:
            yield dg.MaterializeResult(asset_key=spec.key, metadata=facts.get(spec.key.path[-1], {}) | links)

    return training


def _facts(challenger: Challenger) -> dict[str, dict[str, Any]]:
    """Metadata, by step."""
    metrics = {name: value for name, value in challenger.trained.record.metrics.items() if not math.isnan(value)}
    facts: dict[str, dict[str, Any]] = {
        "population": {"elite": challenger.provenance.elite},
        "stack": {"parts": list(challenger.fits)},
        "version": {},
    }
    for name, value in metrics.items():
        model, _, measure = name.rpartition("/")
        facts.setdefault(f"{model}_model" if model else "version", {})[measure] = value
    if fit := challenger.fits.get(challenger.provenance.predictor):
        facts["clusters"] = {"horses per cluster": np.bincount(fit.cluster).tolist()}
    return facts


ASSETS = {f"train_{predictor}": [_training(predictor)] for predictor in PREDICTORS}
