"""A labelling project: its frames, and the marks on each, saved at every change.

Finished frames are in DeepLabCut's tables, which have the last word, so that a correction made in
DeepLabCut is kept. Which frames were picked, and the marks on unfinished ones, are in a file beside them.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from filelock import FileLock, Timeout
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from velox_assets.errors import VeloxError
from velox_assets.labelling.deeplabcut_files import FRAMES_FOLDER, LABELS, write_labels, write_whole
from velox_assets.readers.keypoints import UnreadableKeypoints, read_labelled_images
from velox_ml.pose.examples import choose_rows
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.skeleton import POINTS

PROGRESS = "velox-labelling.json"
_LOCK = ".velox-labelling.lock"


def _plain_name(name: str) -> str:
    if Path(name).name != name or name in ("", ".."):
        raise ValueError("must be a name, not a path")
    return name


_Name = Annotated[str, AfterValidator(_plain_name)]
_Pixel = Annotated[float, Field(allow_inf_nan=False, gt=-1e5, lt=1e5)]


class Marks(BaseModel):
    """What the page may change of a frame."""

    model_config = ConfigDict(frozen=True)

    points: Annotated[
        tuple[tuple[_Pixel, _Pixel] | Literal["skipped"] | None, ...],
        Field(min_length=len(POINTS), max_length=len(POINTS)),
    ] = (None,) * len(POINTS)
    left_out: bool = False
    revision: int = 0

    @property
    def finished(self) -> bool:
        return not self.left_out and None not in self.points

    @property
    def xy(self) -> Floats:
        return np.array([point if isinstance(point, tuple) else (np.nan, np.nan) for point in self.points])

    @property
    def teaches(self) -> bool:
        """Whether it is finished, with enough points placed for training to use it."""
        xy = self.xy[None]
        return self.finished and bool(
            choose_rows(Keypoints(POINTS, np.zeros(1, int), xy, np.isfinite(xy[..., 0]) * 1.0), [0], 1)
        )


class ProjectFrame(BaseModel):
    model_config = ConfigDict(frozen=True)

    clip: _Name
    image: _Name
    source: tuple[str, int] | None = None
    """The video's file name and size, by which it is known again wherever it has moved."""
    number: int | None = None
    view: tuple[float, float, float, float] = (0, 0, 1, 1)
    marks: Marks = Marks()


_FRAMES = TypeAdapter(list[ProjectFrame])


class StaleMarks(Exception):
    """The frame was changed by another window since this one read it."""


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.frames: list[ProjectFrame] = []
        self.lock = threading.Lock()
        """Held while files change."""
        if (folder / PROGRESS).exists():
            try:
                self.frames = _FRAMES.validate_json((folder / PROGRESS).read_bytes())
            except ValidationError:
                raise VeloxError(
                    f"{folder / PROGRESS} is damaged. Put [] in it: finished frames are kept in {FRAMES_FOLDER}."
                ) from None
        for table in self.tables:
            self._adopt(table)
        self.frames = [frame for frame in self.frames if self.image_path(frame).is_file()]

    def image_path(self, frame: ProjectFrame) -> Path:
        return self.folder / FRAMES_FOLDER / frame.clip / frame.image

    @property
    def tables(self) -> list[Path]:
        return sorted(self.folder.glob(f"{FRAMES_FOLDER}/*/{LABELS}"))

    @property
    def teaching(self) -> int:
        return sum(frame.marks.teaches for frame in self.frames)

    @property
    def unfinished(self) -> int:
        return sum(not (frame.marks.finished or frame.marks.left_out) for frame in self.frames)

    def add(self, frames: Sequence[ProjectFrame]) -> None:
        with self.lock:
            self._save([*self.frames, *frames])

    def mark(self, index: int, marks: Marks) -> Marks:
        """Keep a frame's marks, which must follow on from those held. Raises `StaleMarks`."""
        with self.lock:
            before = self.frames[index]
            if marks.revision != before.marks.revision:
                raise StaleMarks
            frames = list(self.frames)
            frames[index] = before.model_copy(
                update={"marks": marks.model_copy(update={"revision": marks.revision + 1})}
            )
            if marks.finished or before.marks.finished:
                done = {
                    frame.image: frame.marks.xy
                    for frame in frames
                    if frame.clip == before.clip and frame.marks.finished
                }
                write_labels(self.image_path(before).parent, done)
            self._save(frames)
            return frames[index].marks

    def _save(self, frames: list[ProjectFrame]) -> None:
        write_whole(self.folder / PROGRESS, lambda draft: draft.write_bytes(_FRAMES.dump_json(frames)))
        self.frames = frames

    def _adopt(self, table: Path) -> None:
        try:
            images, points = read_labelled_images(table.read_bytes())
        except UnreadableKeypoints as error:
            raise VeloxError(f"{table}: {error}") from None
        if points.names != POINTS:
            raise VeloxError(f"{table} has other points than Velox marks. Carry on in DeepLabCut, or use a new --out.")
        places = {frame.image: index for index, frame in enumerate(self.frames) if frame.clip == table.parent.name}
        for image, xy in zip(images, points.xy, strict=True):
            # DeepLabCut's own tool saves an empty row for each frame that has not been marked.
            if np.isnan(xy).all():
                continue
            marks = Marks(points=tuple("skipped" if np.isnan(x) else (x, y) for x, y in xy.tolist()))
            if image in places:
                self.frames[places[image]] = self.frames[places[image]].model_copy(update={"marks": marks})
            else:
                self.frames.append(ProjectFrame(clip=table.parent.name, image=image, marks=marks))


@contextmanager
def open_project(folder: Path) -> Iterator[Project]:
    """A new project, or one begun earlier. One command holds it at a time."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / PROGRESS).exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise VeloxError(f"{folder} holds other files. Give --out a new folder, or one that this command made.")
        with FileLock(folder / _LOCK, timeout=0):
            yield Project(folder)
    except Timeout:
        raise VeloxError(f"{folder} is being labelled by another command. Use its page, or stop it first.") from None
    except OSError as error:
        raise VeloxError(f"{error.filename or folder} cannot be used ({error.strerror}). Check --out.") from None
