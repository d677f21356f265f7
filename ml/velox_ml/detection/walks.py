"""Whether a video holds a whole stride of a horse walking side-on."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import cv2
import numpy as np

from velox_ml.detection.horses import load_detector_ahead
from velox_ml.detection.looks import TOUCHING, Fault, Look, grey, look_at
from velox_ml.detection.outlines import along_edges, outline_horse
from velox_ml.detection.retakes import Retake
from velox_ml.detection.rhythm import Floats
from velox_ml.detection.strides import Motion, measure_motion
from velox_ml.detection.windows import SHORTEST_S, Timed, windows
from velox_ml.photo.proportions import measure_proportions
from velox_ml.photo.silhouette import read_silhouette
from velox_ml.video.clips import Video
from velox_ml.video.colour import Image

_BAR_LEVEL = 12
_MOST_WINDOWS = 4
_LOOK_EVERY_S = 0.7
_MOST_LOOKS = 6

# The whole horse must be in view for this long.
_STRIDE_S = 1.2
_STRETCH_S = 3
# In heights of the box.
_WIDEST_GRAZE = 0.2
# Of the height of the back. Whole legs are over half of it.
_SHORTEST_LEGS = 0.46
# A walking step takes 0.5 to 0.75 s, and a trotting one under 0.4 s. A walking step covers about half
# of the horse's height, and a trotting one more than all of it, even in slow motion.
_STEP_S = (0.42, 0.92)
_STEP_HEIGHTS = (0.2, 0.95)


def _without_bars(images: list[Image]) -> list[Image]:
    """An upright clip in a wide video has black on both sides, and is cut off at its own edges."""
    lit = np.max([grey(image) for image in images[len(images) // 8 :: max(1, len(images) // 4)]], axis=0) > _BAR_LEVEL
    left, top, width, height = cv2.boundingRect(lit.view(np.uint8))
    if width * height < lit.size / 4:
        return images
    return [image[top : top + height, left : left + width] for image in images]


def _runs(looks: Sequence[Look]) -> list[list[Look]]:
    """Successive looks at one side-on horse, the longest run first."""
    runs: list[list[Look]] = [[]]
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


def _only_grazes(look: Look) -> bool:
    """Ears and hooves may graze the picture's edge. A box cannot tell that from a cut, but an outline can."""
    assert look.box is not None
    outline = outline_horse(look.image, look.box)
    if along_edges(outline)[1] > _WIDEST_GRAZE or (horse := read_silhouette(outline)) is None:
        return False
    return measure_proportions(horse)["leg_length"] >= _SHORTEST_LEGS


def _is_whole(looks: Sequence[Look], each_s: float) -> bool:
    within = [look for look in looks if not look.leaves_at_a_side]
    grazing = [look for look in within if look.gaps[1] < 2 * TOUCHING or look.gaps[3] < TOUCHING]
    if (len(within) - len(grazing)) * each_s >= _STRIDE_S:
        return True
    roomiest = sorted(grazing, key=lambda look: look.box.height if look.box else 0)[:2]
    return len(within) * each_s >= _STRIDE_S and any(map(_only_grazes, roomiest))


def _run_fault(run: Sequence[Look], each_s: float, images: Sequence[Image], times_s: Floats) -> Fault | None:
    start_s, stop_s = max(run[0].time_s - each_s / 2, times_s[0]), min(run[-1].time_s + each_s / 2, times_s[-1])
    frames = np.flatnonzero((start_s <= times_s) & (times_s <= stop_s))
    if stop_s - start_s < SHORTEST_S or len(frames) < 3:
        return Fault.SHORT
    seen_s, corners = [look.time_s for look in run], np.array([look.corners for look in run])
    boxes = np.column_stack([np.interp(times_s[frames], seen_s, side) for side in corners.T])
    motion = measure_motion([grey(images[frame]) for frame in frames.tolist()], times_s[frames], boxes)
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


def _window_faults(frames: Sequence[Timed], tally: Counter[Fault]) -> list[Fault] | None:
    """What is wrong with each side-on run of these frames; None if one is good. `tally` counts faulty looks."""
    images, times_s = _without_bars([image for image, _ in frames]), np.array([time_s for _, time_s in frames])
    count = int(np.clip(np.ceil(np.ptp(times_s) / _LOOK_EVERY_S), 1, _MOST_LOOKS))
    each_s = float(np.ptp(times_s)) / count
    chosen = np.searchsorted(times_s, times_s[0] + (np.arange(count) + 0.5) * each_s)
    looks = look_at([images[frame] for frame in chosen], times_s[chosen].tolist())
    tally.update(look.fault for look in looks if look.fault)
    faults = []
    for run in _runs(looks):
        if (fault := _run_fault(run, each_s, images, times_s)) is None:
            return None
        faults.append(fault)
    return faults


def judge_walk(video: Video) -> None:
    """Raises `Retake`."""
    if video.times_s[-1] < SHORTEST_S:
        raise Retake(Fault.SHORT.value)
    load_detector_ahead()
    tally: Counter[Fault] = Counter()
    faults: list[Fault] = []
    for window in islice(filter(len, windows(video, tally)), _MOST_WINDOWS):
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
