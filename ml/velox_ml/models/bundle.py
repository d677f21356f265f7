"""Everything that turns a horse's embeddings into its chance, promoted as one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from velox_ml.clustering.scenes import Clusters
from velox_ml.models.base import BaseModel
from velox_ml.stacking.calibration import Calibration, Chances
from velox_ml.stacking.stack import Stack
from velox_ml.video.features import SCENE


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

    def scores(self, views: Mapping[str, np.ndarray]) -> np.ndarray:
        """A standard score per horse; NaN where it has no view, or its clip is unlike any in training."""
        cluster = self.clusters.assign(views[SCENE])
        logits = np.column_stack([model.logits(views[name], cluster) for name, model in self.base_models.items()])
        return np.where(self.clusters.foreign(views[SCENE]), np.nan, self.stack.scores(logits, cluster))

    def chances(self, views: Mapping[str, np.ndarray]) -> Chances:
        return self.calibration.chances(self.scores(views))
