"""From a view to the few features that a small head can learn from. Nothing here sees a label."""

from dataclasses import dataclass

import numpy as np

from velox_ml.clustering.scenes import reach_of

_COMPONENTS = 48
_TAKES_PER_COMPONENT = 4
# The main axes are settled long before this many takes.
_MOST_TAKES = 6000
_FEWEST_MEASURED = 20
_MEASURE_LIMIT = 4.0


@dataclass(frozen=True)
class Projection:
    """A view less its cluster's mean, on its main axes."""

    cluster_means: np.ndarray
    axes: np.ndarray
    spread: np.ndarray
    reach: np.ndarray
    limit: float | None = None
    """For measures: how many spreads from the mean one may count for."""

    def novelty(self, view: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        """Past 1, a take is unlike any that this was fitted on, and a linear head would score it wildly."""
        standard = (view - self.cluster_means[cluster]) / self.spread
        return np.nan_to_num(np.sqrt(np.einsum("ij,ij->i", standard, standard)) / self.reach[0])

    def apply(self, view: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        """NaN for a take that lacks the view. A single unknown measure counts as usual."""
        if self.limit is None:
            return view @ self.axes - (self.cluster_means @ self.axes)[cluster]
        bound = self.limit * self.spread
        features = np.nan_to_num(view - self.cluster_means[cluster]).clip(-bound, bound) @ self.axes
        return np.where(np.isnan(view).all(axis=1, keepdims=True), np.nan, features)


def fit_projection(embeddings: np.ndarray, cluster: np.ndarray, clusters: int) -> Projection:
    from sklearn.utils.extmath import randomized_svd

    present = ~np.isnan(embeddings[:, 0])
    embeddings, cluster = embeddings[present], cluster[present]
    width = embeddings.shape[1]
    count = min(_COMPONENTS, len(embeddings) // _TAKES_PER_COMPONENT, width)
    if count == 0:
        return Projection(np.zeros((clusters, width)), np.zeros((width, 0)), np.ones(width), np.array([np.inf]))
    members = (embeddings[cluster == c if (cluster == c).any() else ...] for c in range(clusters))
    means = np.array([rows.mean(axis=0, dtype=float) for rows in members])
    some = slice(None, None, -(-len(embeddings) // _MOST_TAKES))
    centred = embeddings[some] - means[cluster[some]]
    # The floor keeps a channel that barely varies in training from being blown up later.
    spread = centred.std(axis=0)
    spread = np.hypot(spread, 0.3 * spread.mean() + 1e-12)
    centred /= spread
    _, sizes, axes = randomized_svd(centred, count, n_iter=4, random_state=0)
    # Half whitened: the big axes are mostly coat and light, and the smallest mostly noise.
    deviation = sizes / np.sqrt(len(centred)) + 1e-9
    scale = np.sqrt(deviation * deviation.mean())
    return Projection(means, axes.T / spread[:, None] / scale, spread, reach_of(np.linalg.norm(centred, axis=1)))


def fit_scaling(measures: np.ndarray, cluster: np.ndarray, clusters: int) -> Projection:
    """Measures in their own spreads. An odd one is held at a limit, and does not cost the horse its take."""
    import pandas as pd

    table = pd.DataFrame(measures.astype(float))
    by_cluster = table.groupby(cluster).mean().where(table.groupby(cluster).count() >= _FEWEST_MEASURED)
    means = by_cluster.reindex(range(clusters)).fillna(table.mean()).fillna(0).to_numpy()
    spread = (table - means[cluster]).std().to_numpy()
    telling = (table.count().to_numpy() >= _FEWEST_MEASURED) & (spread > 1e-9)
    spread = np.where(telling, spread, 1.0)
    return Projection(means, np.diag(1 / spread)[:, telling], spread, np.array([np.inf]), _MEASURE_LIMIT)
