"""A pose model tried on labelled footage: its points, and its stride, beside the labels'."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from velox_assets.errors import VeloxError
from velox_assets.readers.footage import Footage, labelled_image, naming_the_file, video_labels
from velox_assets.readers.keypoints import read_labelled_images
from velox_ml.gait.tracks import Walk, clean_walk
from velox_ml.pose.evaluation import PointErrors, point_errors
from velox_ml.pose.keypoints import Keypoints
from velox_ml.video.clips import open_video
from velox_ml.video.features import UnusableWalk

if TYPE_CHECKING:
    from velox_ml.pose.tracking import PoseTracker


@dataclass(frozen=True)
class Trial:
    frames: int | None = None
    errors: PointErrors | None = None
    """None where the footage could not be used."""
    stride_s: float | None = None
    reference_stride_s: float | None = None
    reason: str | None = None
    """Why there is no stride."""

    @property
    def cells(self) -> tuple[float | str | None, ...]:
        points = (self.errors.count, self.errors.matched, self.errors.median) if self.errors else (None,) * 3
        return self.frames, *points, self.stride_s, self.reference_stride_s, self.reason


def _stride(walk: Callable[[], Walk]) -> tuple[float | None, str | None]:
    try:
        return walk().stride_s, None
    except UnusableWalk as refusal:
        return None, str(refusal)


def _on_images(tracker: "PoseTracker", footage: Footage) -> Trial:
    names, reference = read_labelled_images(footage.labels.read_bytes())
    placed = Keypoints.unplaced(tracker.settings.names, reference.frames)
    for row in np.flatnonzero(reference.likelihood.any(axis=1)):
        if found := tracker.place(labelled_image(footage, names[row])):
            placed.xy[row], placed.likelihood[row] = found.xy[0], found.likelihood[0]
    return Trial(len(names), point_errors(placed, reference))


def _on_video(tracker: "PoseTracker", footage: Footage, path: Path) -> Trial:
    with open_video(path) as video:
        reference = video_labels(footage, video).stretched(video.stretch)
        reference_s, _ = _stride(lambda: clean_walk(reference, video.times_s[reference.frames]))
        missed = point_errors(Keypoints.unplaced(tracker.settings.names, reference.frames), reference)
        trial = Trial(len(reference.frames), missed, reference_stride_s=reference_s)
        try:
            tracking = tracker.track(video, every_frame=True)
        except UnusableWalk as refusal:
            return replace(trial, reason=str(refusal))
        placed = tracking.mended().rows(reference.frames).stretched(video.stretch)
    stride_s, reason = _stride(tracking.walk)
    return replace(trial, errors=point_errors(placed, reference), stride_s=stride_s, reason=reason)


def try_model(tracker: "PoseTracker", footage: Footage) -> Trial:
    """A horse that the model does not find counts as missed in every point."""
    try:
        with naming_the_file(footage):
            return _on_video(tracker, footage, footage.video) if footage.video else _on_images(tracker, footage)
    except VeloxError as error:
        return Trial(reason=click.format_filename(str(error)))
