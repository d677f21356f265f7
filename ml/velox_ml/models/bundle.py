"""Everything that turns a horse's embeddings into its chance, promoted as one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.clustering.scenes import Clusters
from velox_ml.models.base import BaseModel
from velox_ml.stacking.calibration import Calibration, Chances
from velox_ml.stacking.stack import Stack
from velox_ml.video.features import SCENE, WalkFeatures


@dataclass(frozen=True)
class Bundle:
    clusters: Clusters
    base_models: dict[str, BaseModel]
    stack: Stack
    calibration: Calibration
    extractor: str
    pose_model: str | None
    """With the extractor, what its embeddings must come from."""
    format: int = 1
    """Stored bundles outlive releases: whoever changes a field, here or below, raises this and upgrades the old."""

    def scores(self, walks: WalkFeatures, takes: Sequence[Sequence[str]]) -> np.ndarray:
        """A standard score per horse: the mean over its takes, less those unlike any in training. Else NaN."""
        by_walk = dict(zip(walks.walk_ids, self._walk_scores(walks.views), strict=True))
        kept = ([by_walk[take] for take in own if not np.isnan(by_walk.get(take, np.nan))] for own in takes)
        return np.array([np.mean(scores) if scores else np.nan for scores in kept])

    def chances(self, walks: WalkFeatures, takes: Sequence[Sequence[str]]) -> Chances:
        return self.calibration.chances(self.scores(walks, takes))

    def _walk_scores(self, views: Mapping[str, np.ndarray]) -> np.ndarray:
        if not len(views[SCENE]):
            return np.empty(0)
        cluster, foreign = self.clusters.assign(views[SCENE]), self.clusters.foreign(views[SCENE])
        for name, model in self.base_models.items():
            foreign |= model.projection.foreign(views[name], cluster)
        logits = np.column_stack([model.logits(views[name], cluster) for name, model in self.base_models.items()])
        return np.where(foreign, np.nan, self.stack.scores(logits, cluster))
