"""Writing videos and pictures, which carry no tag of the footage that they came from."""

import tempfile
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from velox_ml.video.colour import Image


def encode_jpeg(image: Image, quality: int = 95) -> bytes:
    return cv2.imencode(".jpg", image[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def encode_png(image: Image) -> bytes:
    """Of an RGB image, or a grey one."""
    return cv2.imencode(".png", np.atleast_3d(image)[..., ::-1])[1].tobytes()


def encode_clip(images: Iterable[Image], fps: float, preset: str = "ultrafast") -> bytes:
    """RGB images of one even size, as an H.264 MP4 that browsers and phones play."""
    # Moving the index to the front, so that playing can start at once, takes a real file.
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "clip.mp4")
        _write(file, images, Fraction(fps).limit_denominator(1001), preset)
        return file.read_bytes()


def _write(file: Path, images: Iterable[Image], fps: Fraction, preset: str) -> None:
    scaler = VideoReformatter()
    with av.open(file, "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", rate=fps, options={"preset": preset, "crf": "23", "threads": "1"})
        stream.codec_context.pix_fmt = "yuv420p"
        for number, image in enumerate(images):
            if number == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            container.mux(stream.encode(scaler.reformat(frame, format="yuv420p", threads=1)))
        container.mux(stream.encode())
