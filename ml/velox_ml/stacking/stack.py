"""LightGBM over base models' probabilities, the cluster and any measures."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from velox_ml.evaluation.splits import Split
from velox_ml.models.base import Examples
from velox_ml.models.logistic import fit_logistic, sigmoid
from velox_ml.models.rules import TrainingRules
from velox_ml.stacking.gaps import fill_gaps, joint_spread


@dataclass(frozen=True)
class Stack:
    blend: np.ndarray
    """Weights of the base logits. The trees start from this blend, which is all a small table supports."""
    trees: str
    """In LightGBM's text format."""
    level: np.ndarray
    """The mean and spread of raw scores over the population, which put every fit on one scale."""
    covariance: np.ndarray
    """Of the base logits."""
    allowance: float
    """What a unit of variance in the gaps is worth. Elite horses are rare, so the less that is known of an
    ordinary-looking horse, the better its chance."""

    def scores(self, logits: np.ndarray, context: np.ndarray) -> np.ndarray:
        """Standard scores; NaN where all logits are. `context` is the cluster, then any measures."""
        filled, variance = fill_gaps(logits, self.covariance, self.blend)
        trees = self._booster().predict(_inputs(filled, context), raw_score=True, num_threads=1) if len(logits) else []
        raw = filled @ self.blend + self.allowance * variance + np.asarray(trees)
        return np.where(np.isnan(logits).all(axis=1), np.nan, (raw - self.level[0]) / self.level[1])

    def pushes(self, logits: np.ndarray, context: np.ndarray) -> np.ndarray:
        """How far each input moves each score from the usual: a column per logit, then per column of context."""
        filled = fill_gaps(logits, self.covariance, self.blend)[0]
        pushes = np.asarray(self._booster().predict(_inputs(filled, context), pred_contrib=True, num_threads=1))[:, :-1]
        pushes[:, : len(self.blend)] += filled * self.blend
        return pushes / self.level[1]

    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.trees)


@dataclass(frozen=True)
class StackFit:
    stack: Stack
    """Fitted on the last split's training horses."""
    scores: np.ndarray
    """A column per split."""


def cross_fit_stack(
    logits: np.ndarray,
    context: np.ndarray,
    examples: Examples,
    splits: list[Split],
    rules: TrainingRules,
    start: Stack | None = None,
) -> StackFit:
    """Fit under every split, from logits by horse, split and base model. The last split starts from `start`."""
    scores = np.full(logits.shape[:2], np.nan)
    for column, split in enumerate(splits):
        last = split is splits[-1]
        if last or examples.weight[split.train].any():
            own = Examples(examples.elite[split.train], examples.weight[split.train])
            stack = _fit(logits[split.train, column], context[split.train], own, rules, start if last else None)
            scores[:, column] = stack.scores(logits[:, column], context)
    return StackFit(stack, scores)


def _fit(
    logits: np.ndarray, context: np.ndarray, examples: Examples, rules: TrainingRules, start: Stack | None
) -> Stack:
    rows, models, covariance = examples.weight > 0, logits.shape[1], joint_spread(logits)
    filled = fill_gaps(logits[rows], covariance, np.zeros(models))[0]
    design = np.column_stack([filled, np.ones(rows.sum())])
    table = Examples(examples.elite[rows], examples.weight[rows])
    fitted = _blend(design, table, used=~np.isnan(logits).all(axis=0))
    if start is not None:
        fitted[:-1] += rules.carry_over * (start.blend - fitted[:-1])
    trees = _trees(_inputs(filled, context[rows]), models, table, design @ fitted, rules.seed)
    stack = Stack(fitted[:-1], trees, np.array([0.0, 1.0]), covariance, allowance=0.0)

    raw = stack.scores(logits, context)
    scored = ~np.isnan(raw)
    if not scored.any():
        return stack
    allowance = _allowance(raw[scored], examples.elite[scored])
    raw = (raw + allowance * fill_gaps(logits, covariance, stack.blend)[1])[scored]
    return replace(stack, level=np.array([raw.mean(), raw.std() or 1.0]), allowance=allowance)


def _blend(design: np.ndarray, table: Examples, used: np.ndarray) -> np.ndarray:
    """Weights, none below zero, and an intercept."""
    kept, models = np.append(used, True), len(used)
    toward, precision = np.append(np.full(models, 1 / models), 0), np.append(np.full(models, 4.0), 1)
    while True:
        fitted = np.zeros(models + 1)
        fitted[kept] = fit_logistic(design[:, kept], table.elite, table.weight, toward[kept], precision[kept])[0]
        if fitted[:-1].min() >= 0:
            return fitted
        kept[fitted[:-1].argmin()] = False


def _trees(inputs: np.ndarray, models: int, table: Examples, start: np.ndarray, seed: int) -> str:
    import lightgbm

    # Rows of a balanced table weigh about 1, so this counts horses in the same way for any table.
    size = table.weight.sum()
    settings = {
        "objective": "binary",
        "learning_rate": 0.03,
        "num_leaves": 4,
        "min_data_in_leaf": max(10, len(inputs) // 30),
        "lambda_l2": 10,
        # About what chance gives the best of the splits tried.
        "min_gain_to_split": 4,
        # A base model that likes a horse more must never lower its score.
        "monotone_constraints": [1] * models + [0] * (inputs.shape[1] - models),
        "deterministic": True,
        "force_row_wise": True,
        "feature_pre_filter": False,
        "num_threads": 1,
        "seed": seed,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(inputs, table.elite, weight=table.weight, init_score=start, categorical_feature=[models])
    return lightgbm.train(settings, data, num_boost_round=int(np.clip(size / 20, 10, 150))).model_to_string()


def _allowance(raw: np.ndarray, elite: np.ndarray) -> float:
    """Averaged over a normal gap of variance v, log odds with a slope a rise by about (1/2 - p) a^2 v."""
    known = ~np.isnan(elite)
    if not known.any():
        return 0.0
    design = np.column_stack([raw[known], np.ones(known.sum())])
    slope = fit_logistic(design, elite[known], np.ones(known.sum()), np.zeros(2), np.array([1.0, 0.05]))[0][0]
    return float(max(slope, 0) * (0.5 - elite[known].mean()))


def _inputs(logits: np.ndarray, context: np.ndarray) -> np.ndarray:
    return np.column_stack([sigmoid(logits), context])
