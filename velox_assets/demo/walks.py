"""Tiny clips of a simulated horse walking side-on past a panning camera."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from velox_assets.demo.walks_gait import draw_gait, joint_positions
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.video.colour import Image
from velox_ml.video.encoding import encode_clip

WIDTH_PX, HEIGHT_PX = 160, 96
FPS = 12
FRAMES = 32

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class _Backdrop:
    sky: Colour
    band: Colour
    ground: Colour
    band_top: float
    """As a share of the picture's height."""
    post_spacing_px: int
    light: float
    horse_height_px: float


_BACKDROPS = (
    _Backdrop((150, 190, 235), (96, 146, 88), (196, 176, 140), 0.30, 46, 1.00, 50),  # sand ring
    _Backdrop((205, 208, 212), (214, 206, 190), (158, 158, 162), 0.08, 70, 0.95, 54),  # barn
    _Backdrop((170, 205, 240), (120, 160, 110), (128, 178, 98), 0.42, 30, 1.05, 42),  # paddock
    _Backdrop((235, 190, 150), (150, 130, 135), (180, 152, 122), 0.36, 56, 0.80, 46),  # dusk
    _Backdrop((128, 128, 140), (176, 150, 112), (186, 170, 130), 0.18, 38, 0.75, 52),  # indoors
)
BACKDROPS = len(_BACKDROPS)
_COATS = ((104, 60, 34), (132, 70, 36), (72, 46, 32), (52, 42, 40), (98, 94, 96))
_SUBPIXEL_BITS = 4

# Fitted to the errors of the network that the demo trains, in withers heights.
_JITTER = 0.007
_MISS_RATE = 0.01


