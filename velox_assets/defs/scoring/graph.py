"""Scores for every sale whose lots, walks or champion have changed."""

import math
from typing import Any

import dagster as dg

from velox_assets.defs.resources import HomeResource
from velox_assets.defs.stages import Stage, Work, fingerprint
from velox_assets.progress import progress
from velox_assets.storage.home import Home
from velox_assets.storage.scores import add_scoring, lots_to_score, scoring_due
from velox_assets.storage.training_data import load_takes
from velox_ml.models.bundle import Bundle
from velox_ml.models.packing import unpack


@dg.asset(group_name="scoring", kinds={"postgres"}, deps=["champion", "walk_features", "catalogues"])
def scores(home: HomeResource) -> dg.MaterializeResult:
    """Each lot's chance of becoming elite, with the model version, the inputs and the time. Append-only."""
    due = scoring_due(home.db)
    if due is None:
        return dg.MaterializeResult(metadata={"sales scored": 0})
    bundle = unpack(Bundle, home.store.read(due.champion.bundle_key))
    for sale in progress(due.inputs, "Scoring sales", unit="sale"):
        lots = lots_to_score(home.db, due, sale)
        takes = [lot.walk_ids for lot in lots]
        chances = bundle.chances(load_takes(home, due.pose_model, takes), takes)
        figures = zip(chances.probability, chances.low, chances.high, strict=True)
        rows = [
            (lot.hip, lot.sire, lot.dam, lot.sex, *map(_known, own), " ".join(lot.walk_ids))
            for lot, own in zip(lots, figures, strict=True)
        ]
        add_scoring(home.db, due, sale, float(bundle.calibration.base_rate[0]), rows)
    return dg.MaterializeResult(metadata={"sales scored": len(due.inputs), "model version": due.champion.version})


def _known(value: Any) -> float | None:
    return None if math.isnan(value) else float(value)


def _waiting(home: Home) -> list[Work]:
    due = scoring_due(home.db)
    return [Work(inputs=fingerprint(due.inputs))] if due else []


STAGE = Stage("score", "Scoring lots", [scores], waiting=_waiting)
