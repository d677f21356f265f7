"""What every champion makes of one sale's lots."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from psycopg2.extras import Json

from velox_assets.storage.home import Home
from velox_assets.storage.inputs import load_takes
from velox_assets.storage.media import pose_model_in_use
from velox_assets.storage.scores import Score, lots_to_score
from velox_ml.evaluation.drift import drift
from velox_ml.models.bundle import Assessment, Bundle
from velox_ml.models.predictors import DISTANCE, MEDIA
from velox_ml.models.takes import Takes
from velox_ml.ratings.rules import DISTANCE_CATEGORIES
from velox_ml.stacking.calibration import Chances
from velox_ml.value.likeness import looks_of


@dataclass(frozen=True)
class ScoredSale:
    scores: list[Score]
    base_rate: float
    drift: str | None


def score_sale(home: Home, sale: str, bundles: Mapping[str, Bundle], lead: str) -> ScoredSale:
    lots, in_use = lots_to_score(home.db, sale), pose_model_in_use(home)

    @cache
    def takes_of(medium: str, pose_model: str | None) -> Takes:
        return load_takes(home, medium, pose_model, [lot.takes.get(medium, []) for lot in lots])

    def takes_for(bundle: Bundle) -> dict[str, Takes]:
        # A champion that learned from keypoint files alone has no pose model of its own.
        pose_model = bundle.pose_model or in_use
        return {each: takes_of(each, pose_model if each == "walk" else None) for each in bundle.media}

    assessed = {name: bundle.assess(takes_for(bundle)) for name, bundle in bundles.items()}
    chances = {name: bundles[name].chances(each) for name, each in assessed.items() if name != DISTANCE}
    unknown = np.full(len(lots), np.nan)
    categories = bundles[DISTANCE].answers(assessed[DISTANCE]) if DISTANCE in bundles else unknown
    leader, calibration = bundles[lead], bundles[lead].calibration
    readings = {leader.parts[name].medium: reading for name, reading in assessed[lead].readings.items()}
    shown = chances.get(lead, Chances(unknown, unknown, unknown))

    def has(row: int, medium: str) -> bool:
        return not np.isnan(readings[medium].scores[row]) if medium in readings else medium in lots[row].usable

    looks = {name: looks_of(part, takes_for(leader)[part.medium]) for name, part in leader.parts.items()}
    probabilities = {name: each.probability for name, each in chances.items()}
    details = _details(leader, lead, assessed, probabilities, looks) if lots else []
    scores = [
        Score(
            lot.hip,
            lot.sire,
            lot.dam,
            lot.sex,
            probability=_or_none(shown.probability[row]),
            low=_or_none(shown.low[row]),
            high=_or_none(shown.high[row]),
            walk_ids=" ".join(lot.takes.get("walk", [])),
            distance_category=None if np.isnan(categories[row]) else DISTANCE_CATEGORIES[int(categories[row])],
            missing=" ".join(medium for medium in MEDIA if not has(row, medium)),
            details=Json(details[row]),
        )
        for row, lot in enumerate(lots)
    ]
    drifts = filter(None, (drift(medium, readings[medium]) for medium in MEDIA if medium in readings))
    return ScoredSale(scores, float(calibration.base_rate[0]) if calibration else 1.0, " ".join(drifts) or None)


def _or_none(figure: float) -> float | None:
    return None if math.isnan(figure) else float(figure)


def _details(
    leader: Bundle,
    lead: str,
    assessed: Mapping[str, Assessment],
    chances: Mapping[str, np.ndarray],
    looks: Mapping[str, np.ndarray],
) -> list[dict[str, Any]]:
    """For each lot: every champion's probability and cluster, and the leader's parts, base models and looks."""
    readings, pushes = assessed[lead].readings, leader.pushes(assessed[lead])
    clusters = {name: own.readings[name].cluster for name, own in assessed.items() if name in own.readings}

    def known(columns: Mapping[str, np.ndarray], row: int) -> dict[str, float]:
        return {name: float(column[row]) for name, column in columns.items() if not math.isnan(column[row])}

    return [
        {
            "chances": known(chances, row),
            "clusters": {name: int(own[row]) for name, own in clusters.items() if own[row] >= 0},
            "parts": {
                name: {
                    "score": round(float(reading.scores[row]), 3),
                    "push": round(float(pushes[name][row]), 3),
                    "base": {view: round(logit, 3) for view, logit in known(reading.logits, row).items()},
                    "looks": np.nan_to_num(looks[name][row]).round(2).tolist(),
                }
                for name, reading in readings.items()
                if not math.isnan(reading.scores[row])
            },
        }
        for row in range(len(assessed[lead].scores))
    ]
