"""Where a horse is, from any few of its points, by fitting a horse's usual build to them."""

from dataclasses import dataclass

import numpy as np

from velox_ml.pose.keypoints import Floats
from velox_ml.pose.skeleton import POINTS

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
_USUAL, _RANGE = np.hsplit(np.array([_BUILD[name.removeprefix("near_").removeprefix("far_")] for name in POINTS]), 2)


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

    def usual_points(self) -> Floats:
        """Where each of `POINTS` would be."""
        return _USUAL * (self.facing * self.height, self.height) + (self.x, self.y)

    def strays(self, points: Floats) -> np.ndarray:
        """Which of `POINTS` cannot be on this horse."""
        return np.asarray(self.misfits(points) > _STRAY)

    def misfits(self, points: Floats) -> Floats:
        return np.linalg.norm((points - self.usual_points()) / (self.height * _RANGE), axis=1)


def place_horse(points: Floats) -> Place | None:
    """From one row of `POINTS`, NaN where unknown. None where they make no horse."""
    known = np.isfinite(points[:, 0])
    # Legs alone say little of a horse's size, and a person has legs too.
    if known.sum() < _MIN_POINTS or np.ptp(_USUAL[known, 1]) < 0.4:
        return None
    xy = points[known]
    facing = 1 if (xy[:, 0] - xy[:, 0].mean()) @ _USUAL[known, 0] >= 0 else -1
    usual, trust = _USUAL[known] * (facing, 1), np.ones(len(xy))
    for _ in range(3):
        weight = trust[:, None] / _RANGE[known] ** 2
        mean_xy, mean_usual = ((weight * values).sum(axis=0) / weight.sum(axis=0) for values in (xy, usual))
        spread = weight * (usual - mean_usual)
        height = float((spread * (xy - mean_xy)).sum() / (spread * (usual - mean_usual)).sum())
        if height < 8:
            return None
        x, y = (mean_xy - height * mean_usual).tolist()
        place = Place(x, y, height, facing)
        trust = 1 / (1 + (place.misfits(points)[known] / 2) ** 2)
    return place if (known & ~place.strays(points)).sum() >= _MIN_POINTS else None
