"""A base model: one view, compressed, under a small head per cluster."""

from dataclasses import dataclass

import numpy as np

from velox_ml.evaluation.splits import Split, deal_folds
from velox_ml.models.logistic import fit_logistic, sigmoid
from velox_ml.models.projection import Projection
from velox_ml.models.rules import TrainingRules

# Prior precisions to choose from, out of fold: of the global head, and of a cluster's step away from it.
_GLOBAL_PRECISIONS = (500.0, 100.0, 20.0, 4.0)
_CLUSTER_PRECISIONS = (3000.0, 300.0, 30.0)


@dataclass(frozen=True)
class BaseModel:
    projection: Projection
    heads: np.ndarray
    """A row of coefficients per cluster. There is no intercept, so a backdrop alone earns no score."""

    def logits(self, view: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        """NaN for a take that lacks this view, and for all where training had too few that had it."""
        return _logits(self.projection.apply(view, cluster), cluster, self.heads)


@dataclass(frozen=True)
class Examples:
    """The training table, laid over the whole population: horses outside it have no weight."""

    elite: np.ndarray
    """1, 0, or NaN for a horse with no label."""
    weight: np.ndarray


@dataclass(frozen=True)
class CrossFit:
    model: BaseModel
    """Fitted on the last split's training horses."""
    logits: np.ndarray
    """A column per split. No value comes from a head that saw that horse, or that split's test horses."""
    global_logits: np.ndarray
    """The same from the global head alone, to show what the clusters add."""


def cross_fit(
    projection: Projection,
    view: np.ndarray,
    cluster: np.ndarray,
    examples: Examples,
    splits: list[Split],
    rules: TrainingRules,
    start_logits: np.ndarray | None = None,
) -> CrossFit:
    """Fit one view under every split, so that the stack can be both trained and judged out of fold.

    `start_logits` are the champion's. Only the last split starts from them: the champion has seen the horses that
    every other split tests.
    """
    features, clusters = projection.apply(view, cluster), len(projection.cluster_means)
    present = ~np.isnan(features).any(axis=1)
    steps = _CLUSTER_PRECISIONS if clusters > 1 and rules.heads == "cluster" else ()
    logits, global_logits = np.full((2, len(features), len(splits)), np.nan)
    for column, split in enumerate(splits):
        rows = np.flatnonzero(present & split.train & (examples.weight > 0))
        table = _Table(features[rows], cluster[rows], examples.elite[rows], examples.weight[rows], clusters)
        fold = deal_folds(table.elite, rules.folds, seed=column)
        alone = {precision: table.out_of_fold(fold, precision, ())[0] for precision in _GLOBAL_PRECISIONS}
        precision = min(alone, key=lambda tried: table.loss(alone[tried]))
        inner = alone[precision]
        step: tuple[float, ...] = ()
        if steps:
            stepped = table.out_of_fold(fold, precision, steps)[1:]
            best = int(np.argmin([table.loss(tried) for tried in stepped]))
            inner, step = stepped[best], (steps[best],)

        shared, *own = table.heads(np.ones(len(rows), dtype=bool), precision, step)
        heads = own[0] if own else shared
        if start_logits is not None and split is splits[-1]:
            known = present & split.train & ~np.isnan(start_logits)
            heads = _drawn_toward(heads, features[known], cluster[known], start_logits[known], rules.carry_over)
        logits[:, column], global_logits[:, column] = (_logits(features, cluster, each) for each in (heads, shared))
        logits[rows, column], global_logits[rows, column] = inner, alone[precision]
    return CrossFit(BaseModel(projection, heads), logits, global_logits)


def _drawn_toward(
    heads: np.ndarray, features: np.ndarray, cluster: np.ndarray, logits: np.ndarray, share: float
) -> np.ndarray:
    """Heads moved a share of the way to those that give another model's logits.

    An average, where a prior centred on the champion would count the same horses again every month.
    """
    if not np.isfinite(heads).all():
        return heads
    moved = heads.copy()
    for number in np.unique(cluster):
        own = features[cluster == number]
        gap = logits[cluster == number] - own @ heads[number]
        moved[number] += share * np.linalg.solve(own.T @ own + np.eye(own.shape[1]), own.T @ gap)
    return moved


@dataclass(frozen=True)
class _Table:
    features: np.ndarray
    cluster: np.ndarray
    elite: np.ndarray
    weight: np.ndarray
    clusters: int

    def heads(self, rows: np.ndarray, precision: float, steps: tuple[float, ...]) -> list[np.ndarray]:
        """The global head for every cluster; then, for each precision of a step from it, each cluster's own."""
        width = self.features.shape[1]
        if width == 0 or len(np.unique(self.elite[rows])) < 2:
            return [np.full((self.clusters, width), np.nan)] * (1 + len(steps))
        # Features are centred on the population and the table holds its two ends, so an intercept is
        # fitted, and then dropped: calibration sets the level.
        design = np.column_stack([self.features, np.ones(len(self.features))])

        def fit(chosen: np.ndarray, toward: np.ndarray, precisions: np.ndarray) -> np.ndarray:
            return fit_logistic(design[chosen], self.elite[chosen], self.weight[chosen], toward, precisions)[0]

        shared = fit(rows, np.zeros(width + 1), np.append(np.full(width, precision), 1.0))
        members = [rows & (self.cluster == number) for number in range(self.clusters)]
        own = [np.array([fit(each, shared, np.full(width + 1, step))[:-1] for each in members]) for step in steps]
        return [np.tile(shared[:-1], (self.clusters, 1)), *own]

    def out_of_fold(self, fold: np.ndarray, precision: float, steps: tuple[float, ...]) -> np.ndarray:
        """A row of logits for each of `heads`."""
        logits = np.full((1 + len(steps), len(fold)), np.nan)
        for held in (fold == number for number in np.unique(fold)):
            for row, heads in zip(logits, self.heads(~held, precision, steps), strict=True):
                row[held] = _logits(self.features[held], self.cluster[held], heads)
        return logits

    def loss(self, logits: np.ndarray) -> float:
        logits = np.nan_to_num(logits)
        centred = logits - logits.mean() if len(logits) else logits
        return float(self.weight @ (sigmoid(centred) - self.elite) ** 2)


def _logits(features: np.ndarray, cluster: np.ndarray, heads: np.ndarray) -> np.ndarray:
    if features.shape[1] == 0:
        return np.full(len(features), np.nan)
    return np.einsum("ij,ij->i", features, heads[cluster])
