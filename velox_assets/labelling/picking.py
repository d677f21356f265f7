"""Frames picked from the user's clips and saved into a project."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from velox_assets.labelling.deeplabcut_files import FRAMES_FOLDER, add_videos
from velox_assets.labelling.project import Project, ProjectFrame
from velox_assets.progress import progress, say
from velox_assets.readers.walk_files import distinct_stems
from velox_ml.detection.horses import Box, find_horses
from velox_ml.pose.labelling import Candidate, choose_varied, consider
from velox_ml.video.backbone import WeightsUnavailable
from velox_ml.video.clips import open_video
from velox_ml.video.colour import Image
from velox_ml.video.container import UnreadableVideo
from velox_ml.video.encoding import encode_png

USUAL_FRAMES = 30
# Frames looked at for each one that is picked, and the fewest looked at in a clip.
_CHOICE, _LEAST_LOOKS = 4, 4
_LOOK_PX, _SAVED_PX = 480, 1920


def _source(video: Path) -> tuple[str, int]:
    return video.name, video.stat().st_size


class _Scout:
    """Looks through clips, and remembers which could not be read."""

    def __init__(self) -> None:
        self.unreadable: set[Path] = set()
        self.detecting = True

    @contextmanager
    def setting_aside(self, path: Path) -> Iterator[None]:
        try:
            yield
        except UnreadableVideo as error:
            self.unreadable.add(path)
            say(f"Set aside: {path}: {error}")

    def look(self, clip: int, path: Path, count: int, held: set[int | None]) -> list[Candidate]:
        with self.setting_aside(path):
            try:
                stream = path.open("rb")
            except OSError as error:
                raise UnreadableVideo(f"It cannot be read ({error.strerror}). Check its permissions.") from None
            with stream, open_video(stream) as video:
                numbers = (number for number in video.spread(count + len(held)).tolist() if number not in held)
                pictures = ((frame.number, frame.picture(_LOOK_PX)) for frame in video.frames(numbers))
                return [consider(clip, number, image, self._horses(image)) for number, image in pictures]
        return []

    def _horses(self, image: Image) -> list[Box]:
        if self.detecting:
            try:
                return find_horses([image])[0]
            except WeightsUnavailable:
                self.detecting = False
                say("The horse detector could not be downloaded, so frames are picked without it.")
        return []


def add_frames(project: Project, videos: Sequence[Path], count: int) -> set[Path]:
    """Add up to `count` frames, first from the clips that have given fewest. Gives the clips that were unreadable."""
    held = Counter(frame.source for frame in project.frames)
    shuffled = [videos[index] for index in np.random.default_rng(0).permutation(len(videos))]
    # A copy of a clip has nothing to add.
    videos = sorted({_source(video): video for video in shuffled}.values(), key=lambda video: held[_source(video)])
    looks = max(math.ceil(_CHOICE * count / len(videos)), _LEAST_LOOKS)
    scout, candidates = _Scout(), []
    bar = progress(None, "Looking for horses", total=min(len(videos), count), unit="clip")
    for clip, video in enumerate(videos[: _CHOICE * count]):
        numbers = {frame.number for frame in project.frames if frame.source == _source(video)}
        candidates += scout.look(clip, video, looks, numbers)
        bar.update()
        if len({candidate.clip for candidate in candidates if candidate.whole or not scout.detecting}) >= count:
            break
    bar.close()
    chosen = choose_varied(candidates, count, [held[_source(video)] for video in videos])
    if chosen and scout.detecting and not chosen[0].whole:
        say("No whole, side-on horse was found, so frames are shown whole. Leave out any that show none.")
    _save(project, videos, chosen, scout)
    return scout.unreadable


def _save(project: Project, videos: Sequence[Path], chosen: Sequence[Candidate], scout: _Scout) -> None:
    if not chosen:
        return
    # From here on the folder is known as a project, so a run that is stopped can be taken up again.
    project.add([])
    names = {frame.source: frame.clip for frame in project.frames}
    clips = sorted({candidate.clip for candidate in chosen})
    new = [videos[clip] for clip in clips if _source(videos[clip]) not in names]
    names |= dict(zip(map(_source, new), distinct_stems(new, list(names.values())), strict=True))
    views = {(candidate.clip, candidate.number): candidate.view for candidate in chosen}
    saved, sizes = {}, {}
    for clip in clips:
        path, source = videos[clip], _source(videos[clip])
        folder = project.folder / FRAMES_FOLDER / names[source]
        folder.mkdir(parents=True, exist_ok=True)
        with scout.setting_aside(path), open_video(path) as video:
            for frame in video.frames(candidate.number for candidate in chosen if candidate.clip == clip):
                key, image, name = (clip, frame.number), frame.picture(_SAVED_PX), f"img{frame.number:05}.png"
                (folder / name).write_bytes(encode_png(image))
                saved[key] = ProjectFrame(
                    clip=folder.name, image=name, source=source, number=frame.number, view=views[key]
                )
                sizes[path.resolve().with_stem(folder.name)] = image.shape[1], image.shape[0]
    add_videos(project.folder, sizes)
    project.add([saved[key] for key in views if key in saved])
