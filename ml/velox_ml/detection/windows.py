"""Which parts of a video are worth reading for a walk."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from velox_ml.detection.looks import Fault, grey, look_at
from velox_ml.detection.strides import glimpsed_travel
from velox_ml.video.clips import WORKING_FPS, Numbers, Video
from velox_ml.video.colour import Image

Timed = tuple[Image, float]

# It takes a stride and a half to see a step repeat.
SHORTEST_S = 1.9

_PICTURE_PX = 480
# A video up to this long is read whole. A longer one is probed, and read around the likeliest moments.
_WHOLE_S = 12
_WINDOW_S = 5
_PROBE_EVERY_S = 2.5
_PROBES_AT_ONCE = 6
_WALKING_PACE = 0.75  # heights a second


def _probes(video: Video) -> Numbers:
    """Frames all through a long video, in an order that covers it coarsely first."""
    even = video.spread(int(video.times_s[-1] / _PROBE_EVERY_S))
    if len(keys := video.key_frames):
        # A key frame costs one decode, and any other frame all those since the last key.
        nearest = keys[np.abs(keys - even[:, None]).argmin(axis=1)]
        even = np.unique(np.where(np.abs(nearest - even) < video.fps * _PROBE_EVERY_S / 2, nearest, even))
    return even[np.argsort((np.arange(1, len(even) + 1) * 0.618 + 0.9) % 1 // (_PROBES_AT_ONCE / len(even)))]


def _probe(video: Video, firsts: Numbers, tally: Counter[Fault]) -> dict[float, float]:
    """By time, the speed of the horse in each of these frames that shows it side-on."""
    seconds = np.minimum(firsts + max(1, round(video.fps / WORKING_FPS)), len(video.times_s) - 1)
    images = {frame.number: frame.picture(_PICTURE_PX) for frame in video.frames([*firsts, *seconds])}
    pairs = [(a, b) for a, b in zip(firsts, seconds, strict=True) if a != b and a in images and b in images]
    looks = look_at([images[a] for a, _ in pairs], [video.times_s[a] for a, _ in pairs])
    tally.update(look.fault for look in looks if look.fault)
    return {
        look.time_s: glimpsed_travel(grey(images[a]), grey(images[b]), look.corners) / (video.times_s[b] - look.time_s)
        for look, (a, b) in zip(looks, pairs, strict=True)
        if not look.fault
    }


def _likely_moments_s(video: Video, tally: Counter[Fault]) -> Iterator[float]:
    """Moments with a side-on horse, each outside the others' windows: first those at the pace of a walk."""
    probes, tried_s = _probes(video), [-np.inf]
    speeds: dict[float, float] = {}
    for start in range(0, len(probes), _PROBES_AT_ONCE):
        speeds |= _probe(video, probes[start : start + _PROBES_AT_ONCE], tally)
        is_last = start + _PROBES_AT_ONCE >= len(probes)
        for time_s in sorted(speeds, key=lambda time_s: abs(np.log((speeds[time_s] + 0.01) / _WALKING_PACE))):
            likely = _WALKING_PACE / 2.5 < speeds[time_s] < _WALKING_PACE * 2
            if (likely or is_last) and np.abs(np.subtract(tried_s, time_s)).min() > _WINDOW_S / 2:
                tried_s.append(time_s)
                yield time_s


def _read(video: Video, numbers: Numbers) -> Iterator[Timed]:
    return ((frame.picture(_PICTURE_PX), frame.time_s) for frame in video.frames(numbers))


def windows(video: Video, tally: Counter[Fault]) -> Iterator[list[Timed]]:
    """Parts of the video, each decoded only if those before it held no good walk."""
    duration_s, numbers = float(video.times_s[-1]), video.at_rate(WORKING_FPS)
    if duration_s <= _WINDOW_S + SHORTEST_S:
        yield list(_read(video, numbers))
    elif duration_s <= _WHOLE_S:
        # Halves that overlap by the shortest walk.
        frames = _read(video, numbers)
        yield (first := list(takewhile(lambda frame: frame[1] <= (duration_s + SHORTEST_S) / 2 + 0.2, frames)))
        yield [frame for frame in first if frame[1] >= (duration_s - SHORTEST_S) / 2] + list(frames)
    else:
        for time_s in _likely_moments_s(video, tally):
            centre_s = np.clip(time_s, _WINDOW_S / 2, duration_s - _WINDOW_S / 2)
            yield list(_read(video, numbers[np.abs(video.times_s[numbers] - centre_s) <= _WINDOW_S / 2]))
