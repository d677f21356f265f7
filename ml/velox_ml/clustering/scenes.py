"""K-means on clip embeddings, which sorts clips by distance, light and backdrop."""

from dataclasses import dataclass

import numpy as np

_CLIPS_PER_CLUSTER = 30


@dataclass(frozen=True)
class Clusters:
    centres: np.ndarray
    reach: np.ndarray
    """One number: the distance from the nearest centre past which a clip is unlike any in training."""
    needs_video: bool
    """Training had videos, and too few walks without one to say what those are worth."""

    @property
    def count(self) -> int:
        """Clusters with a centre, and one more, the last, for walks that have no video."""
        return len(self.centres) + 1

    def assign(self, embeddings: np.ndarray) -> np.ndarray:
        if not len(self.centres):
            return np.zeros(len(embeddings), dtype=int)
        distances = _distances(embeddings, self.centres)
        return np.where(np.isnan(distances[:, 0]), len(self.centres), distances.argmin(axis=1))

    def foreign(self, embeddings: np.ndarray) -> np.ndarray:
        """The reject verdict: which clips are unlike all that the clusters were fitted on."""
        if not len(self.centres):
            return np.zeros(len(embeddings), dtype=bool)
        nearest = _distances(embeddings, self.centres).min(axis=1)
        return np.where(np.isnan(nearest), self.needs_video, nearest > self.reach[0])


def fit_clusters(embeddings: np.ndarray, count: int, seed: int) -> Clusters:
    """At most `count` clusters, and fewer in a small archive. Rows of NaN are walks with no video."""
    from sklearn.cluster import KMeans

    no_video = np.isnan(embeddings[:, 0])
    filmed = np.unique(embeddings[~no_video].astype(float), axis=0)
    if len(filmed) < _CLIPS_PER_CLUSTER:
        return Clusters(np.empty((0, embeddings.shape[1])), np.array([np.inf]), needs_video=False)
    count = min(count, len(filmed) // _CLIPS_PER_CLUSTER)
    centres = KMeans(count, n_init=3, random_state=seed).fit(filmed).cluster_centers_
    nearest = _distances(filmed, centres).min(axis=1)
    return Clusters(centres, reach_of(nearest), needs_video=bool(no_video.sum() < _CLIPS_PER_CLUSTER))


def reach_of(distances: np.ndarray) -> np.ndarray:
    """From training walks' distances to their centres, the one past which a walk is unlike them all."""
    return np.array([1.5 * np.quantile(distances, 0.99) if len(distances) >= _CLIPS_PER_CLUSTER else np.inf])


def _distances(embeddings: np.ndarray, centres: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return cdist(embeddings, centres)
