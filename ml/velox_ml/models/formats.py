"""Opens a stored bundle of any released format."""

from dataclasses import dataclass

import numpy as np

from velox_ml.clustering.scenes import Clusters
from velox_ml.models.base import BaseModel
from velox_ml.models.bundle import FORMAT, Bundle
from velox_ml.models.packing import packed_field, unpack
from velox_ml.models.part import Part
from velox_ml.models.predictors import BIOMECHANICS
from velox_ml.stacking.calibration import Calibration
from velox_ml.stacking.stack import Stack


class NewerBundle(ValueError):
    """It was stored by a later release."""


@dataclass(frozen=True)
class _FirstStack:
    blend: np.ndarray
    trees: str
    level: np.ndarray


@dataclass(frozen=True)
class _FirstBundle:
    """Format 1: the biomechanics predictor alone."""

    clusters: Clusters
    base_models: dict[str, BaseModel]
    stack: _FirstStack
    calibration: Calibration
    extractor: str
    pose_model: str | None
    format: int


def open_bundle(packed: bytes) -> Bundle:
    stored = packed_field(packed, "format")
    if stored > FORMAT:
        raise NewerBundle(f"it is stored in format {stored}, and this Velox reads up to {FORMAT}")
    if stored == FORMAT:
        return unpack(Bundle, packed)
    old = unpack(_FirstBundle, packed)
    stack = Stack(old.stack.blend, old.stack.trees, old.stack.level, np.eye(len(old.stack.blend)), allowance=0.0)
    part = Part("walk", old.clusters, old.base_models, stack, (), np.array([-np.inf, np.inf]))
    return Bundle({BIOMECHANICS: part}, None, old.calibration, None, old.extractor, old.pose_model)
