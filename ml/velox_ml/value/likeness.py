"""Which past horses a lot is most like.

Likeness is measured on features that saw no label. Scores would not do: a past horse's own outcome has pulled its
score, so the neighbours of a well-liked lot would be winners by construction.
"""

import numpy as np

from velox_ml.models.part import Part
from velox_ml.models.takes import Takes

# The skeleton and the proportions, since coat and backdrop would decide likeness in the pictures themselves.
_VIEWS = {"walk": "keypoint_video", "photo": "proportions", "cardio": "cardio_video", "pedigree": "family"}
_AXES = 12
_LOTS_AT_ONCE = 256


def looks_of(part: Part, takes: Takes) -> np.ndarray:
    """A few figures for each horse, comparable among all that one part has read; NaN with no take."""
    view = _VIEWS[part.medium]
    if view not in part.base_models or not takes.ids:
        return np.empty((takes.horses, 0))
    features = part.base_models[view].projection.apply(takes.views[view], part.cluster_of(takes))[:, :_AXES]
    return np.array([takes.mean(axis) for axis in features.T]).reshape(-1, takes.horses).T


def most_alike(lots: np.ndarray, past: np.ndarray, count: int) -> np.ndarray:
    """For each row of `lots`, the nearest `count` rows of `past`, nearest first."""
    count, nearest, size = min(count, len(past)), [], np.einsum("ij,ij->i", past, past)
    for start in range(0, len(lots), _LOTS_AT_ONCE):
        distance = size - 2 * lots[start : start + _LOTS_AT_ONCE] @ past.T
        few = np.argpartition(distance, count - 1, axis=1)[:, :count]
        nearest.append(np.take_along_axis(few, np.take_along_axis(distance, few, 1).argsort(axis=1), 1))
    return np.concatenate(nearest)
