"""The fan of a scan, without anything that the machine wrote on the screen."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.detection.outlines import Mask
from velox_ml.photo.silhouette import largest_part, opened
from velox_ml.video.colour import Image

Greys = NDArray[np.uint8]
"""Frame, row, column."""

# In levels of 255.
_BLACK = 35
_FLICKER = 5
_INK = 55
# As shares of the picture's longer side, or of its area.
_WIDEST_STROKE = 0.02
_WIDEST_OVERLAY = 0.05
_LEAST_SECTOR = 0.06
# About a beat. Over less, still tissue passes for writing.
_FRAMES_OF_WRITING = 30


def looks_like_ultrasound(image: Image) -> bool:
    """A large patch in shades of one colour, that is not a rectangle, on a black screen."""
    small = cv2.resize(image, (96, 72), interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    screen = np.quantile(grey, 0.15)
    lit = opened(grey > screen + 6, 2)
    if screen > _BLACK or not _LEAST_SECTOR / 2 < lit.mean() < 0.8 or grey[lit].max() < screen + 50:
        return False
    _, top, _, height = cv2.boundingRect(lit.view(np.uint8))
    widths = lit[top : top + height].sum(axis=1)
    shades = np.vander(grey[lit] / 255, 3)
    off_tint = small[lit] - shades @ np.linalg.lstsq(shades, small[lit].astype(float))[0]
    # The median, because Doppler colours a part of the fan.
    return bool(np.median(np.abs(off_tint).max(axis=1)) < 3 and np.quantile(widths, 0.15) < 0.6 * widths.max())


def longest_shot(greys: Greys) -> slice:
    """The longest run of frames with no cut in it, so that a title or a page of details is left out."""
    small = np.array([cv2.resize(grey, (16, 12), interpolation=cv2.INTER_AREA) for grey in greys], np.float32)
    changes = np.abs(np.diff(small, axis=0)).mean(axis=(1, 2))
    is_cut = changes > max(4 * np.quantile(changes, 0.9), 0.35 * np.median(small.mean(axis=(1, 2))))
    shots = pairwise([0, *(np.flatnonzero(is_cut) + 1), len(greys)])
    return slice(*max(shots, key=lambda shot: changes[shot[0] : shot[1] - 1].sum()))


def find_sector(greys: Greys) -> Mask | None:
    """Echoes flicker from frame to frame. So may a trace or a clock, but those are thin."""
    flickering = np.ptp(greys, axis=0) >= _FLICKER
    solid = opened(flickering, _WIDEST_OVERLAY / 2 * max(flickering.shape))
    if solid.mean() < _LEAST_SECTOR:
        return None
    # Blood returns no echo, so chambers are holes and bays in the patch.
    hull = cv2.convexHull(cv2.findNonZero(largest_part(solid).view(np.uint8)))
    return cv2.fillConvexPoly(np.zeros(solid.shape, np.uint8), hull, (1,)) > 0


def find_writing(greys: Greys) -> Mask:
    """Thin strokes that stay put while the heart moves behind them, spread until no letter's shape is left."""
    stroke_px = max(3, round(_WIDEST_STROKE * max(greys.shape[1:])) | 1)
    pen = np.ones((stroke_px, stroke_px), np.uint8)
    ink = np.zeros(greys.shape[1:], bool)
    for part in np.array_split(greys, max(1, len(greys) // _FRAMES_OF_WRITING)):
        darkest, brightest = part.min(axis=0), part.max(axis=0)
        light = cv2.morphologyEx(darkest, cv2.MORPH_TOPHAT, pen)
        dark = cv2.morphologyEx(brightest, cv2.MORPH_BLACKHAT, pen)
        ink |= (light > _INK) & (brightest - darkest < light // 2)
        ink |= (dark > 2 * _INK) & (brightest < _BLACK)
    words = cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_CLOSE, np.ones((stroke_px, 3 * stroke_px), np.uint8))
    return cv2.dilate(words, pen) > 0


def cut_to_sector(greys: Greys, sector: Mask) -> Greys:
    """The sector on black, its writing blacked out, in the smallest 4:3 frame of even size that holds it."""
    left, top, width, height = cv2.boundingRect(sector.view(np.uint8))
    kept = (greys * (sector & ~find_writing(greys)))[:, top : top + height, left : left + width]
    unit = -(-max(3 * width, 4 * height) // 24) * 2
    across, down = 4 * unit - width, 3 * unit - height
    return np.pad(kept, ((0, 0), (down // 2, down - down // 2), (across // 2, across - across // 2)))
