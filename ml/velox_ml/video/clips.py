"""Video files in and out, through PyAV."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import IO

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

Image = NDArray[np.uint8]

MAX_DURATION_S = 60
MAX_SIDE_PX = 4096
MAX_FRAMES = 240 * MAX_DURATION_S
# Frames are thinned and shrunk as they are decoded, so the longest clip takes 400 MB at most.
WORKING_FPS = 15
WORKING_PIXELS = 512 * 288
# A playlist renamed to .mp4 would otherwise make FFmpeg open the files or addresses in it.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf"}


class UnreadableVideo(ValueError):
    """The file is not a whole video within the limits; the message includes the cure."""


@dataclass(frozen=True)
class VideoFacts:
    """What a video's container says, checked against the packets really in the file."""

    frames: int
    fps: float
    duration_s: float
    taken: date | None


@dataclass(frozen=True)
class Clip:
    """A decoded video: upright RGB images of some of its frames, and the times of them all."""

    images: list[Image]
    kept: NDArray[np.intp]
    """The frame number of each image."""
    times_s: NDArray[np.float64]
    zoom: float
    """Image pixels per pixel of the upright video, once that is stretched."""
    stretch: tuple[float, float] = (1.0, 1.0)
    """What x and y are multiplied by to give square pixels. Camcorders store a squeezed picture."""


@contextmanager
def _opened(source: IO[bytes]) -> Iterator[InputContainer]:
    try:
        with av.open(source, "r", options=_CONTAINERS) as container:
            if not container.streams.video:
                raise UnreadableVideo("It holds no picture. Choose the walk's video file.")
            codec = container.streams.video[0].codec_context
            if codec is None:
                raise UnreadableVideo("Its codec is unknown. Export it as H.264 or HEVC.")
            if max(codec.width, codec.height) > MAX_SIDE_PX:
                raise UnreadableVideo(f"It is over {MAX_SIDE_PX} pixels wide. Export it at 4K.")
            yield container
    except (av.FFmpegError, OSError) as error:
        raise UnreadableVideo(
            "It is not a video, or it is cut off or damaged. Copy it from the camera again."
        ) from error


def _check_length(frames: int, duration_s: float) -> None:
    if duration_s > MAX_DURATION_S or frames > MAX_FRAMES:
        raise UnreadableVideo(f"It is longer than {MAX_DURATION_S} seconds. Trim it to the side-on walk.")


def _creation_date(container: InputContainer) -> date | None:
    # Apple's tag is local time, so it is on the right day where the UTC one may not be.
    tags = container.metadata
    stamp = tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time", "")
    try:
        taken = date.fromisoformat(stamp[:10])
    except ValueError:
        return None
    return taken if taken.year > 1970 else None  # an unset clock reads 1904 or 1970


def _is_avi(container: InputContainer) -> bool:
    """AVI has no times of display, and counts the empty frames that pad it."""
    return container.format.name == "avi"


def _frame_rate(container: InputContainer) -> float | None:
    stream = container.streams.video[0]
    rate = stream.guessed_rate if _is_avi(container) else stream.average_rate
    return float(rate) if rate else None


def probe_video(source: IO[bytes]) -> VideoFacts:
    """Check that a video is whole and within the limits, without decoding it."""
    with _opened(source) as container:
        stream = container.streams.video[0]
        stated_s = (container.duration or 0) / av.time_base
        if _is_avi(container) and stream.average_rate:
            stated_s = float(stream.frames / stream.average_rate)  # FFmpeg shortens a cut AVI's duration to fit
        _check_length(0, stated_s)
        frames, first_s, last_s, damaged = 0, np.inf, -np.inf, False
        for packet in container.demux():
            stamp = packet.dts if packet.pts is None or _is_avi(container) else packet.pts
            if not packet.size or stamp is None:
                continue
            first_s = min(first_s, float(stamp * packet.time_base))
            last_s = max(last_s, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index == stream.index:
                frames += 1
                damaged |= packet.is_corrupt
                _check_length(frames, last_s - first_s - 1)
        # The frame count alone would not do: Matroska states none, and a clip trimmed on a phone counts
        # frames that it no longer plays.
        fps = _frame_rate(container)
        slack_s = max(0.05, 1.5 / (fps or WORKING_FPS)) if frames < stream.frames else 0.5
        if damaged or last_s - first_s < stated_s - slack_s:
            raise UnreadableVideo("It is cut off. Copy it from the camera again.")
        if frames < 2:
            raise UnreadableVideo("It is a still picture. Choose the walk's video file.")
        fps = fps or frames / (last_s - first_s)
        return VideoFacts(frames, fps, frames / fps, _creation_date(container))


def decode_clip(source: IO[bytes], fps: float | None = None) -> Clip:
    """Decode a video once. `fps` overrides its timestamps, for a clip saved in slow motion."""
    images: list[Image] = []
    kept: list[int] = []
    times_s: list[float] = []
    zoom, turns, last_tick = 1.0, 0, -1
    scaler = VideoReformatter()
    with _opened(source) as container:
        stream = container.streams.video[0]
        # Starting decoder threads costs more than they save on a small picture.
        if stream.codec_context.width * stream.codec_context.height > WORKING_PIXELS:
            stream.codec_context.thread_type = "AUTO"
        else:
            stream.codec_context.thread_count = 1
        squeeze = float(stream.sample_aspect_ratio or 1)
        for number, frame in enumerate(container.decode(stream)):
            stamped = fps is None and frame.pts is not None and not _is_avi(container)
            times_s.append(frame.time if stamped else number / float(fps or stream.guessed_rate))
            elapsed_s = times_s[-1] - times_s[0]
            _check_length(number, elapsed_s)
            tick = int(elapsed_s * WORKING_FPS + 0.25)
            if tick <= last_tick:
                continue
            last_tick = tick
            if not images:
                zoom = min(1.0, (WORKING_PIXELS / (frame.width * squeeze * frame.height)) ** 0.5)
                width, height = round(frame.width * squeeze * zoom), round(frame.height * zoom)
                turns = round(frame.rotation / 90)
            small = scaler.reformat(frame, width, height, "rgb24", interpolation="AREA", threads=1)
            upright = np.rot90(small.to_ndarray(), turns)
            images.append(np.ascontiguousarray(upright, dtype=np.uint8))
            kept.append(number)
    if not images:
        raise UnreadableVideo("None of its frames can be decoded. Copy it from the camera again.")
    stretch = (1.0, squeeze) if turns % 2 else (squeeze, 1.0)
    return Clip(images, np.array(kept), np.array(times_s) - times_s[0], zoom, stretch)


def encode_clip(images: Iterable[Image], fps: int) -> bytes:
    """RGB images of one even size, as an H.264 MP4 that browsers and phones play."""
    buffer = io.BytesIO()
    scaler = VideoReformatter()
    with av.open(buffer, "w", format="mp4") as container:
        options = {"preset": "ultrafast", "crf": "23", "threads": "1"}
        stream = container.add_stream("libx264", rate=fps, options=options)
        stream.codec_context.pix_fmt = "yuv420p"
        for number, image in enumerate(images):
            if number == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            container.mux(stream.encode(scaler.reformat(frame, format="yuv420p", threads=1)))
        container.mux(stream.encode())
    return buffer.getvalue()
