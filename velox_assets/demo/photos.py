"""Small photos of a simulated horse standing side-on, cut out of their background."""

from pathlib import Path

import cv2
import numpy as np

from velox_ml.pose.keypoints import Floats

WIDTH_PX, HEIGHT_PX = 240, 192

_COATS = ((120, 68, 38), (150, 80, 42), (84, 54, 38), (62, 52, 50), (128, 124, 126))
# The colour of the light: noon, a barn, under trees, dusk, lamps.
_LIGHTS = ((1.0, 1.0, 1.0), (0.92, 0.92, 0.96), (0.96, 1.04, 0.96), (1.05, 0.88, 0.8), (0.86, 0.84, 0.78))
_SUBPIXEL_BITS = 4


def _rounded(corners: list[tuple[float, float]]) -> Floats:
    """Chaikin's corner cutting, twice."""
    points = np.array(corners)
    for _ in range(2):
        following = np.roll(points, -1, axis=0)
        points = np.stack([3 * points + following, points + 3 * following], axis=1).reshape(-1, 2) / 4
    return points


def _leg(centres: list[tuple[float, float]], widths: list[float]) -> Floats:
    line, half = np.array(centres), np.outer(widths, (0.5, 0))
    return np.vstack([line - half, (line + half)[::-1]])


def _shapes(trace: float, rng: np.random.Generator) -> list[tuple[Floats, float]]:
    """Outlines from back to front, each with its shade of the coat. In withers heights, facing right.

    A good one is longer, deeper through the girth and the flank, and has more neck and quarters.
    """
    quality = np.clip(trace + 0.5 * rng.standard_normal(5), -3, 3)
    x = 0.53 + 0.016 * quality[0]
    girth, flank = 0.53 - 0.014 * quality[1], 0.62 - 0.014 * quality[2]
    croup, neck = 1.01 + 0.009 * quality[3], 0.46 + 0.022 * quality[4]
    neck_rad = rng.uniform(0.55, 0.75)
    px, py = x - 0.14 + neck * np.cos(neck_rad), 1 + neck * np.sin(neck_rad)
    body = [
        *((-x - 0.03, 0.76), (-x + 0.05, croup - 0.04), (-x + 0.25, croup + 0.01), (-0.02, 0.92), (x - 0.3, 1.02)),
        *((px - 0.14, py - 0.01), (px + 0.04, py + 0.03), (px + 0.3, py - 0.26), (px + 0.22, py - 0.33)),
        *((px, py - 0.2), (px - 0.05, py - 0.17), (x, 0.84), (x + 0.01, 0.66), (x - 0.14, girth)),
        *((0.05, girth - 0.01), (-x + 0.3, flank + 0.02), (-x + 0.2, 0.52), (-x + 0.05, 0.55)),
    ]

    def legs(open_by: float) -> list[Floats]:
        fore, hind = x - 0.17, -x + 0.17
        fore_line = [(fore, 0.64), *((fore - open_by * (0.6 - y), y) for y in (0.3, 0.25, 0.07, 0.0))]
        hind_line = [(hind, 0.7), *((hind - 0.14 + 1.5 * open_by * (0.7 - y), y) for y in (0.37, 0.3, 0.07, 0.0))]
        return [_leg(fore_line, [0.16, 0.07, 0.05, 0.05, 0.08]), _leg(hind_line, [0.3, 0.09, 0.06, 0.05, 0.08])]

    tail = _rounded([(-x + 0.08, 0.97), (-x - 0.08, 0.88), (-x - 0.13, 0.42), (-x - 0.04, 0.45), (-x - 0.02, 0.8)])
    ear = np.array([(px - 0.03, py - 0.01), (px + 0.02, py + 0.08), (px + 0.04, py - 0.02)])
    far = [(shape, 0.55) for shape in (*legs(rng.uniform(0.1, 0.2)), tail, ear)]
    return [*far, *((shape, 0.9) for shape in legs(0)), (_rounded(body), 1.0)]


def write_photo(path: Path, trace: float, backdrop: int, seed: int) -> None:
    """Write a PNG whose background is transparent, so that the drawing need not pass for a photograph.

    `trace`, a standard normal, shapes the body and nothing else. Coat, size and direction come from
    `seed`, and the light from `backdrop`.
    """
    rng = np.random.default_rng(seed)
    shapes = _shapes(trace, rng)
    facing, height_px = rng.choice((-1, 1)), rng.uniform(98, 114)
    coat = np.array(_COATS[rng.integers(len(_COATS))]) * rng.uniform(0.9, 1.1, 3) * _LIGHTS[backdrop % len(_LIGHTS)]
    origin = (WIDTH_PX / 2 - 0.22 * facing * height_px + rng.uniform(-4, 4), HEIGHT_PX * rng.uniform(0.93, 0.96))
    picture = np.zeros((HEIGHT_PX, WIDTH_PX, 4), np.uint8)
    for shape, shade in shapes:
        pixels = np.rint((shape * (facing * height_px, -height_px) + origin) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(picture, [pixels], [*(coat[::-1] * shade), 255], cv2.LINE_AA, _SUBPIXEL_BITS)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", picture)[1].tobytes())
