"""Reading a video frame by frame, decoding no more of it than the frames asked for need."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from velox_ml.video.colour import Colour, Image
from velox_ml.video.container import (
    UnreadableVideo,
    creation_date,
    decoding_errors,
    is_avi,
    open_container,
    read_packets,
    slowdown,
)
from velox_ml.video.frames import REDUCED_PIXELS, Frame, Matrix, Pyramid, scaling
from velox_ml.video.runtime import usable_cores

Numbers = NDArray[np.intp]

WORKING_FPS = 15
# Reduced frames are kept up to this size, so a short clip is never decoded twice. Of a long one,
# only the few seconds that were chosen are.
_KEPT_BYTES = 100_000_000
# Each decoding thread holds a frame of its own.
_MAX_THREADS = 6
_PLANAR = {
    f"yuv{kind}{sampling}p{depth}" for kind in ("", "j") for sampling in (420, 422, 444) for depth in ("", "10le")
}
_FULL_RANGE = 2


@dataclass(frozen=True)
class VideoFacts:
    """What a video's container says, checked against the packets really in the file."""

    frames: int
    fps: float
    """As filmed, where the file says that it is in slow motion."""
    taken: date | None


@dataclass(frozen=True)
class Clip:
    """Upright RGB images of some of a video's frames, and the times of them all."""

    images: list[Image]
    kept: Numbers
    """The frame number of each image."""
    times_s: NDArray[np.float64]
    zoom: float
    """Image pixels per pixel of the upright video, once that is stretched."""
    stretch: tuple[float, float] = (1.0, 1.0)


def probe_video(source: IO[bytes]) -> VideoFacts:
    """Check that a video is whole and within the limits, without decoding it."""
    with decoding_errors(), open_container(source) as container:
        packets = read_packets(container)
        fps = packets.fps * slowdown(container, packets)
        return VideoFacts(len(packets.shown), fps, creation_date(container))


