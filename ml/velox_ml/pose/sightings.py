"""One look at one place in a frame: the network's points there, and the horse that they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from velox_ml.pose.framing import TRUNK_IN_CROP, crop_size
from velox_ml.pose.keypoints import MIN_LIKELIHOOD, Floats
from velox_ml.pose.model import PoseModel
from velox_ml.pose.skeleton import POINTS, columns_of_points, mirrored_columns
from velox_ml.video.frames import Frame
from velox_ml.video.runtime import Network

# Where each point of a walking horse is, in withers heights from the middle of its trunk, and how
# far it ranges: x, y, and the standard deviation of each.
_BUILD = {
    "nose": (0.95, 0.22, 0.18, 0.18),
    "poll": (0.85, -0.06, 0.16, 0.16),
    "withers": (0.32, -0.04, 0.09, 0.04),
    "hip": (-0.32, 0.04, 0.09, 0.04),
    "fore_knee": (0.33, 0.65, 0.18, 0.06),
    "fore_fetlock": (0.3, 0.85, 0.24, 0.06),
    "fore_hoof": (0.3, 0.93, 0.26, 0.06),
    "hind_hock": (-0.45, 0.62, 0.16, 0.06),
    "hind_fetlock": (-0.42, 0.87, 0.24, 0.06),
    "hind_hoof": (-0.4, 0.96, 0.26, 0.06),
}
# A point further than this many deviations from its place is on something else, such as the handler.
_STRAY = 4.5
_MIN_POINTS = 4
_BATCH = 16


@dataclass(frozen=True)
class Place:
    """The middle of a horse's trunk, its withers height, and +1 if it faces right or -1."""

    x: float
    y: float
    height: float
    facing: int

    def distance(self, other: "Place") -> float:
        """How far apart, in withers heights. A ratio of sizes counts as a shift of about as much."""
        shift = np.hypot(self.x - other.x, self.y - other.y) / max(self.height, other.height)
        return float(max(shift, 1.3 * abs(np.log(self.height / other.height))))


@dataclass(frozen=True)
class Sighting:
    pose: Floats
    """(point, x y likelihood), in the frame's coordinates and under the model's own names."""
    place: Place
    placed_share: float
    """Of the points that ought to be in the picture, those that the network is sure of."""
    sureness: float
    """Their mean likelihood."""


class Spotter:
    """A pose network that is pointed at places in frames."""

    def __init__(self, model: PoseModel, cache: Path) -> None:
        def build() -> Any:
            from velox_ml.pose.network import PointPlacer

            return PointPlacer(model)

        self.settings = settings = model.settings
        self.crop_px = settings.crop_px or crop_size(settings.height_px)
        self._network = Network(f"pose {model.name}", build, cache)
        self._mirrored = mirrored_columns(settings.names, legs_only=not settings.mirrors_every_pair)
        columns = np.array(columns_of_points(settings.names))
        self._columns = columns[columns >= 0]
        build_of = np.array([_BUILD[point.removeprefix("near_").removeprefix("far_")] for point in POINTS])
        self._usual, self._range = np.hsplit(build_of[columns >= 0], 2)

    def look(self, frames: Sequence[Frame], places: Sequence[Place]) -> list[Sighting | None]:
        """What is at each place in its frame. None where the points make no horse."""
        sightings = []
        for start in range(0, len(frames), _BATCH):
            batch = frames[start : start + _BATCH]
            matrices = [self._crop_matrix(place) for place in places[start : start + _BATCH]]
            crops = [frame.warp(matrix, self.crop_px) for frame, matrix in zip(batch, matrices, strict=True)]
            for pose, frame, matrix in zip(self._network(crops)[0].astype(float), batch, matrices, strict=True):
                pose[:, :2] = (pose[:, :2] - matrix[:, 2]) / matrix.diagonal()
                # A crop that overhangs the picture is padded, and nothing in the padding is real.
                pose[:, 2] = pose[:, 2].clip(0, 1) * _inside(pose[:, :2], frame)
                sightings.append(self._sighting(pose[self._mirrored] if matrix[0, 0] < 0 else pose, frame))
        return sightings

    def _crop_matrix(self, place: Place) -> Floats:
        known_way = -1 if self.settings.faces_left else 1
        zoom = self.settings.height_px / place.height * np.array([place.facing * known_way, 1])
        trunk = np.array([0.5 + known_way * (TRUNK_IN_CROP[0] - 0.5), TRUNK_IN_CROP[1]]) * self.crop_px
        return np.column_stack([np.diag(zoom), trunk - zoom * (place.x, place.y)])

    def _sighting(self, pose: Floats, frame: Frame) -> Sighting | None:
        """Fit a horse's usual build to the points, so that half a horse has a place too."""
        xy, likelihood = pose[self._columns, :2], pose[self._columns, 2]
        sure = likelihood >= MIN_LIKELIHOOD
        # Legs alone say little of a horse's size, and a person has legs too.
        if sure.sum() < _MIN_POINTS or np.ptp(self._usual[sure, 1]) < 0.4:
            return None
        facing = 1 if (xy[sure, 0] - xy[sure, 0].mean()) @ self._usual[sure, 0] >= 0 else -1
        usual = self._usual * (facing, 1)
        trust = np.ones(len(xy))
        for _ in range(3):
            weight = (sure * trust)[:, None] / self._range**2
            mean_xy, mean_usual = ((weight * values).sum(axis=0) / weight.sum(axis=0) for values in (xy, usual))
            spread = weight * (usual - mean_usual)
            height = (spread * (xy - mean_xy)).sum() / (spread * (usual - mean_usual)).sum()
            if height < 8:
                return None
            centre = mean_xy - height * mean_usual
            misfit = np.linalg.norm((xy - centre - height * usual) / (height * self._range), axis=1)
            trust = 1 / (1 + (misfit / 2) ** 2)
        likelihood = likelihood * (misfit < _STRAY)
        pose[self._columns, 2] = likelihood
        sure = likelihood >= MIN_LIKELIHOOD
        if sure.sum() < _MIN_POINTS:
            return None
        due = sure | _inside(centre + height * usual, frame)
        place = Place(float(centre[0]), float(centre[1]), float(height), facing)
        return Sighting(pose, place, float(sure[due].mean()), float(likelihood[due].mean()))


def _inside(xy: Floats, frame: Frame) -> np.ndarray:
    return np.asarray(((xy > -0.5) & (xy < np.subtract(frame.size, 0.5))).all(axis=-1))
