"""A scan's frames, small and few enough to hold however long the recording is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from velox_ml.video.clips import Video
from velox_ml.video.colour import Image

WORKING_PX = 320
# Five beats of a resting horse.
_LONGEST_S = 12
_FASTEST_FPS = 30


@dataclass(frozen=True)
class Cine:
    images: list[Image]
    """RGB with square pixels, of at most `WORKING_PX` a side."""
    times_s: NDArray[np.float64]


def frames_to_read(times_s: NDArray[np.float64]) -> NDArray[np.intp]:
    """The middle of a recording, thinned."""
    middle = np.flatnonzero(np.abs(times_s - times_s[len(times_s) // 2]) <= _LONGEST_S / 2)
    span_s = times_s[middle[-1]] - times_s[middle[0]]
    return middle[:: max(1, round((len(middle) - 1) / span_s / _FASTEST_FPS))] if span_s else middle


def cine_of(video: Video) -> Cine:
    frames = [(frame.picture(WORKING_PX), frame.time_s) for frame in video.frames(frames_to_read(video.times_s))]
    return Cine([image for image, _ in frames], np.array([time_s for _, time_s in frames]))
