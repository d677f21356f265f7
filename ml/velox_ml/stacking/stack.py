"""LightGBM over the cluster and the base models' probabilities."""

from dataclasses import dataclass

import numpy as np

from velox_ml.evaluation.splits import Split
from velox_ml.models.base import Examples
from velox_ml.models.logistic import fit_logistic, sigmoid


@dataclass(frozen=True)
class Stack:
    blend: np.ndarray
    """Weights of the base logits. The trees start from this blend, which is all a small table supports."""
    trees: str
    """In LightGBM's text format."""
    level: np.ndarray
    """The mean and spread of raw scores over the population, which put every fit on one scale."""

    def scores(self, logits: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        """Standard scores from a column of logits per base model; NaN where all are missing."""
        import lightgbm

        trees = lightgbm.Booster(model_str=self.trees).predict(_inputs(logits, cluster), raw_score=True)
        raw = np.nan_to_num(logits) @ self.blend + np.asarray(trees)
        return np.where(np.isnan(logits).all(axis=1), np.nan, (raw - self.level[0]) / self.level[1])


@dataclass(frozen=True)
class StackFit:
    stack: Stack
    """Fitted on the last split's training horses."""
    scores: np.ndarray
    """A column per split."""


def fit_stack(logits: np.ndarray, cluster: np.ndarray, examples: Examples, train: np.ndarray, seed: int) -> Stack:
    """Fit on out-of-fold logits of the balanced table's horses among `train`."""
    import lightgbm

    rows = train & (examples.weight > 0)
    models = logits.shape[1]
    design = np.column_stack([np.nan_to_num(logits[rows]), np.ones(rows.sum())])
    elite, weight = examples.elite[rows], examples.weight[rows]
    toward, precision = np.append(np.full(models, 1 / models), 0), np.append(np.full(models, 4.0), 1)
    fitted = fit_logistic(design, elite, weight, toward, precision)[0]
    fitted[:-1] = fitted[:-1].clip(min=0)
    settings = {
        "objective": "binary",
        "learning_rate": 0.03,
        "num_leaves": 4,
        "min_data_in_leaf": max(10, int(rows.sum()) // 30),
        "lambda_l2": 10,
        # A base model that likes a horse more must never lower its score.
        "monotone_constraints": [1] * models + [0],
        "deterministic": True,
        "force_row_wise": True,
        "feature_pre_filter": False,
        "num_threads": 1,
        "seed": seed,
        "verbosity": -1,
    }
    table = lightgbm.Dataset(
        _inputs(logits, cluster)[rows],
        elite,
        weight=weight,
        init_score=design @ fitted,
        categorical_feature=[models],
    )
    trees = lightgbm.train(settings, table, num_boost_round=int(np.clip(rows.sum() / 20, 10, 150))).model_to_string()
    raw = Stack(fitted[:-1], trees, np.array([0.0, 1.0])).scores(logits[train], cluster[train])
    raw = raw[~np.isnan(raw)]
    level = [raw.mean(), raw.std() or 1.0] if len(raw) else [0.0, 1.0]
    return Stack(fitted[:-1], trees, np.array(level))


def cross_fit_stack(
    logits: np.ndarray, cluster: np.ndarray, examples: Examples, splits: list[Split], seed: int
) -> StackFit:
    """Fit under every split, from logits by horse, split and base model."""
    scores = np.full(logits.shape[:2], np.nan)
    for column, split in enumerate(splits):
        if examples.weight[split.train].any():
            stack = fit_stack(logits[:, column], cluster, examples, split.train, seed)
            scores[:, column] = stack.scores(logits[:, column], cluster)
    return StackFit(stack, scores)


def _inputs(logits: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    return np.column_stack([sigmoid(logits), cluster])
