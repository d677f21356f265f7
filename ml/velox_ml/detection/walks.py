"""Whether a video holds a whole stride of a horse walking side-on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import islice, takewhile

import cv2
import numpy as np

from velox_ml.detection.horses import Box, find_horses, load_detector_ahead, main_horse
from velox_ml.detection.outlines import along_edges, outline_horse
from velox_ml.detection.retakes import TOO_DARK, Retake, is_dark
from velox_ml.detection.rhythm import Floats
from velox_ml.detection.strides import Motion, glimpsed_travel, measure_motion
from velox_ml.photo.proportions import measure_proportions
from velox_ml.photo.silhouette import read_silhouette
from velox_ml.video.clips import WORKING_FPS, Numbers, Video
from velox_ml.video.colour import Image

_Timed = tuple[Image, float]

_PICTURE_PX = 480
_BAR_LEVEL = 12
# A video up to this long is read whole. A longer one is probed, and read around the likeliest moments.
_WHOLE_S = 12
_WINDOW_S = 5
_MOST_WINDOWS = 4
_PROBE_EVERY_S = 2.5
_MOST_PROBES = 48
_PROBES_AT_ONCE = 6
_LOOK_EVERY_S = 0.7
_MOST_LOOKS = 6

# It takes a stride and a half to see a step repeat, and one stride of that must show the whole horse.
_SHORTEST_S = 1.9
_STRIDE_S = 1.2
_STRETCH_S = 3
# Seen from the side a horse is longer than it is tall, however it carries its head.
_LEAST_ASPECT = 1.05
_LEAST_HEIGHT_SHARE = 0.12
# In heights of the box.
_TOUCHING = 0.025
_WIDEST_GRAZE = 0.2
# Of the height of the back. Whole legs are over half of it.
_SHORTEST_LEGS = 0.46
# A walking step takes 0.5 to 0.75 s, and a trotting one under 0.4 s. A walking step covers about half
# of the horse's height, and a trotting one more than all of it, even in slow motion.
_STEP_S = (0.42, 0.92)
_STEP_HEIGHTS = (0.2, 0.95)
_WALKING_PACE = 0.75  # heights a second


class Fault(Enum):
    """From the furthest from a good walk to the nearest."""

    DARK = TOO_DARK
    NO_HORSE = "No horse: none was found. Film the whole horse, side-on, so that it fills half of the picture."
    FAR = "Too small: the horse is too far away. Come closer, or zoom in."
    NOT_SIDE_ON = "Not side-on: stand square to its line, and have it led straight past you."
    SHORT = "Too short: film at least four seconds of it walking past, side-on."
    STILL = "Not walking: it does not step steadily across the picture. Have it led past you at a walk."
    FAST = "Not walking: it is trotting or faster. Have it led past you at a walk."
    SLOW = "Not walking: its steps are too slow. If this is slow motion, give the rate as filmed with --fps."
    CUT_OFF = "Cut off: step back until its head, tail and hooves all stay in the picture."


@dataclass(frozen=True)
class _Look:
    """One frame that the detector saw."""

    time_s: float
    image: Image
    box: Box | None

    @property
    def fault(self) -> Fault | None:
        if is_dark(self.image):
            return Fault.DARK
        if self.box is None:
            return Fault.NO_HORSE
        if self.box.height < _LEAST_HEIGHT_SHARE * min(self.image.shape[:2]):
            return Fault.FAR
        if self.box.width < _LEAST_ASPECT * self.box.height:
            return Fault.CUT_OFF if self.leaves_at_a_side else Fault.NOT_SIDE_ON
        return None

    @property
    def corners(self) -> Floats:
        assert self.box is not None
        return np.array([self.box.left, self.box.top, self.box.right, self.box.bottom])

    @property
    def gaps(self) -> Floats:
        """From the horse to the picture's left, top, right and bottom, in heights of its box."""
        height, width = self.image.shape[:2]
        return np.abs(self.corners - (0, 0, width, height)) / (self.corners[3] - self.corners[1])

    @property
    def leaves_at_a_side(self) -> bool:
        return bool(self.gaps[::2].min() < _TOUCHING)


