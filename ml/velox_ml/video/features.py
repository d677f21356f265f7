"""What the models see of a walk. Importing this module loads nothing heavier than NumPy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from velox_ml.gait.names import MEASURES

# Part of every derived file's key. Raise the number whenever a change to decoding, cleaning,
# drawing or pooling would move an embedding, so that old and new rows are never mixed.
EXTRACTOR = "mobilenetv3-small-2"

VIEWS = ("raw_video", "keypoint_video", "recurrence_plot", "angular_field", "gait")
SCENE = "scene"

GRID = (3, 4)
GRID_CHANNELS = 48
IMAGE_WIDTH = GRID_CHANNELS * GRID[0] * GRID[1]
WIDTHS = {
    "raw_video": 2 * IMAGE_WIDTH,
    "keypoint_video": 2 * IMAGE_WIDTH,
    "recurrence_plot": IMAGE_WIDTH,
    "angular_field": IMAGE_WIDTH,
    "gait": len(MEASURES),
    SCENE: GRID_CHANNELS + 6,
}


class UnusableWalk(ValueError):
    """The walk gives no features; the message tells the person who filmed it why."""


@dataclass(frozen=True)
class WalkFeatures:
    """A row per walk in each view. `raw_video` and `scene` are NaN where there is no video.

    So is any measure in `gait` that the clip cannot support.
    """

    walk_ids: list[str]
    views: dict[str, NDArray[np.float32]]
