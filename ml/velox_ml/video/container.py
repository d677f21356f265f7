"""What a video file's packets and tags say, without decoding it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from typing import IO

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from velox_ml.video.dates import tagged_date
from velox_ml.video.unreadable import UnreadableMedia, refusing_damage

MAX_DURATION_S = 600
MAX_SIDE_PX = 4096
MAX_FRAMES = 60 * MAX_DURATION_S
# A playlist renamed to .mp4 would otherwise make FFmpeg open the files or addresses in it.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf"}
# Phones tag ordinary clips with a capture rate too, and in poor light fall short of it.
_SLOW_MOTION_FPS = 90


class UnreadableVideo(UnreadableMedia):
    """The file is not a whole video within the limits."""


@dataclass(frozen=True)
class Packets:
    """The picture's packets, by their time stamps in the stream's own ticks."""

    shown: NDArray[np.int64]
    """In the order of display, without those that an edit has trimmed away."""
    keys: NDArray[np.int64]
    """Where decoding can start."""
    fps: float
    """The mean rate of playback."""


def decoding_errors() -> AbstractContextManager[None]:
    damaged = UnreadableVideo("It is not a video, or it is cut off or damaged. Copy it from the camera again.")
    return refusing_damage(damaged, av.FFmpegError, OSError)


def open_container(source: IO[bytes]) -> InputContainer:
    source.seek(0)
    return av.open(source, "r", options=_CONTAINERS)


def is_avi(container: InputContainer) -> bool:
    """AVI has no times of display, and counts the empty frames that pad it."""
    return container.format.name == "avi"


def _check_picture(container: InputContainer) -> None:
    if not container.streams.video:
        raise UnreadableVideo("It holds no picture. Choose the walk's video file.")
    codec = container.streams.video[0].codec_context
    if codec is None:
        raise UnreadableVideo("Its codec is unknown. Export it as H.264 or HEVC.")
    if max(codec.width, codec.height) > MAX_SIDE_PX:
        raise UnreadableVideo(f"It is over {MAX_SIDE_PX} pixels wide. Export it at 4K.")


def _check_length(frames: int, duration_s: float) -> None:
    if duration_s > MAX_DURATION_S or frames > MAX_FRAMES:
        raise UnreadableVideo(
            f"It is longer than {MAX_DURATION_S // 60} minutes or {MAX_FRAMES:,} frames. Trim it to the side-on walk."
        )


def read_packets(container: InputContainer) -> Packets:
    """Checks that the video is whole and within the limits."""
    _check_picture(container)
    stream, avi = container.streams.video[0], is_avi(container)
    stated_s = (container.duration or 0) / av.time_base
    if avi and stream.average_rate:
        stated_s = float(stream.frames / stream.average_rate)  # FFmpeg shortens a cut AVI's duration to fit
    _check_length(0, stated_s)
    shown, keys = [], []
    frames, first_s, last_s, damaged = 0, np.inf, -np.inf, False
    for packet in container.demux():
        stamp = packet.dts if packet.pts is None or avi else packet.pts
        if not packet.size or stamp is None:
            continue
        tick_s = float(packet.time_base)
        first_s, last_s = min(first_s, stamp * tick_s), max(last_s, (stamp + (packet.duration or 0)) * tick_s)
        if packet.stream.index == stream.index:
            frames += 1
            damaged |= packet.is_corrupt
            _check_length(frames, last_s - first_s - 1)
            if packet.is_keyframe:
                keys.append(stamp)
            if not packet.is_discard:
                shown.append(stamp)
    # The frame count alone would not do: Matroska states none, and a clip trimmed on a phone counts
    # frames that it no longer plays.
    fps = float((stream.guessed_rate if avi else stream.average_rate) or 0)
    slack_s = max(0.05, 1.5 / (fps or 15)) if frames < stream.frames else 0.5
    if damaged or last_s - first_s < stated_s - slack_s:
        raise UnreadableVideo("It is cut off. Copy it from the camera again.")
    if len(set(shown)) < 2:
        raise UnreadableVideo("It is a still picture. Choose the walk's video file.")
    return Packets(np.sort(shown), np.sort(keys), fps or frames / (last_s - first_s))


def slowdown(container: InputContainer, packets: Packets) -> float:
    """How many times slower than life the video plays, by the tag that Android gives slow motion."""
    try:
        filmed_fps = float(container.metadata.get("com.android.capture.fps", 0))
    except ValueError:
        return 1.0
    times = filmed_fps * float(np.median(np.diff(packets.shown)) * container.streams.video[0].time_base)
    return float(round(times)) if _SLOW_MOTION_FPS <= filmed_fps <= 10_000 and times > 1.5 else 1.0


def creation_date(container: InputContainer) -> date | None:
    # Apple's tag is local time, so it is on the right day where the UTC one may not be.
    tags = container.metadata
    return tagged_date(tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time"))