def _look_at(images: Sequence[Image], times_s: Sequence[float]) -> list[_Look]:
    return list(map(_Look, times_s, images, map(main_horse, find_horses(images))))


def _grey(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)


def _without_bars(images: list[Image]) -> list[Image]:
    """An upright clip in a wide video has black on both sides, and is cut off at its own edges."""
    lit = np.max([_grey(image) for image in images[len(images) // 8 :: max(1, len(images) // 4)]], axis=0) > _BAR_LEVEL
    left, top, width, height = cv2.boundingRect(lit.view(np.uint8))
    if width * height < lit.size / 4:
        return images
    return [image[top : top + height, left : left + width] for image in images]


def _runs(looks: Sequence[_Look]) -> list[list[_Look]]:
    """Successive looks at one side-on horse, the longest run first."""
    runs: list[list[_Look]] = [[]]
    for look in looks:
        last = runs[-1][-1].box if runs[-1] else None
        if look.fault or (last and look.box and not 2 / 3 < look.box.height / last.height < 3 / 2):
            runs.append([])
        if not look.fault:
            runs[-1].append(look)
    return sorted(filter(None, runs), key=len, reverse=True)


def _gait_fault(motion: Motion) -> Fault | None:
    step_s, speed = motion.step_s(), abs(float(np.median(motion.speed)))
    if step_s is None:
        return Fault.FAST if speed * _STEP_S[0] > _STEP_HEIGHTS[1] else Fault.STILL
    if speed * step_s < _STEP_HEIGHTS[0]:
        return Fault.STILL
    if step_s < _STEP_S[0] or speed * step_s > _STEP_HEIGHTS[1]:
        return Fault.FAST
    return Fault.SLOW if step_s > _STEP_S[1] else None


def _only_grazes(look: _Look) -> bool:
    """Ears and hooves may graze the picture's edge. A box cannot tell that from a cut, but an outline can."""
    assert look.box is not None
    outline = outline_horse(look.image, look.box)
    if along_edges(outline)[1] > _WIDEST_GRAZE or (horse := read_silhouette(outline)) is None:
        return False
    return measure_proportions(horse)["leg_length"] >= _SHORTEST_LEGS


def _is_whole(looks: Sequence[_Look], each_s: float) -> bool:
    within = [look for look in looks if not look.leaves_at_a_side]
    grazing = [look for look in within if look.gaps[1] < 2 * _TOUCHING or look.gaps[3] < _TOUCHING]
    if (len(within) - len(grazing)) * each_s >= _STRIDE_S:
        return True
    roomiest = sorted(grazing, key=lambda look: look.box.height if look.box else 0)[:2]
    return len(within) * each_s >= _STRIDE_S and any(map(_only_grazes, roomiest))


def _run_fault(run: Sequence[_Look], each_s: float, images: Sequence[Image], times_s: Floats) -> Fault | None:
    start_s, stop_s = max(run[0].time_s - each_s / 2, times_s[0]), min(run[-1].time_s + each_s / 2, times_s[-1])
    frames = np.flatnonzero((start_s <= times_s) & (times_s <= stop_s))
    if stop_s - start_s < _SHORTEST_S or len(frames) < 3:
        return Fault.SHORT
    seen_s, corners = [look.time_s for look in run], np.array([look.corners for look in run])
    boxes = np.column_stack([np.interp(times_s[frames], seen_s, side) for side in corners.T])
    motion = measure_motion([_grey(images[frame]) for frame in frames.tolist()], times_s[frames], boxes)
    fault = _gait_fault(motion)
    # A horse that is cut off has a low box, by which any step is long.
    if fault in (None, Fault.FAST) and not _is_whole(run, each_s):
        return Fault.CUT_OFF
    if fault in (None, Fault.SLOW):
        return fault
    # It may stand or trot for a part of the run, and walk for the rest.
    for from_s in np.arange(start_s, stop_s - _STRETCH_S + 0.5, 1.0):
        if _gait_fault(motion.during(from_s, from_s + _STRETCH_S)) is None:
            if _is_whole([look for look in run if from_s <= look.time_s <= from_s + _STRETCH_S], each_s):
                return None
            fault = Fault.CUT_OFF
    return fault


def _window_faults(frames: Sequence[_Timed], tally: Counter[Fault]) -> list[Fault] | None:
    """What is wrong with each side-on run of these frames; None if one is good. `tally` counts faulty looks."""
    images, times_s = _without_bars([image for image, _ in frames]), np.array([time_s for _, time_s in frames])
    count = int(np.clip(np.ceil(np.ptp(times_s) / _LOOK_EVERY_S), 1, _MOST_LOOKS))
    each_s = float(np.ptp(times_s)) / count
    chosen = np.searchsorted(times_s, times_s[0] + (np.arange(count) + 0.5) * each_s)
    looks = _look_at([images[frame] for frame in chosen], times_s[chosen].tolist())
    tally.update(look.fault for look in looks if look.fault)
    faults = []
    for run in _runs(looks):
        if (fault := _run_fault(run, each_s, images, times_s)) is None:
            return None
        faults.append(fault)
    return faults


def _probes(video: Video) -> Numbers:
    """Frames all through a long video, in an order that covers it coarsely first."""
    even = video.spread(min(_MOST_PROBES, int(video.times_s[-1] / _PROBE_EVERY_S)))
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
    looks = _look_at([images[a] for a, _ in pairs], [video.times_s[a] for a, _ in pairs])
    tally.update(look.fault for look in looks if look.fault)
    return {
        look.time_s: glimpsed_travel(_grey(images[a]), _grey(images[b]), look.corners)
        / (video.times_s[b] - look.time_s)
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


def _read(video: Video, numbers: Numbers) -> Iterator[_Timed]:
    return ((frame.picture(_PICTURE_PX), frame.time_s) for frame in video.frames(numbers))


def _windows(video: Video, tally: Counter[Fault]) -> Iterator[list[_Timed]]:
    """Parts of the video, each decoded only if those before it held no good walk."""
    duration_s, numbers = float(video.times_s[-1]), video.at_rate(WORKING_FPS)
    if duration_s <= _WINDOW_S + _SHORTEST_S:
        yield list(_read(video, numbers))
    elif duration_s <= _WHOLE_S:
        # Halves that overlap by the shortest walk.
        frames = _read(video, numbers)
        yield (first := list(takewhile(lambda frame: frame[1] <= (duration_s + _SHORTEST_S) / 2 + 0.2, frames)))
        yield [frame for frame in first if frame[1] >= (duration_s - _SHORTEST_S) / 2] + list(frames)
    else:
        for time_s in _likely_moments_s(video, tally):
            centre_s = np.clip(time_s, _WINDOW_S / 2, duration_s - _WINDOW_S / 2)
            yield list(_read(video, numbers[np.abs(video.times_s[numbers] - centre_s) <= _WINDOW_S / 2]))


def judge_walk(video: Video) -> None:
    """Raises `Retake`."""
    if video.times_s[-1] < _SHORTEST_S:
        raise Retake(Fault.SHORT.value)
    load_detector_ahead()
    tally: Counter[Fault] = Counter()
    faults: list[Fault] = []
    for window in islice(filter(len, _windows(video, tally)), _MOST_WINDOWS):
        if (found := _window_faults(window, tally)) is None:
            return
        faults += found
    raise Retake(" ".join(fault.value for fault in _to_tell(faults, tally)))


def _to_tell(of_runs: Sequence[Fault], of_looks: Counter[Fault]) -> list[Fault]:
    """The fault of the run that came nearest, and what most spoiled the rest of the video."""
    nearest = sorted(of_runs, key=list(Fault).index)[-1:]
    # A title or an empty ring says little beside a horse that was seen.
    with_horse = of_looks - Counter({fault: of_looks[fault] for fault in (Fault.DARK, Fault.NO_HORSE)})
    if nearest and nearest != [Fault.SHORT]:
        return list(dict.fromkeys(nearest + [fault for fault, count in with_horse.most_common(1) if count > 2]))
    commonest = (with_horse if with_horse.total() > 1 else of_looks).most_common(1)
    return [fault for fault, count in commonest if count > 1 or not nearest] + nearest or [Fault.NO_HORSE]