class Video:
    """An open video. It serves one reading at a time."""

    def __init__(self, source: IO[bytes], container: InputContainer, fps: float | None) -> None:
        self._source, self._container = source, container
        self._packets = packets = read_packets(container)
        self._stream = stream = container.streams.video[0]
        self._squeeze = float(stream.sample_aspect_ratio or 1)
        self._turn: Matrix | None = None
        self._kept: dict[int, Frame] = {}
        self._kept_bytes = 0
        _share_decoding(stream)
        # In other containers a packet need not be a frame, so only decoding can number the frames.
        self._seekable = container.format.name.startswith(("mov", "matroska")) and bool(np.diff(packets.shown).all())
        stamps = packets.shown if self._seekable else np.array([frame.pts for frame in self._from_the_start()], float)
        if not len(stamps):
            raise UnreadableVideo("None of its frames can be decoded. Copy it from the camera again.")
        slower = slowdown(container, packets)
        self.fps = fps or packets.fps * slower
        stamped = not (fps or is_avi(container)) and (np.diff(stamps) > 0).all()
        self.times_s: NDArray[np.float64] = (
            (stamps - stamps[0]) * float(stream.time_base) / slower if stamped else np.arange(len(stamps)) / self.fps
        )
        """Each frame's time as filmed, from the first."""

    @cached_property
    def stretch(self) -> tuple[float, float]:
        """What upright x and y are multiplied by to give square pixels. Camcorders store a squeezed picture."""
        if self._squeeze != 1 and self._turn is None:
            list(self.frames([0]))
        return (1.0, self._squeeze) if self._turn is not None and self._turn[0, 1] else (self._squeeze, 1.0)

    @property
    def key_frames(self) -> Numbers:
        """The frames that can be decoded by themselves."""
        return np.flatnonzero(np.isin(self._packets.shown, self._packets.keys)) if self._seekable else np.zeros(1, int)

    def at_rate(self, fps: float) -> Numbers:
        """The frames that come nearest to an even rate, or all where the video is slower."""
        if self.fps < 1.2 * fps:
            return np.arange(len(self.times_s))
        ticks = np.rint(self.times_s * fps)
        nearest_first = np.argsort(np.abs(self.times_s * fps - ticks), kind="stable")
        return np.sort(nearest_first[np.unique(ticks[nearest_first], return_index=True)[1]])

    def spread(self, count: int) -> Numbers:
        """Up to `count` frames, one from the middle of each equal part."""
        return np.unique(((np.arange(count) + 0.5) / count * len(self.times_s)).astype(int))

    def frames(self, numbers: Iterable[int], keep: bool = False) -> Iterator[Frame]:
        """The frames of these numbers, in order. `keep` says that some will be wanted again, reduced."""
        wanted = np.unique(np.fromiter(numbers, int))
        if not len(wanted):
            return
        found = False
        with decoding_errors():
            for number, decoded in self._by_seeking(wanted) if self._seekable else self._by_counting(wanted):
                frame, found = self._frame(number, decoded), True
                if keep and self._kept_bytes < _KEPT_BYTES:
                    self._kept[number] = reduced = frame.reduced()
                    self._kept_bytes += sum(plane.pixels.nbytes for plane in reduced.planes)
                yield frame
        if not found:
            raise UnreadableVideo("Its frames cannot be decoded. Copy it from the camera again.")

    def reduced_frames(self, numbers: Iterable[int]) -> list[Frame]:
        """These frames in order, decoding only those that were not kept."""
        wanted = set(map(int, numbers))
        frames = [self._kept[number] for number in wanted & self._kept.keys()]
        frames += [frame.reduced() for frame in self.frames(wanted - self._kept.keys(), keep=True)]
        return sorted(frames, key=lambda frame: frame.number)

    def clip(self, numbers: Iterable[int]) -> Clip:
        frames = self.reduced_frames(numbers)
        kept = np.array([frame.number for frame in frames], int)
        zoom = frames[0].zoom if frames else 1.0
        return Clip([frame.picture() for frame in frames], kept, self.times_s, zoom, self.stretch)

    def _from_the_start(self) -> Iterator[av.VideoFrame]:
        with open_container(self._source) as container:
            _share_decoding(container.streams.video[0])
            yield from container.decode(video=0)

    def _by_counting(self, wanted: Numbers) -> Iterator[tuple[int, av.VideoFrame]]:
        chosen = set(wanted.tolist())
        numbered = zip(range(wanted[-1] + 1), self._from_the_start(), strict=False)
        return ((number, decoded) for number, decoded in numbered if number in chosen)

    def _by_seeking(self, wanted: Numbers) -> Iterator[tuple[int, av.VideoFrame]]:
        shown, keys = self._packets.shown, self._packets.keys
        starts = np.concatenate([shown[:1], keys])[np.searchsorted(keys, shown[wanted], side="right")]
        # A seek empties the decoder's threads, so it is not worth a gap of a few frames.
        gaps = np.flatnonzero(np.searchsorted(shown, starts[1:]) > wanted[:-1] + _MAX_THREADS) + 1
        for run, start in zip(np.split(wanted, gaps), starts[[0, *gaps]], strict=True):
            numbers = dict(zip(shown[run].tolist(), run.tolist(), strict=True))
            for decoded in self._decode_from(int(start), set(numbers)):
                if decoded.pts in numbers:
                    yield numbers.pop(decoded.pts), decoded

    def _decode_from(self, key: int, stamps: set[int]) -> Iterator[av.VideoFrame]:
        codec = self._stream.codec_context
        self._container.seek(key, stream=self._stream)
        for packet in self._container.demux(self._stream):
            if not (stamps and packet.size):
                break
            # A frame that is not wanted, and that no other is predicted from, is passed over.
            passed_over = packet.pts not in stamps and codec.name in ("h264", "hevc")
            codec.skip_frame = "NONREF" if passed_over else "DEFAULT"
            stamps.discard(packet.pts)
            yield from codec.decode(packet)
        yield from codec.decode(None)

    def _frame(self, number: int, decoded: av.VideoFrame) -> Frame:
        if self._turn is None:
            self._turn, self._stored = _display_turn(decoded), (decoded.width, decoded.height)
            extent = self._turn @ (decoded.width * self._squeeze, decoded.height)
            self._size = (round(abs(extent[0])), round(abs(extent[1])))
            self._upright = np.vstack([np.column_stack([self._turn, np.maximum(-extent - 1, 0)]), (0, 0, 1)])
        if decoded.format.name not in _PLANAR:
            decoded = decoded.reformat(format="yuv444p", dst_colorspace="ITU601", dst_color_range="JPEG")
        bits = decoded.format.components[0].bits
        planes = []
        for plane in decoded.planes:
            samples = np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16).reshape(plane.height, -1)
            widen = scaling(self._stored[0] * self._squeeze / plane.width, self._stored[1] / plane.height)
            planes.append(Pyramid(samples[:, : plane.width], self._upright @ widen))
        full_range = decoded.color_range == _FULL_RANGE or decoded.format.name.startswith("yuvj")
        colour = Colour(bits, full_range, int(decoded.colorspace), int(decoded.color_trc))
        return Frame(number, float(self.times_s[number]), self._size, planes, colour)


def _share_decoding(stream: av.VideoStream) -> None:
    codec = stream.codec_context
    codec.thread_type = "AUTO"
    # Starting threads costs more than they save on a small picture.
    codec.thread_count = min(usable_cores() + 1, _MAX_THREADS) if codec.width * codec.height > REDUCED_PIXELS else 1


def _display_turn(decoded: av.VideoFrame) -> Matrix:
    """The quarter turns and mirroring that the file asks for, as a 2x2 map."""
    tag = decoded.side_data.get("DISPLAYMATRIX")
    if tag is None:
        return np.eye(2)
    turn = np.frombuffer(tag, np.int32).reshape(3, 3)[:2, :2].T.astype(float)
    square = np.sign(turn) * (np.eye(2) if abs(turn[0, 0]) >= abs(turn[0, 1]) else 1 - np.eye(2))
    return square if np.linalg.det(square) else np.eye(2)


@contextmanager
def open_video(source: Path | IO[bytes], fps: float | None = None) -> Iterator[Video]:
    """Raises `UnreadableVideo`. `fps` overrides the file's times, for slow motion that does not say so."""
    with ExitStack() as stack:
        stream = stack.enter_context(source.open("rb")) if isinstance(source, Path) else source
        with decoding_errors():
            video = Video(stream, stack.enter_context(open_container(stream)), fps)
        yield video
