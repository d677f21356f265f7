"""Tiny ultrasound scans of a simulated heart."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.video.encoding import encode_clip

WIDTH_PX, HEIGHT_PX = 96, 72
FPS = 8
FRAMES = 28

# Each chamber's centre and half axes, as shares of the sector's depth. The left ventricle comes first.
_TYPES = (
    ((0.0, 0.6, 0.19, 0.19),),  # round
    ((0.04, 0.66, 0.3, 0.12), (-0.02, 0.33, 0.13, 0.05)),  # wide
    ((0.13, 0.58, 0.12, 0.26), (-0.24, 0.66, 0.08, 0.15)),  # tall
)
KINDS = len(_TYPES)


@cache
def _screen() -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.bool_]]:
    """Each pixel's distance across and down from the probe, and whether it is in the sector."""
    down, across = (np.mgrid[:HEIGHT_PX, :WIDTH_PX] / (HEIGHT_PX - 4)).astype(np.float32)
    across -= across.mean()
    return across, down, (np.hypot(across, down) < 1) & (np.abs(across) < 0.85 * down)


def draw_scan(trace: float, kind: int, seed: int) -> tuple[NDArray[np.uint8], float]:
    """The grey frames of a scan, and its heart rate in beats a minute.

    `trace`, a standard normal, makes the left ventricle larger, thicker and emptier after each beat.
    `kind` chooses the layout of the chambers. Rate, gain and speckle come from `seed`.
    """
    rng = np.random.default_rng(seed)
    quality = np.clip(trace + 0.5 * rng.standard_normal(3), -3, 3)
    size, wall, squeeze = np.array([1, 0.36, 0.27]) + quality * (0.055, 0.04, 0.03)
    rate_bpm = rng.uniform(38, 52)
    phase = (rng.random() + np.arange(FRAMES) / FPS * rate_bpm / 60) % 1
    systole = (np.sin(np.pi * np.minimum(phase / 0.7, 1)) ** 2).astype(np.float32)[:, None, None]
    across, down, sector = _screen()
    shift = rng.normal(0, 0.008, 2).tolist()
    echoes = np.full((FRAMES, HEIGHT_PX, WIDTH_PX), 78, np.float32)
    for x, y, wide, tall in _TYPES[kind % KINDS][::-1]:
        radius = np.hypot((across - x - shift[0]) / wide, (down - y - shift[1]) / tall) / float(size)
        cavity = 1 - float(squeeze) * systole
        echoes[radius < np.sqrt(cavity**2 + float((1 + wall) ** 2 - 1))] = 110
        echoes[radius < cavity] = 12
    speckle = rng.gamma(200, rng.uniform(0.85, 1.1) / 200, (HEIGHT_PX, WIDTH_PX)).astype(np.float32)
    flicker = rng.integers(0, 16, echoes.shape, np.uint8)
    frames = (np.minimum(echoes * speckle + flicker, 255) * sector).astype(np.uint8)
    caption = cv2.putText(np.zeros(sector.shape, np.uint8), "SIM", (1, 9), cv2.FONT_HERSHEY_PLAIN, 0.6, (230,))
    return np.maximum(frames, caption), rate_bpm


def write_scan(path: Path, trace: float, kind: int, seed: int) -> None:
    """Write an MP4 where the path ends so, and otherwise a DICOM file."""
    frames, _ = draw_scan(trace, kind, seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".mp4":
        path.write_bytes(encode_clip([np.dstack([frame] * 3) for frame in frames], FPS))
        return
    import pydicom

    scan = pydicom.Dataset()
    scan.SOPClassUID = pydicom.uid.UltrasoundMultiFrameImageStorage
    scan.SOPInstanceUID = pydicom.uid.generate_uid(entropy_srcs=[repr((trace, kind, seed))])
    scan.Modality, scan.FrameTime = "US", 1000 / FPS
    scan.set_pixel_data(frames, "MONOCHROME2", 8, generate_instance_uid=False)
    scan.save_as(path, enforce_file_format=True)
