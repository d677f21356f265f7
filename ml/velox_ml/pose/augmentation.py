"""A labelled frame, varied so that a few of them teach a network about other horses and other days."""

from dataclasses import dataclass

import cv2
import numpy as np

from velox_ml.pose.examples import MAX_HEIGHT_PX, Example
from velox_ml.pose.framing import crop_size, move_points
from velox_ml.pose.keypoints import Floats
from velox_ml.video.colour import Image

# Standard deviations at full strength: of log ratios, and of the bend in withers heights.
_SQUEEZE, _TINT, _SHADE, _BEND = 0.1, 0.3, 0.2, 0.05
_TURN_DEGREES = 4
# Shares of pictures at full strength, and the mean number of pieces that cover one.
_INVERTED, _BLURRED, _GHOSTED, _CUT_OFF = 0.1, 0.3, 0.3, 0.15
_COVERS = 0.8


@dataclass(frozen=True)
class Variation:
    image: Image
    xy: Floats
    in_view: np.ndarray


def _reshaped(example: Example, height_px: int, strength: float, rng: np.random.Generator) -> tuple[Image, Floats]:
    """Shifted, turned, zoomed, foreshortened, and bent by a smooth field that gives other builds and other steps."""
    size = crop_size(height_px)
    middle = np.array(example.image.shape[1::-1]) / 2
    zoom = height_px / MAX_HEIGHT_PX * np.exp(np.clip(rng.normal(0, 0.13), -0.35, 0.35))
    matrix = np.asarray(cv2.getRotationMatrix2D(middle.tolist(), rng.normal(0, _TURN_DEGREES), zoom), dtype=float)
    matrix[:, 2] -= middle
    matrix[0] *= np.exp(rng.normal(0, _SQUEEZE * strength))
    matrix[:, 2] += np.divide(size, 2) + rng.uniform(-0.2, 0.2, 2) * height_px
    image = cv2.warpAffine(example.image, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    straight = move_points(example.xy, matrix)

    knots = rng.normal(0, _BEND * strength * height_px, (4, 6, 2)) * (1, 0.5)
    field = cv2.resize(knots.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    xy = straight
    for _ in range(5):  # the field says where a pixel came from, and a point needs where it went
        x, y = np.clip(np.rint(np.nan_to_num(xy)), 0, np.subtract(size, 1)).astype(int).T
        xy = straight - field[y, x]
    down, across = np.indices(size[::-1], np.float32)
    bent = cv2.remap(
        image, across + field[..., 0], down + field[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(bent), xy


def _relit(image: Image, strength: float, rng: np.random.Generator) -> Image:
    """Other coats, exposures and lenses."""
    grey = np.full((3, 3), 1 / 3)
    tint = (np.eye(3) + rng.normal(0, _TINT * strength, (3, 3))) * np.exp(rng.normal(0, _TINT * strength))
    image = np.asarray(cv2.transform(image, grey + tint @ (np.eye(3) - grey)))
    shade = np.exp(rng.normal(0, _SHADE * strength, (4, 5, 1)) + np.zeros(3)).astype(np.float32)
    image = np.asarray(cv2.multiply(image, cv2.resize(shade, image.shape[1::-1]), dtype=cv2.CV_8U))
    gain = rng.uniform(0.75, 1.25) * rng.uniform(0.9, 1.1, 3)
    # A dark picture is brightened more readily than it is darkened, so that its horse stays in sight.
    middle = np.clip(np.median(image[::8, ::8]) / 255, 0.02, 0.98)
    gamma = np.log(np.clip(middle ** np.exp(rng.normal(-0.1, 0.35)), min(middle, 0.15), 0.8)) / np.log(middle)
    levels = (np.arange(256)[:, None] / 255) ** gamma * 255 * gain
    if rng.random() < _INVERTED * strength:
        levels = 255 - levels  # most labelled horses are darker than their backdrop, and a grey is not
    image = np.asarray(cv2.LUT(image, np.clip(levels, 0, 255).astype(np.uint8)[None]))
    if rng.random() < _BLURRED * strength:
        image = np.asarray(cv2.GaussianBlur(image, (5, 5), sigmaX=rng.uniform(0.3, 1.2), sigmaY=rng.uniform(0.3, 0.8)))
    return image


def _cluttered(image: Image, other: Image, strength: float, rng: np.random.Generator) -> Image:
    """With pieces of another picture in front, as a handler or a post would be, or showing faintly through."""
    height, width = image.shape[:2]
    other = np.asarray(cv2.resize(other[:: rng.choice((1, -1)), ::-1], (width, height)))
    if rng.random() < _GHOSTED * strength:
        share = rng.uniform(0.1, 0.4)
        image = np.asarray(cv2.addWeighted(image, 1 - share, other, share, 0))
    for _ in range(rng.poisson(_COVERS * strength)):
        across, down = int(width * rng.uniform(0.04, 0.16)), int(height * rng.uniform(0.1, 0.5))
        (x, from_x), (y, from_y) = rng.integers(width - across, size=2), rng.integers(height - down, size=2)
        image[y : y + down, x : x + across] = other[from_y : from_y + down, from_x : from_x + across]
    return image


def vary(example: Example, other: Example, height_px: int, strength: float, rng: np.random.Generator) -> Variation:
    """`strength` runs from 0, for frames that are seen a few times, to 1 for those seen very often."""
    image, xy = _reshaped(example, height_px, strength, rng)
    image = _relit(_cluttered(image, other.image, strength, rng), strength, rng)
    height, width = image.shape[:2]
    left, right = 0, width
    if rng.random() < _CUT_OFF:
        # A horse that enters or leaves the picture, whose edge is repeated beyond it.
        edge = int(width * rng.uniform(0.2, 0.5))
        left, right = (edge, width) if rng.random() < 0.5 else (0, width - edge)
        image = np.asarray(cv2.copyMakeBorder(image[:, left:right], 0, 0, left, width - right, cv2.BORDER_REPLICATE))
    return Variation(image, xy, np.asarray(((xy >= (left, 0)) & (xy < (right, height))).all(axis=1)))
