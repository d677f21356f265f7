"""A trained predictor's record on horses that it never saw."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from velox_ml.evaluation.skill import Trial, calibration_bins
from velox_ml.evaluation.splits import LATER_CROP, Split, unseen
from velox_ml.models.base import CrossFit
from velox_ml.models.population import Population
from velox_ml.models.rules import TrainingRules
from velox_ml.stacking.calibration import Calibration


@dataclass(frozen=True)
class Review:
    tested_on: str
    metrics: dict[str, float]
    """NaN where there were too few horses to tell."""
    calibration: np.ndarray


def review(
    horses: Population,
    splits: list[Split],
    scores: np.ndarray,
    base_fits: Mapping[str, CrossFit],
    calibration: Calibration,
    rules: TrainingRules,
) -> Review:
    """Judge a column of scores per split, on the whole labelled population of settled crops."""
    score = unseen(scores, splits)
    judged = horses.judged & ~np.isnan(score)
    holdout_will_do = horses.elite[judged & horses.held_out].sum() >= rules.gate_min_elite
    tested = judged & horses.held_out if holdout_will_do else judged

    def trial(values: np.ndarray, rows: np.ndarray = tested) -> Trial:
        return Trial(values, horses.elite, horses.sale_day, not holdout_will_do).of(rows & ~np.isnan(values))

    main = trial(score)
    ranking, precision = main.ranking(), main.precision_top()
    metrics = {"tested_horses": len(main.elite), "tested_elite": main.elite.sum(), "p_value": ranking.p_value}
    metrics["auc"], metrics["precision_top5"] = ranking.auc, precision
    metrics["auc_low"], metrics["auc_high"] = main.interval(lambda again: again.ranking().auc, rules.seed)
    metrics["precision_top5_low"], metrics["precision_top5_high"] = main.interval(Trial.precision_top, rules.seed)
    metrics["auc_price_alone"] = trial(horses.price).ranking().auc
    for column, split in enumerate(splits):
        if split.name == LATER_CROP:
            metrics["auc_later_crop"] = trial(scores[:, column], horses.judged & split.test).ranking().auc

    probability = calibration.elite_given_starts.at(main.scores)
    bins = calibration_bins(probability, main.elite)
    if main.elite.any():
        metrics["elite_rate"] = main.elite.mean()
        metrics["lift_top5"] = precision / main.elite.mean()
        metrics["brier"] = np.mean((probability - main.elite) ** 2)
        metrics["calibration_error"] = np.average(np.abs(bins[:, 0] - bins[:, 1]), weights=bins[:, 2])
    metrics["base_rate"] = calibration.base_rate[0]

    for name, fit in base_fits.items():
        base = trial(unseen(fit.logits, splits))
        metrics[f"{name}/auc"] = base.ranking().auc
        metrics[f"{name}/auc_global_head"] = trial(unseen(fit.global_logits, splits)).ranking().auc
        if 0 < base.elite.sum() < len(base.elite):
            metrics[f"{name}/sensitivity"] = np.mean(base.scores[base.elite == 1] > 0)
            metrics[f"{name}/specificity"] = np.mean(base.scores[base.elite == 0] <= 0)
    tested_on = "the holdout" if holdout_will_do else "the holdout and out-of-fold scores"
    return Review(tested_on, {name: float(value) for name, value in metrics.items()}, bins)
