"""K-means on embeddings, which sorts walks by distance, light and backdrop, and scans into types."""

import hashlib
from dataclasses import dataclass

import numpy as np

_CLIPS_PER_CLUSTER = 30
_REACH = 1.5
UNUSUAL = 1 / _REACH
"""The novelty that one training take in a hundred exceeds. Past 1, a take is unlike any of them."""


@dataclass(frozen=True)
class Clusters:
    centres: np.ndarray
    reach: np.ndarray
    """One number: the distance from the nearest centre past which a clip is unlike any in training."""
    needs_video: bool
    """Training had videos, and too few walks without one to say what those are worth."""
    lineage: str = ""
    """Shared by all fits in which a cluster's number means the same thing."""

    @property
    def count(self) -> int:
        """Clusters with a centre, and one more, the last, for takes that have no video."""
        return len(self.centres) + 1

    def assign(self, embeddings: np.ndarray) -> np.ndarray:
        if not len(self.centres):
            return np.zeros(len(embeddings), dtype=int)
        distances = self.distances(embeddings)
        return np.where(np.isnan(distances[:, 0]), len(self.centres), distances.argmin(axis=1))

    def novelty(self, embeddings: np.ndarray) -> np.ndarray:
        """Each clip's distance from its centre, as a share of the reach."""
        if not len(self.centres):
            return np.zeros(len(embeddings))
        nearest = self.distances(embeddings).min(axis=1)
        return np.where(np.isnan(nearest), np.inf if self.needs_video else 0, nearest / self.reach[0])

    def distances(self, embeddings: np.ndarray) -> np.ndarray:
        return _distances(embeddings, self.centres)


def fit_clusters(embeddings: np.ndarray, count: int, seed: int, start: Clusters | None = None) -> Clusters:
    """At most `count` clusters, and fewer in a small archive. Rows of NaN are walks with no video.

    The clusters of `start` keep their numbers, unless there is now room for fewer.
    """
    from sklearn.cluster import KMeans

    no_video = np.isnan(embeddings[:, 0])
    filmed = np.unique(embeddings[~no_video].astype(float), axis=0)
    if len(filmed) < _CLIPS_PER_CLUSTER or count == 0:
        return Clusters(np.empty((0, embeddings.shape[1])), np.array([np.inf]), needs_video=False)
    count = min(count, len(filmed) // _CLIPS_PER_CLUSTER)
    if start is not None and 0 < len(start.centres) <= count:
        centres = (
            KMeans(count, init=_extended(start.centres, filmed, count, seed), n_init=1).fit(filmed).cluster_centers_
        )
        centres, lineage = _in_order_of(start.centres, centres), start.lineage
    else:
        centres = KMeans(count, n_init=3, random_state=seed).fit(filmed).cluster_centers_
        lineage = hashlib.sha256(centres.tobytes()).hexdigest()[:12]
    nearest = _distances(filmed, centres).min(axis=1)
    return Clusters(centres, reach_of(nearest), bool(no_video.sum() < _CLIPS_PER_CLUSTER), lineage)


def reach_of(distances: np.ndarray) -> np.ndarray:
    """From training takes' distances to their centres, the one past which a take is unlike them all."""
    enough = len(distances) >= _CLIPS_PER_CLUSTER
    return np.array([_REACH * np.quantile(distances, 0.99) + 1e-9 if enough else np.inf])


def _extended(centres: np.ndarray, filmed: np.ndarray, count: int, seed: int) -> np.ndarray:
    """More centres, each drawn as k-means++ would: far from those that there are."""
    rng = np.random.default_rng(seed)
    while len(centres) < count:
        gaps = _distances(filmed, centres).min(axis=1) ** 2
        centres = np.vstack([centres, filmed[rng.choice(len(filmed), p=gaps / gaps.sum())]])
    return centres


def _in_order_of(old: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """K-means may move a centre a long way, so each old number goes to the new centre that it is nearest."""
    from scipy.optimize import linear_sum_assignment

    heirs = linear_sum_assignment(_distances(old, centres) ** 2)[1]
    return np.vstack([centres[heirs], np.delete(centres, heirs, axis=0)])


def _distances(embeddings: np.ndarray, centres: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return cdist(embeddings, centres)