def _paint_backdrop(backdrop: _Backdrop, width_px: int, rng: np.random.Generator) -> Image:
    top, bottom = int(backdrop.band_top * HEIGHT_PX), int(0.56 * HEIGHT_PX)
    picture = np.empty((HEIGHT_PX, width_px, 3))
    picture[:top], picture[top:bottom] = backdrop.sky, backdrop.band
    picture[bottom:] = backdrop.ground
    picture[bottom - 9 : bottom - 7] += 22
    for x in range(int(rng.integers(backdrop.post_spacing_px)), width_px, backdrop.post_spacing_px):
        picture[bottom - 12 : bottom, x : x + 2] += 22
    mottle = cv2.resize(rng.normal(0, 3, (HEIGHT_PX // 6, width_px // 12)), (width_px, HEIGHT_PX))
    return np.clip(picture + mottle[..., None], 0, 255).astype(np.uint8)


def _limb(start: Floats, end: Floats, start_width: float, end_width: float) -> Floats:
    """A tapering quadrilateral per frame."""
    along = (end - start) / np.linalg.norm(end - start, axis=1, keepdims=True)
    across = along[:, ::-1] * (0.5, -0.5)
    start, end = start - 0.2 * start_width * along, end + 0.2 * end_width * along
    ends = ((start, start_width), (end, end_width), (end, -end_width), (start, -start_width))
    return np.stack([point + width * across for point, width in ends], axis=1)


def _oval(centre: Floats, half_width: float, half_height: float) -> Floats:
    angle = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    return centre[:, None] + np.column_stack([half_width * np.cos(angle), half_height * np.sin(angle)])


def _leg_shapes(joints: dict[str, Floats], side: str) -> list[Floats]:
    shapes = []
    for limb, middle, top_width in (("Front", "Knee", 0.11), ("Hind", "Hock", 0.2)):
        root, fetlock, hoof = (joints[side + limb + part] for part in ("Root", "Fetlock", "Hoof"))
        shapes.append(_limb(root, joints[side + middle], top_width, 0.045))
        shapes.append(_limb(joints[side + middle], fetlock, 0.04, 0.03))
        shapes.append(_limb(fetlock, hoof, 0.035, 0.055))
    return shapes


def _horse_shapes(joints: dict[str, Floats], near: str, far: str) -> list[tuple[Floats, float]]:
    """Convex outlines per frame from back to front, each with its shade of the coat."""
    withers, hip, poll = joints["Withers"], joints["Hip"], joints["Poll"]
    body = [
        _oval(np.add((withers + hip) / 2, (0, -0.24)), 0.46, 0.19),
        _oval(np.add(withers, (0, -0.22)), 0.17, 0.22),
        _oval(np.add(hip, (0, -0.19)), 0.2, 0.19),
        _limb(np.add(withers, (0.02, -0.16)), np.add(poll, (0, -0.05)), 0.3, 0.12),
        _limb(np.add(poll, (0, -0.02)), joints["Nostril"], 0.15, 0.07),
        _limb(poll, np.add(poll, (0.01, 0.08)), 0.04, 0.01),
    ]
    tail = _limb(np.add(hip, (-0.18, -0.08)), np.add(hip, (-0.3, -0.5)), 0.04, 0.08)
    return [
        *((shape, 0.45) for shape in (*_leg_shapes(joints, far), tail)),
        *((shape, 1.0) for shape in body),
        *((shape, 1.15) for shape in _leg_shapes(joints, near)),
    ]


def _with_tracking_errors(exact: Keypoints, height_px: float, rng: np.random.Generator) -> Keypoints:
    missed = rng.random(exact.likelihood.shape) < _MISS_RATE
    error = rng.standard_normal(exact.xy.shape) * np.where(missed, 0.2, _JITTER)[..., None]
    likelihood = np.where(missed, 0.35, 1.0) * rng.beta(30, 14, missed.shape)
    return Keypoints(exact.names, exact.frames, exact.xy + error * height_px, likelihood)


def write_walk(
    video: Path,
    *,
    trace: float,
    backdrop: int,
    seed: int,
    keypoints: Literal["none", "exact", "tracked"],
) -> None:
    """Write an MP4 and, unless `keypoints` is "none", a DeepLabCut CSV of the same stem.

    `trace`, a standard normal, shapes the gait and nothing else. Coat, size, light and direction
    come from `seed`, and the setting from `backdrop`.
    """
    rng = np.random.default_rng(seed)
    setting = _BACKDROPS[backdrop % BACKDROPS]
    gait = draw_gait(trace, rng)
    times_s = np.arange(FRAMES) / FPS
    joints = joint_positions(gait, rng.random() + times_s / gait.stride_s)

    facing = int(rng.choice((-1, 1)))
    height_px = setting.horse_height_px * rng.uniform(0.92, 1.08)
    light = setting.light * rng.uniform(0.92, 1.08)
    coat = np.array(_COATS[rng.integers(len(_COATS))]) * rng.uniform(0.9, 1.1, 3) * light
    drift_px = rng.uniform(-6, 6) + 4 * np.sin(times_s * rng.uniform(0.5, 1.5) + rng.uniform(0, 7))
    ground_px = HEIGHT_PX * rng.uniform(0.86, 0.92)
    origin = np.column_stack([WIDTH_PX / 2 - 0.2 * facing * height_px + drift_px, np.full(FRAMES, ground_px)])

    def in_picture(points: Floats) -> Floats:
        return points * (facing * height_px, -height_px) + origin[:, None]

    pan_px = facing * gait.speed * height_px * times_s - drift_px
    pan_px = np.rint(pan_px - pan_px.min()).astype(int)
    # Its own generator, since the strip's width follows the gait and would shift later draws.
    strip = _paint_backdrop(setting, WIDTH_PX + pan_px.max(), np.random.default_rng([seed, 1]))
    lit = cv2.convertScaleAbs(strip, alpha=light)
    frames = [np.array(lit[:, x : x + WIDTH_PX], np.uint8) for x in pan_px]
    near, far = ("Right", "Left")[::facing]
    for outlines, shade in _horse_shapes(joints, near, far):
        pixels = np.rint(in_picture(outlines) * 2**_SUBPIXEL_BITS).astype(np.int32)
        colour = (coat * shade).tolist()
        for frame, outline in zip(frames, pixels, strict=True):
            cv2.fillConvexPoly(frame, outline, colour, cv2.LINE_AA, _SUBPIXEL_BITS)
    video.parent.mkdir(parents=True, exist_ok=True)
    video.write_bytes(encode_clip(frames, FPS))

    if keypoints != "none":
        names = tuple(name for name in joints if not name.endswith("Root"))
        xy = in_picture(np.stack([joints[name] for name in names], axis=1))
        points = Keypoints(names, np.arange(FRAMES), xy, np.ones(xy.shape[:2]))
        if keypoints == "tracked":
            points = _with_tracking_errors(points, height_px, rng)
        video.with_suffix(".csv").write_text(points.to_csv(f"simulated_{keypoints}"))
