"""A trained predictor's record on horses that it never saw."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from velox_ml.evaluation.skill import Measure, Trial, calibration_bins, calibration_error
from velox_ml.evaluation.splits import LATER_CROP, on_later_crop, unseen
from velox_ml.models.population import Population
from velox_ml.models.rules import TrainingRules
from velox_ml.stacking.calibration import Calibration, Categories, calibrate

LIFT_SHARES = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0])
_CELLS = {"true_positives": (1, 1), "false_negatives": (1, 0), "false_positives": (0, 1), "true_negatives": (0, 0)}


@dataclass(frozen=True)
class Review:
    tested_on: str
    sought: str
    """What the horses of the upper class are called."""
    metrics: dict[str, float]
    """NaN where there were too few horses to tell."""
    calibration: np.ndarray
    lifts: dict[str, np.ndarray]
    """At each of `LIFT_SHARES`, for the model and each yardstick."""
    confusion: dict[str, np.ndarray]
    """For each base model or part: what horses became, by what it called them. The upper class comes first."""


class Reviewer:
    """Judges a column of scores per split, on the whole labelled population of settled crops."""

    def __init__(self, horses: Population, scores: np.ndarray, rules: TrainingRules) -> None:
        self._horses, self._scores, self._rules, self._splits = horses, scores, rules, horses.splits(rules)
        judged = horses.judged & ~np.isnan(unseen(scores, self._splits))
        self._holdout_will_do = horses.elite[judged & horses.held_out].sum() >= rules.gate_min_elite
        self._tested = judged & horses.held_out if self._holdout_will_do else judged
        self._later = horses.judged & ~np.isnan(on_later_crop(scores, self._splits))
        self._bins = np.empty((0, 3))
        self._lifts: dict[str, np.ndarray] = {}
        self._confusion: dict[str, np.ndarray] = {}

        self._main = main = self._trial(scores)
        self._metrics = {"tested_horses": len(main.elite), "tested_elite": main.elite.sum()}
        self._metrics |= {"p_value": main.ranking().p_value, "auc_later_crop": self._later_auc(scores)}
        self._add_interval("auc", main, main.auc)

    def record(self, sought: str) -> Review:
        tested_on = "the holdout" if self._holdout_will_do else "the holdout and out-of-fold scores"
        metrics = {name: float(value) for name, value in self._metrics.items()}
        return Review(tested_on, sought, metrics, self._bins, self._lifts, self._confusion)

    def add_calibration(self, calibration: Calibration) -> None:
        main, metrics = self._main, self._metrics
        metrics["base_rate"] = calibration.base_rate[0]
        self._add_interval("precision_top5", main, main.precision_top)
        if not main.elite.any():
            return
        metrics["elite_rate"] = rate = main.elite.mean()
        metrics |= {f"lift_top5{end}": metrics[f"precision_top5{end}"] / rate for end in ("", "_low", "_high")}
        self._lifts["this model"] = _lifts(main)
        probability = calibration.elite_given_starts.at(main.scores)
        misses = (probability - main.elite) ** 2
        self._add_interval("brier", main, lambda times: times @ misses / times.sum())
        self._bins = calibration_bins(probability, main.elite)
        metrics["calibration_error"] = calibration_error(self._bins)
        metrics["calibration_error_later_crop"] = self._later_calibration_error()

    def add_categories(self, categories: Categories) -> None:
        known = self._horses.distance_category
        truth, given = known[self._tested], categories.likeliest(self._main.scores)
        if len(truth):
            commonest = np.bincount(known[self._horses.judged].astype(int)).argmax()
            self._add_interval("accuracy", self._main, lambda times: times @ (given == truth) / times.sum())
            self._metrics["accuracy_commonest"] = np.mean(truth == commonest)
            self._metrics["accuracy_within_one"] = np.mean(np.abs(given - truth) <= 1)

    def add_yardstick(self, name: str, scores: np.ndarray) -> None:
        """Another way to pick, on the tested horses that it has a figure for."""
        trial = self._trial(scores)
        if not np.isnan(trial.auc()):
            self._add_interval(f"auc_{name}", trial, trial.auc)
            self._add_interval(f"precision_top5_{name}", trial, trial.precision_top)
            self._lifts[name.replace("_", " ")] = _lifts(trial)

    def add_base_model(self, name: str, logits: np.ndarray) -> None:
        trial = self._trial(logits)
        self._metrics[f"{name}/auc"] = trial.auc()
        if 0 < trial.elite.sum() < len(trial.elite):
            cells = {
                cell: np.sum((trial.elite == was) & ((trial.scores > 0) == said))
                for cell, (was, said) in _CELLS.items()
            }
            self._confusion[name] = matrix = np.reshape(list(cells.values()), (2, 2))
            self._metrics |= {f"{name}/{cell}": count for cell, count in cells.items()}
            self._metrics[f"{name}/sensitivity"], self._metrics[f"{name}/specificity"] = matrix.diagonal() / matrix.sum(
                1
            )

    def add_global_head(self, name: str, logits: np.ndarray) -> None:
        self._metrics[f"{name}/auc_global_head"] = self._trial(logits).auc()

    def add_parts(self, parts: Mapping[str, np.ndarray]) -> None:
        """Each part, and their plain average, over everyone: a part calls a horse that it lacks ordinary."""
        stacked = np.stack(list(parts.values()))
        average = np.nansum(stacked, axis=0) / np.maximum(1, np.sum(~np.isnan(stacked), axis=0))
        self._metrics["auc_plain_average"] = self._trial(average).auc()
        self._metrics["auc_later_crop_plain_average"] = self._later_auc(average)
        for name, scores in parts.items():
            self.add_base_model(name, scores)
            self._metrics[f"{name}/auc_on_everyone"] = self._trial(np.nan_to_num(scores)).auc()
            self._metrics[f"{name}/auc_later_crop_on_everyone"] = self._later_auc(np.nan_to_num(scores))

    def _trial(self, scores: np.ndarray) -> Trial:
        values, horses = unseen(scores, self._splits), self._horses
        trial = Trial(values, horses.elite, horses.sale_day, out_of_fold=not self._holdout_will_do)
        return trial.of(self._tested & ~np.isnan(values))

    def _later_auc(self, scores: np.ndarray) -> float:
        return (
            Trial(on_later_crop(scores, self._splits), self._horses.elite, self._horses.sale_day).of(self._later).auc()
        )

    def _later_calibration_error(self) -> float:
        """Of the buyer's figure, over every lot of the later crops, from earlier crops alone."""
        horses = self._horses
        earlier = replace(horses, may_train=horses.may_train & ~horses.later)
        curves = calibrate(
            self._scores[:, [split.name for split in self._splits].index(LATER_CROP)], earlier, self._rules.seed
        )
        scores = on_later_crop(self._scores, self._splits)
        outcome = np.where(horses.made_starts == 0, 0, horses.elite)
        rows = ~np.isnan(scores + outcome + horses.made_starts)
        return calibration_error(calibration_bins(curves.chances(scores[rows]).probability, outcome[rows]))

    def _add_interval(self, name: str, trial: Trial, measure: Measure) -> None:
        self._metrics[name] = measure(np.ones(len(trial.scores)))
        self._metrics[f"{name}_low"], self._metrics[f"{name}_high"] = trial.interval(measure, self._rules.seed)


def _lifts(trial: Trial) -> np.ndarray:
    return np.array([trial.precision_top(share=share) for share in LIFT_SHARES]) / trial.elite.mean()
