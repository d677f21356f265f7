"""A base model: one view's frozen-backbone embeddings, compressed, under a small head per cluster."""

from dataclasses import dataclass

import numpy as np

from velox_ml.clustering.scenes import reach_of
from velox_ml.evaluation.splits import Split, deal_folds
from velox_ml.models.logistic import fit_logistic, sigmoid

_COMPONENTS = 48
_WALKS_PER_COMPONENT = 4
# Prior precisions to choose from, out of fold: of the global head, and of a cluster's step away from it.
_GLOBAL_PRECISIONS = (100.0, 20.0, 4.0, 1.0)
_CLUSTER_PRECISIONS = (300.0, 30.0)


@dataclass(frozen=True)
class Projection:
    """Embeddings less their cluster's mean, on their main axes. It is fitted without labels."""

    cluster_means: np.ndarray
    axes: np.ndarray
    spread: np.ndarray
    reach: np.ndarray

    def foreign(self, embeddings: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        """Which walks are unlike any that it was fitted on. A linear head would score them wildly."""
        return np.linalg.norm((embeddings - self.cluster_means[cluster]) / self.spread, axis=1) > self.reach[0]

    def apply(self, embeddings: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        return (embeddings - self.cluster_means[cluster]) @ self.axes


@dataclass(frozen=True)
class BaseModel:
    projection: Projection
    heads: np.ndarray
    """A row of coefficients per cluster. There is no intercept, so a backdrop alone earns no score."""

    def logits(self, embeddings: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        """NaN for a walk that lacks this view, and for all where training had too few that had it."""
        return _logits(self.projection.apply(embeddings, cluster), cluster, self.heads)


@dataclass(frozen=True)
class Examples:
    """The balanced table, laid over the whole population: horses outside it have no weight."""

    elite: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class CrossFit:
    model: BaseModel
    """Fitted on the last split's training horses."""
    logits: np.ndarray
    """A column per split. No value comes from a head that saw that horse, or that split's test horses."""
    global_logits: np.ndarray
    """The same from the global head alone, to show what the clusters add."""


def fit_projection(embeddings: np.ndarray, cluster: np.ndarray, clusters: int) -> Projection:
    from sklearn.utils.extmath import randomized_svd

    present = ~np.isnan(embeddings[:, 0])
    embeddings, cluster = embeddings[present].astype(float), cluster[present]
    width = embeddings.shape[1]
    count = min(_COMPONENTS, len(embeddings) // _WALKS_PER_COMPONENT, width)
    if count == 0:
        return Projection(np.zeros((clusters, width)), np.zeros((width, 0)), np.ones(width), np.array([np.inf]))
    means = np.array([embeddings[cluster == c if (cluster == c).any() else ...].mean(axis=0) for c in range(clusters)])
    centred = embeddings - means[cluster]
    # The floor keeps a channel that barely varies in training from being blown up later.
    spread = centred.std(axis=0)
    spread = np.hypot(spread, 0.3 * spread.mean() + 1e-12)
    _, sizes, axes = randomized_svd(centred / spread, count, random_state=0)
    # Half whitened: the big axes are mostly coat and light, and the smallest mostly noise.
    deviation = sizes / np.sqrt(len(centred)) + 1e-9
    scale = np.sqrt(deviation * deviation.mean())
    return Projection(
        means, axes.T / spread[:, None] / scale, spread, reach_of(np.linalg.norm(centred / spread, axis=1))
    )


def cross_fit(
    embeddings: np.ndarray,
    cluster: np.ndarray,
    clusters: int,
    examples: Examples,
    splits: list[Split],
    folds: int,
) -> CrossFit:
    """Fit one view under every split, so that the stack can be both trained and judged out of fold."""
    reference = splits[-1].train
    projection = fit_projection(embeddings[reference], cluster[reference], clusters)
    features = projection.apply(embeddings, cluster)
    usable = (examples.weight > 0) & ~np.isnan(embeddings[:, 0])
    logits, global_logits = np.full((2, len(features), len(splits)), np.nan)
    for column, split in enumerate(splits):
        rows = np.flatnonzero(usable & split.train)
        table = _Table(features[rows], cluster[rows], examples.elite[rows], examples.weight[rows], clusters)
        fold = deal_folds(table.elite, folds, seed=column)
        alone = {precision: table.out_of_fold(fold, precision, None) for precision in _GLOBAL_PRECISIONS}
        precision = min(alone, key=lambda tried: table.loss(alone[tried]))
        stepped = {step: table.out_of_fold(fold, precision, step) for step in _CLUSTER_PRECISIONS}
        step = min(stepped, key=lambda tried: table.loss(stepped[tried]))

        everyone = np.ones(len(rows), dtype=bool)
        heads = table.heads(everyone, precision, step)
        logits[:, column] = _logits(features, cluster, heads)
        logits[rows, column] = stepped[step]
        global_logits[:, column] = _logits(features, cluster, table.heads(everyone, precision, None))
        global_logits[rows, column] = alone[precision]
    return CrossFit(BaseModel(projection, heads), logits, global_logits)


@dataclass(frozen=True)
class _Table:
    features: np.ndarray
    cluster: np.ndarray
    elite: np.ndarray
    weight: np.ndarray
    clusters: int

    def heads(self, rows: np.ndarray, precision: float, cluster_precision: float | None) -> np.ndarray:
        """The global head, and from it each cluster's; with no cluster precision, the global one for all."""
        width = self.features.shape[1]
        if width == 0 or len(np.unique(self.elite[rows])) < 2:
            return np.full((self.clusters, width), np.nan)
        # Features are centred on the population and the table holds its two ends, so an intercept is
        # fitted, and then dropped: calibration sets the level.
        design = np.column_stack([self.features, np.ones(len(self.features))])

        def fit(chosen: np.ndarray, toward: np.ndarray, precisions: np.ndarray) -> np.ndarray:
            return fit_logistic(design[chosen], self.elite[chosen], self.weight[chosen], toward, precisions)[0]

        shared = fit(rows, np.zeros(width + 1), np.append(np.full(width, precision), 1.0))
        if cluster_precision is None:
            return np.tile(shared[:-1], (self.clusters, 1))
        tied = np.full(width + 1, cluster_precision)
        return np.array([fit(rows & (self.cluster == c), shared, tied)[:-1] for c in range(self.clusters)])

    def out_of_fold(self, fold: np.ndarray, precision: float, cluster_precision: float | None) -> np.ndarray:
        logits = np.full(len(fold), np.nan)
        for held in (fold == number for number in np.unique(fold)):
            heads = self.heads(~held, precision, cluster_precision)
            logits[held] = _logits(self.features[held], self.cluster[held], heads)
        return logits

    def loss(self, logits: np.ndarray) -> float:
        logits = np.nan_to_num(logits)
        centred = logits - logits.mean() if len(logits) else logits
        return float(self.weight @ (sigmoid(centred) - self.elite) ** 2)


def _logits(features: np.ndarray, cluster: np.ndarray, heads: np.ndarray) -> np.ndarray:
    if features.shape[1] == 0:
        return np.full(len(features), np.nan)
    return np.einsum("ij,ij->i", features, heads[cluster])
