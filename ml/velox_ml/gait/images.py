"""The hooves' swing as two images, by pyts."""

import importlib
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from velox_ml.gait.tracks import Walk
from velox_ml.pose.keypoints import Floats
from velox_ml.pose.skeleton import HOOVES
from velox_ml.video.clips import Image

# The same span for every walk, from the same point of the stride, so that a pixel means the same
# in every image and a slow stride shows as wider bands.
SPAN_S = 2.4
SAMPLES = 64
RECURRENT_PERCENT = 30
# A hoof this far from its mean place, in withers heights, is at the angular field's limit. A
# fixed limit keeps the length of the stride, which scaling each series to its own range loses.
_FULL_SWING = 0.5


@cache
def load_pyts() -> ModuleType:
    """pyts compiles for 20 s at import, to save a few milliseconds on series this short."""
    config: Any = importlib.import_module("numba").config
    was_disabled, config.DISABLE_JIT = config.DISABLE_JIT, True
    try:
        import pyts.image
        import pyts.multivariate.image
    finally:
        config.DISABLE_JIT = was_disabled
    module: ModuleType = pyts
    return module


def _hoof_swing(walk: Walk) -> Floats:
    """(hoof, time). More coordinates than these four leave a joint recurrence plot blank."""
    times_s = walk.stride_start_s + np.linspace(0, SPAN_S, SAMPLES)
    mean_x = walk.cycle.coefficients[2 * np.array(HOOVES), 0]
    return (walk.poses_at(times_s)[:, HOOVES, 0] - mean_x).T


def recurrence_plot(walk: Walk) -> Image:
    """White where all four hooves are back where they were at another moment."""
    transform = load_pyts().multivariate.image.JointRecurrencePlot(threshold="point", percentage=RECURRENT_PERCENT)
    plot = transform.transform(_hoof_swing(walk)[None])[0]
    return np.asarray(np.kron(plot, np.full((2, 2), 255)), np.uint8)


def angular_field(walk: Walk) -> Image:
    """A Gramian angular difference field per hoof: near legs above far, fore left of hind."""
    swing = np.clip(_hoof_swing(walk) / _FULL_SWING, -1, 1)
    fields = load_pyts().image.GramianAngularField(sample_range=None, method="difference").transform(swing)
    tiled = np.block([[fields[0], fields[1]], [fields[2], fields[3]]])
    return np.asarray(np.rint((tiled + 1) * 127.5), np.uint8)
