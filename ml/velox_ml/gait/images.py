"""The hooves' swing as two images, by pyts."""

import importlib
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from velox_ml.gait.tracks import Walk
from velox_ml.pose.keypoints import Floats
from velox_ml.pose.skeleton import HOOVES
from velox_ml.video.colour import Image

# The same span for every walk, from the same point of the stride, so that a pixel means the same
# in every image and a slow stride shows as wider bands.
SPAN_S = 2.4
SAMPLES = 64
# What four unrelated series would share if each recurred 30% of the time.
_JOINT_RECURRENCE = 0.3**4
# A hoof this far from its mean place, in withers heights, is at the angular field's limit.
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
    mean_x = walk.cycle.means[2 * np.array(HOOVES)]
    return (walk.poses_at(times_s)[:, HOOVES, 0] - mean_x).T


def recurrence_image(series: Floats) -> Image:
    """White where every row of (series, time) is back where it was at another moment."""
    # Each further series thins a joint plot, so each is allowed more as there are more of them.
    percent = 100 * _JOINT_RECURRENCE ** (1 / len(series))
    transform = load_pyts().multivariate.image.JointRecurrencePlot(threshold="point", percentage=percent)
    return np.asarray(np.kron(transform.transform(series[None])[0], np.full((2, 2), 255)), np.uint8)


def angular_image(series: Floats, full_swing: float) -> Image:
    """A Gramian angular difference field for each row of (series, time), tiled in two rows.

    A fixed `full_swing` keeps the size of a motion, which scaling each series to its own range loses.
    """
    transform = load_pyts().image.GramianAngularField(sample_range=None, method="difference")
    fields = transform.transform(np.clip(series / full_swing, -1, 1))
    tiled = np.block([list(row) for row in np.split(fields, 2)])
    return np.asarray(np.rint((tiled + 1) * 127.5), np.uint8)


def recurrence_plot(walk: Walk) -> Image:
    return recurrence_image(_hoof_swing(walk))


def angular_field(walk: Walk) -> Image:
    """Near legs above far, fore left of hind."""
    return angular_image(_hoof_swing(walk), _FULL_SWING)
