"""From a video's luma and chroma to ordinary RGB, with HDR brought down to what an SDR camera would show."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]

# The numbers are those of ITU-T H.273, which FFmpeg shares.
_PQ, _HLG = 16, 18
_RED_AND_BLUE_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_BT601_WEIGHTS = (0.299, 0.114)
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
# ITU-R BT.2408 puts a white card at this brightness. Above `_SHOULDER` of it, light is compressed.
_WHITE_NITS = 203
_SHOULDER = 0.3


@dataclass(frozen=True)
class Colour:
    """How a video's samples stand for colours."""

    bits: int
    full_range: bool
    matrix: int
    transfer: int

    def to_rgb(self, luma_and_chroma: NDArray[Any]) -> Image:
        signal = cv2.transform(luma_and_chroma, _to_signal(self))
        signal = cv2.convertScaleAbs(signal) if self.bits > 8 else signal
        if self.transfer not in (_PQ, _HLG):
            return np.asarray(signal)
        light = np.maximum(cv2.transform(cv2.LUT(signal, _to_light(self.transfer)), _BT2020_TO_BT709), 0)
        above = np.maximum(light - _SHOULDER, 0)
        light += above / (1 + above / (1 - _SHOULDER)) - above
        return np.asarray(cv2.convertScaleAbs(light ** (1 / 2.4), alpha=255))


@cache
def _to_signal(colour: Colour) -> NDArray[np.float64]:
    """The affine map from samples to R'G'B' in levels of 255."""
    red, blue = _RED_AND_BLUE_WEIGHTS.get(colour.matrix, _BT601_WEIGHTS)
    to_red, to_blue = 2 * (1 - red), 2 * (1 - blue)
    green = 1 - red - blue
    mix = np.array([[1, 0, to_red], [1, -blue * to_blue / green, -red * to_red / green], [1, to_blue, 0]])
    black, spans = (0, (255, 255, 255)) if colour.full_range else (16, (219, 224, 224))
    mix *= 255 / np.array(spans)
    return np.column_stack([mix / 2 ** (colour.bits - 8), -mix @ (black, 128, 128)])


@cache
def _to_light(transfer: int) -> NDArray[np.float32]:
    """Each signal level's light on a display, by ITU-R BT.2100, as a multiple of white."""
    signal = np.linspace(0, 1, 256)
    if transfer == _HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene**1.2
    else:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return (nits / _WHITE_NITS).astype(np.float32)
