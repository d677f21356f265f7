"""One walk's files to its row of `velox gait`, and to the files that were asked for."""

import math
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from velox_assets.errors import VeloxError
from velox_assets.readers.keypoints import KEYPOINT_SUFFIXES, UnreadableKeypoints, read_keypoint_file
from velox_assets.readers.walk_files import OVERLAY_ENDING, WalkFiles, keypoints_beside
from velox_assets.reports.gait_overlay import overlay_video
from velox_assets.reports.gait_plot import footfall_plot
from velox_assets.storage.home import Home
from velox_assets.storage.pose import tracker_in_use
from velox_ml.gait.measures import Gait, measure, shows_its_tempo
from velox_ml.gait.tracks import TROT_STRIDE_S, WALK_STRIDE_S, Walk, find_walk
from velox_ml.pose.keypoints import Keypoints
from velox_ml.video.clips import Video, open_video
from velox_ml.video.container import UnreadableVideo
from velox_ml.video.extraction import walk_from_file
from velox_ml.video.features import UnusableWalk

if TYPE_CHECKING:
    from velox_ml.pose.tracking import PoseTracker, Tracking

_SCORER = "velox_gait"


@dataclass(frozen=True)
class Reading:
    row: dict[str, Any]
    failed: bool
    """Whether a file could not be read or written. A clip that shows no walk has had its answer."""


class GaitReader:
    def __init__(self, home: Home, fps: float | None, keypoints_folder: Path | None, out: Path | None) -> None:
        self._home, self._fps, self._keypoints_folder, self._out = home, fps, keypoints_folder, out
        for folder in filter(None, (keypoints_folder, out)):
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise VeloxError(f"{folder} cannot be made ({error.strerror}). Choose another folder.") from None

    def read(self, files: WalkFiles, stem: str) -> Reading:
        """`stem` names the files that are written."""
        row: dict[str, Any] = {"file": click.format_filename(files.path)}
        problems: list[str] = []
        try:
            with open_video(files.path, self._fps) if files.is_video else nullcontext() as video:
                walk = self._walk(files, video, stem, row, problems)
                gait = self._measure(walk, row)
                if self._out:
                    title = click.format_filename(files.path.name)
                    (self._out / f"{stem}_footfalls.png").write_bytes(footfall_plot(walk, gait, title))
                if self._out and video:
                    (self._out / f"{stem}{OVERLAY_ENDING}").write_bytes(overlay_video(video, walk))
        except UnusableWalk as refusal:
            row["note"] = str(refusal)
        except (UnreadableVideo, VeloxError) as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(f"{error.filename or files.path}: {error.strerror}. Check that it is there and allowed.")
        # Problems name files, whose names need not be text.
        row["note"] = click.format_filename(" ".join(filter(None, [row.get("note"), *problems]))) or None
        return Reading(row, bool(problems))

    @cached_property
    def _tracker(self) -> "PoseTracker | VeloxError":
        try:
            return tracker_in_use(self._home)
        except VeloxError as lack:
            return lack

    def _walk(self, files: WalkFiles, video: Video | None, stem: str, row: dict[str, Any], problems: list[str]) -> Walk:
        table = files.keypoints
        if video:
            row.update(frames=len(video.times_s), fps=video.fps)
        if video and (table is None or self._keypoints_folder):
            if not isinstance(self._tracker, VeloxError):
                row["points_from"] = f"pose model {self._tracker.name}"
                return self._track(self._tracker, video, stem, problems).walk(clean=find_walk)
            table = table or keypoints_beside(files.path)
        if table is None:
            raise VeloxError(str(self._tracker))
        keypoints = _read_table(table, files.path)
        row["points_from"] = click.format_filename(table)
        if not video:
            row.update(frames=len(keypoints.frames), fps=self._fps)
        problems += self._write_keypoints(keypoints, stem, source=table)
        walk = walk_from_file(keypoints, video, self._fps, clean=find_walk)
        if not walk.timed and shows_its_tempo(walk):
            row["stride_frames"] = float(np.ptp(keypoints.frames[walk.rows]) / np.ptp(walk.times_s) * walk.stride_s)
        return walk

    def _track(self, tracker: "PoseTracker", video: Video, stem: str, problems: list[str]) -> "Tracking":
        if self._keypoints_folder is None:
            return tracker.track(video)
        try:
            tracking = tracker.track(video, every_frame=True)
        except UnusableWalk:
            # Its rows are written empty, so that no earlier model's points pass for this one's.
            empty = Keypoints.unplaced(tracker.settings.names, np.arange(len(video.times_s)))
            problems += self._write_keypoints(empty, stem)
            raise
        problems += self._write_keypoints(tracking.mended(), stem)
        return tracking

    def _measure(self, walk: Walk, row: dict[str, Any]) -> Gait:
        if walk.timed and shows_its_tempo(walk):
            row["stride_frames"] = walk.stride_s * row["fps"]
        row["gait"] = "trot" if walk.is_trot else "walk"
        shortest_s, longest_s = TROT_STRIDE_S if walk.is_trot else WALK_STRIDE_S
        if walk.is_trot:
            row["note"] = "It is a trot, so its measures cannot be compared with a walk's."
        if walk.timed and not shortest_s <= walk.stride_s <= longest_s:
            row["note"] = (
                f"At {row['fps']:.4g} frames a second a stride takes {walk.stride_s:.1f} s: no {row['gait']} does. "
            )
            if self._fps:
                row["note"] += "Check that --fps is the rate at which it was filmed."
            else:
                row["note"] += "Its times are left empty: if it is in slow motion, give --fps."
                walk = replace(walk, timed=False)
        gait = measure(walk)
        row.update({name: value for name, value in gait.values.items() if not math.isnan(value)})
        row.update(direction="right" if walk.framing.facing[0] > 0 else "left", strides=int(walk.strides))
        return gait

    def _write_keypoints(self, keypoints: Keypoints, stem: str, source: Path | None = None) -> list[str]:
        """Gives the reason, if the file is not written."""
        if self._keypoints_folder is None:
            return []
        path = self._keypoints_folder / f"{stem}.csv"
        if path.exists():
            if source and path.samefile(source):
                return []
            with path.open("rb") as stream:
                if not stream.readline(100).startswith(f"scorer,{_SCORER},".encode()):
                    return [f"{path} is not Velox's own, and is left as it is. Give --keypoints another folder."]
        path.write_text(keypoints.to_csv(_SCORER), encoding="utf-8")
        return []


def _read_table(table: Path, named: Path) -> Keypoints:
    if table.suffix.lower() not in KEYPOINT_SUFFIXES:
        raise VeloxError("It is not a walk. Give a video (such as .mp4 or .mov) or DeepLabCut's .csv or .h5 for one.")
    try:
        return read_keypoint_file(table)
    except UnreadableKeypoints as error:
        raise VeloxError(str(error) if table == named else f"{table.name}: {error}") from None
