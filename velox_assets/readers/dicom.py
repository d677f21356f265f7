"""Multi-frame DICOM. Only the pixels, their timing and shape, and the date are read: no field of the patient."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels
from pydicom.uid import DeflatedExplicitVRLittleEndian

from velox_ml.cardio.cine import WORKING_PX, Cine, frames_to_read
from velox_ml.video.clips import VideoFacts
from velox_ml.video.colour import Image
from velox_ml.video.dates import tagged_date
from velox_ml.video.unreadable import UnreadableMedia, refusing_damage

MAX_DICOM_FRAMES = 10_000
MAX_DICOM_SIDE_PX = 4096

_TIMING = ("NumberOfFrames", "FrameTime", "FrameTimeVector", "CineRate", "RecommendedDisplayFrameRate")
_SHAPE = ("Rows", "Columns", "PixelAspectRatio", "BitsStored", "PhotometricInterpretation")
_DATES = ("ContentDate", "StudyDate")
_PALETTE = tuple(
    f"{kind}{colour}PaletteColorLookupTable{part}"
    for colour in ("Red", "Green", "Blue")
    for kind, part in (("", "Descriptor"), ("", "Data"), ("Segmented", "Data"))
)

# Its complaints quote the values that it dislikes, and those may be the patient's. They are silenced
# for good, since `catch_warnings` is not safe in threads.
warnings.filterwarnings("ignore", module=r"pydicom\.")
logging.getLogger("pydicom").disabled = True


@contextmanager
def _header(path: Path) -> Iterator[Any]:
    damaged = UnreadableMedia("It is not a DICOM scan, or it is cut off or damaged. Export it again.")
    # pydicom and its decoders raise a dozen unrelated kinds for a damaged file.
    with refusing_damage(damaged, Exception):
        yield pydicom.dcmread(path, stop_before_pixels=True, specific_tags=[*_TIMING, *_SHAPE, *_DATES, *_PALETTE])


def _can_decode(header: Any) -> bool:
    try:
        return get_decoder(header.file_meta.TransferSyntaxUID).is_available
    except NotImplementedError:
        return False


def _times_s(header: Any, fps: float | None) -> NDArray[np.float64]:
    """Each frame's time, once the header is known to be that of a moving scan within the limits."""
    frames = int(header.get("NumberOfFrames") or 1)
    if frames < 2:
        raise UnreadableMedia("It holds a still picture, or none. Export the cine loop.")
    if frames > MAX_DICOM_FRAMES or max(header.Rows, header.Columns) > MAX_DICOM_SIDE_PX:
        raise UnreadableMedia(
            f"It is over {MAX_DICOM_FRAMES:,} frames or {MAX_DICOM_SIDE_PX} pixels a side. Export a few beats."
        )
    if not _can_decode(header):
        raise UnreadableMedia("Its compression is not supported. Export it uncompressed, as baseline JPEG or as MP4.")
    steps_ms = np.array(header.get("FrameTimeVector") or [], float, ndmin=1)
    if not fps and len(steps_ms) == frames and (steps_ms[1:] > 0).all():
        return (np.cumsum(steps_ms) - steps_ms[0]) / 1000
    step_ms = float(header.get("FrameTime") or 0)
    rate = fps or (1000 / step_ms if step_ms else header.get("CineRate") or header.get("RecommendedDisplayFrameRate"))
    if not rate or not 0 < rate < np.inf:
        raise UnreadableMedia("It does not give its frame rate. Give that with --kind cardio --fps.")
    return np.arange(frames) / float(rate)


def _pixels(path: Path, header: Any, numbers: list[int]) -> Iterator[NDArray[Any]]:
    # pydicom reads single frames from any file but a deflated one.
    deflated = header.file_meta.TransferSyntaxUID == DeflatedExplicitVRLittleEndian
    return iter_pixels(pydicom.dcmread(path) if deflated else path, indices=numbers)


def probe_dicom(path: Path, fps: float | None = None) -> VideoFacts:
    """Check that a scan is whole and within the limits, by decoding its last frame alone."""
    with _header(path) as header:
        times_s = _times_s(header, fps)
        next(_pixels(path, header, [len(times_s) - 1]))
        rate = (len(times_s) - 1) / float(times_s[-1])
        taken = tagged_date(header.get("ContentDate")) or tagged_date(header.get("StudyDate"))
        return VideoFacts(len(times_s), rate, taken)


def _as_rgb(pixels: NDArray[Any], header: Any, size: tuple[int, int]) -> Image:
    brightest = 2 ** int(header.BitsStored) - 1
    if header.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, header)
        brightest = 255 if pixels.max() <= 255 else 65535
    levels = cv2.convertScaleAbs(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), alpha=255 / brightest)
    if header.PhotometricInterpretation == "MONOCHROME1":
        levels = cv2.bitwise_not(levels)
    return np.asarray(levels if levels.ndim == 3 else cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB), np.uint8)


def read_dicom(path: Path, fps: float | None = None) -> Cine:
    with _header(path) as header:
        times_s = _times_s(header, fps)
        numbers = frames_to_read(times_s)
        # Scanners with square pixels leave the ratio out, or write zeros.
        tall, wide = (int(side) or 1 for side in header.get("PixelAspectRatio") or (1, 1))
        width, height = header.Columns, header.Rows * tall / wide
        zoom = min(1, WORKING_PX / max(width, height))
        size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
        images = [_as_rgb(pixels, header, size) for pixels in _pixels(path, header, numbers.tolist())]
        return Cine(images, times_s[numbers])
