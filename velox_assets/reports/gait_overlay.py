"""A walk's video with its cleaned skeleton drawn on, above a strip of its footfalls."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import cv2
import numpy as np

from velox_assets.reports.gait_legs import LEG_COLOURS, LEG_ORDER, LEG_TITLES
from velox_ml.gait.tracks import Walk
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.skeleton import LEGS, POINTS
from velox_ml.video.clips import Video, open_video
from velox_ml.video.colour import Image
from velox_ml.video.encoding import encode_clip
from velox_ml.video.extraction import walk_from_file

MAX_FPS = 30
_WIDTH_PX = 640
# The view that follows the horse, and the middle of the trunk's place in it, in withers heights.
_VIEW, _TRUNK_IN_VIEW = np.array([3.2, 2.0]), np.array([1.45, 0.7])
_LANE_PX, _TITLE_PX = 16, 128
_TOPLINE = ("nose", "poll", "withers", "hip")
_WHITE, _DARK = (245, 245, 245), (24, 24, 24)
_SUBPIXEL_BITS = 4


def overlay_of_clip(source: Path | IO[bytes], keypoints: Keypoints, fps: float | None = None) -> bytes:
    """The overlay of a clip from its keypoints. Raises `UnreadableVideo` or `UnusableWalk`."""
    with open_video(source, fps) as video:
        return overlay_video(video, walk_from_file(keypoints, video))


def overlay_video(video: Video, walk: Walk) -> bytes:
    """A small H.264 MP4 of the strides that were measured, with none of the original's sound or tags."""
    fps = min(1 / float(np.median(np.diff(walk.times_s))), MAX_FPS)
    ticks_s = np.arange(walk.times_s[0], walk.times_s[-1] + 0.5 / fps, 1 / fps)
    return encode_clip(_pictures(video, walk, ticks_s), round(fps, 2), preset="medium")


def _nearest(times_s: Floats, wanted_s: Floats) -> np.ndarray:
    return np.searchsorted((times_s[1:] + times_s[:-1]) / 2, wanted_s)


def _pictures(video: Video, walk: Walk, ticks_s: Floats) -> Iterator[Image]:
    numbers, repeats = np.unique(_nearest(video.times_s, ticks_s), return_counts=True)
    strip = _footfall_strip(walk)
    framing, facing = walk.framing, walk.framing.facing[0]
    trunk_in_view = (_TRUNK_IN_VIEW[0] if facing > 0 else _VIEW[0] - _TRUNK_IN_VIEW[0], _TRUNK_IN_VIEW[1])
    for frame in video.frames(numbers):
        now_s = np.array([frame.time_s])
        row = int(_nearest(walk.times_s, now_s)[0])
        *centre, height = (np.interp(frame.time_s, walk.times_s, x) for x in (*framing.centre.T, framing.height))
        view = np.minimum(_VIEW * np.quantile(framing.height, 0.9), frame.size)
        corner = np.clip(centre - trunk_in_view / _VIEW * view, 0, frame.size - view)
        zoom = _WIDTH_PX / view[0]
        size = _WIDTH_PX, 2 * round(view[1] * zoom / 2)
        image = np.ascontiguousarray(frame.warp(np.column_stack([np.eye(2), -corner]) * zoom, size))

        seen = np.isfinite(walk.points[row, :, 0]) & np.isclose(walk.times_s[row], frame.time_s)
        pose = np.where(seen[:, None], walk.points[row], walk.poses_at(now_s)[0])
        _draw_pose(image, (pose * (facing, 1) * height + centre - corner) * zoom, seen)
        picture = np.vstack([image, strip])
        cursor = round(np.interp(frame.time_s, walk.times_s[[0, -1]], (_TITLE_PX, _WIDTH_PX - 2)))
        picture[size[1] :, cursor : cursor + 2] = _WHITE
        yield from [picture] * int(repeats[np.searchsorted(numbers, frame.number)])


def _draw_pose(image: Image, xy: Floats, seen: np.ndarray) -> None:
    """A point that was seen is a dot, and one filled in from the typical stride is a ring."""
    far_first = sorted(LEGS, key=lambda leg: leg.startswith("near"))
    for names, colour in [(_TOPLINE, _WHITE), *((LEGS[leg], LEG_COLOURS[leg]) for leg in far_first)]:
        chain = [point for point in map(POINTS.index, names) if np.isfinite(xy[point]).all()]
        joints = np.rint(xy[chain] * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(image, [joints], False, colour, 1 if names is _TOPLINE else 2, cv2.LINE_AA, _SUBPIXEL_BITS)
        for joint, solid in zip(joints.tolist(), seen[chain], strict=True):
            cv2.circle(image, joint, 4 << _SUBPIXEL_BITS, colour, -1 if solid else 1, cv2.LINE_AA, _SUBPIXEL_BITS)


def _footfall_strip(walk: Walk) -> Image:
    """A lane for each hoof, coloured while it is on the ground."""
    strip = np.full((_LANE_PX * len(LEGS) + 4, _WIDTH_PX, 3), _DARK, np.uint8)
    times_s = np.linspace(walk.times_s[0], walk.times_s[-1], _WIDTH_PX - _TITLE_PX)
    planted = walk.footfalls.planted(walk.phase_at(times_s))
    for lane, leg in enumerate(LEG_ORDER):
        top = 4 + lane * _LANE_PX
        if walk.tracked[POINTS.index(LEGS[leg][-1])]:
            strip[top : top + _LANE_PX - 4, _TITLE_PX:][:, planted[:, list(LEGS).index(leg)]] = LEG_COLOURS[leg]
        cv2.putText(strip, LEG_TITLES[leg], (4, top + 10), cv2.FONT_HERSHEY_SIMPLEX, 0.4, _WHITE, 1, cv2.LINE_AA)
    return strip
