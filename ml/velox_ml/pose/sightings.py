"""One look at one place in a frame: the network's points there, and the horse that they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from velox_ml.pose.framing import TRUNK_IN_CROP, crop_size
from velox_ml.pose.keypoints import MIN_LIKELIHOOD, Floats
from velox_ml.pose.model import PoseModel
from velox_ml.pose.placing import Place, place_horse
from velox_ml.pose.skeleton import columns_of_points, mirrored_columns
from velox_ml.video.frames import Frame
from velox_ml.video.runtime import Network

_BATCH = 16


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
        self._columns = np.array(columns_of_points(settings.names))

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
        mapped = self._columns >= 0
        likelihood = pose[self._columns, 2] * mapped
        points = np.where(likelihood[:, None] >= MIN_LIKELIHOOD, pose[self._columns, :2], np.nan)
        place = place_horse(points)
        if place is None:
            return None
        strays = place.strays(points)
        likelihood[strays] = pose[self._columns[strays], 2] = 0
        sure = likelihood >= MIN_LIKELIHOOD
        due = sure | (mapped & _inside(place.usual_points(), frame))
        return Sighting(pose, place, float(sure[due].mean()), float(likelihood[due].mean()))


def _inside(xy: Floats, frame: Frame) -> np.ndarray:
    return np.asarray(((xy > -0.5) & (xy < np.subtract(frame.size, 0.5))).all(axis=-1))
