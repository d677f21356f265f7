"""A decoded frame, from which crops are cut without converting the whole picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.video.colour import Colour, Image

Matrix = NDArray[np.float64]

REDUCED_PIXELS = 640 * 360
# Interpolation skips pixels when it shrinks by more than this, so a halved copy is used instead.
_LEAST_ZOOM = 0.6
_GLANCE_PX = 24


def scaling(x: float, y: float) -> Matrix:
    """The 3x3 map of a resize, with whole coordinates at the centres of pixels."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


_DOUBLING = scaling(2, 2)


class Pyramid:
    """An image, with halved copies of it made as they are needed."""

    def __init__(self, pixels: NDArray[Any], placement: Matrix | None = None) -> None:
        self.pixels = pixels
        self.placement = np.eye(3) if placement is None else placement
        """The 3x3 map from these pixels to the coordinates that crops are asked for in."""
        self._half: Pyramid | None = None

    @property
    def half(self) -> "Pyramid":
        height, width = (side // 2 for side in self.pixels.shape[:2])
        if not (height and width):
            return self
        if self._half is None:
            even = self.pixels[: 2 * height, : 2 * width]
            halved = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
            self._half = Pyramid(halved, self.placement @ _DOUBLING)
        return self._half

    def warp(self, matrix: Matrix, size: tuple[int, int]) -> NDArray[Any]:
        own = matrix[:2] @ self.placement
        if abs(own[0, 0] * own[1, 1] - own[0, 1] * own[1, 0]) < _LEAST_ZOOM**2 and self.half is not self:
            return self.half.warp(matrix, size)
        return np.asarray(cv2.warpAffine(self.pixels, own, size, borderMode=cv2.BORDER_REPLICATE))


@dataclass(frozen=True)
class Frame:
    """Coordinates are those of the upright picture with square pixels, whatever is stored."""

    number: int
    time_s: float
    size: tuple[int, int]
    planes: Sequence[Pyramid]
    colour: Colour | None
    """None where the one plane is RGB already."""
    zoom: float = 1.0
    """The detail that the planes hold, as a share of the video's."""

    @classmethod
    def of_still(cls, image: Image) -> "Frame":
        return cls(0, 0.0, (image.shape[1], image.shape[0]), [Pyramid(image)], None)

    def warp(self, matrix: Matrix, size: tuple[int, int]) -> Image:
        """The RGB crop of `size` that an affine map gives. Past the picture's edge, the edge repeats."""
        planes = [plane.warp(matrix, size) for plane in self.planes]
        return planes[0] if self.colour is None else self.colour.to_rgb(cv2.merge(planes))

    def picture(self, longest_px: int | None = None) -> Image:
        """The whole frame in RGB, shrunk if a side is over `longest_px`."""
        zoom = min(self.zoom, (longest_px or np.inf) / max(self.size))
        return self.warp(scaling(zoom, zoom), (max(round(self.size[0] * zoom), 1), max(round(self.size[1] * zoom), 1)))

    def reduced(self, pixels: int = REDUCED_PIXELS) -> "Frame":
        """The frame halved until it is small enough to keep many of."""
        planes, zoom = self.planes, self.zoom
        while self.size[0] * self.size[1] * zoom**2 > pixels:
            planes, zoom = [plane.half for plane in planes], zoom / 2
        return replace(self, planes=planes, zoom=zoom)

    def glance(self) -> NDArray[np.float32]:
        """A few hundred brightnesses, in levels of 255: enough to tell whether the picture has changed."""
        pixels = self.planes[0].pixels
        rows, columns = (max(side // _GLANCE_PX, 1) for side in pixels.shape[:2])
        return pixels[::rows, ::columns].astype(np.float32) / 2 ** (self.colour.bits - 8 if self.colour else 0)
