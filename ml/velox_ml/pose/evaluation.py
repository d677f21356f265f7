"""How near a pose model's points come to reference points."""

from dataclasses import dataclass

import numpy as np

from velox_ml.pose.examples import MIN_LABEL_LIKELIHOOD
from velox_ml.pose.framing import frame_horse
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.skeleton import HIP, WITHERS, columns_of_points

# In body lengths, each twice withers to hip.
MATCH_DISTANCE = 0.05


@dataclass(frozen=True)
class PointErrors:
    errors: Floats
    """For each of the reference's confident points, in body lengths. Infinite where the model placed none."""

    @classmethod
    def pooled(cls, parts: "list[PointErrors]") -> "PointErrors":
        return cls(np.concatenate([part.errors for part in parts]))

    @property
    def count(self) -> int:
        return len(self.errors)

    @property
    def matched(self) -> float | None:
        return float(np.mean(self.errors <= MATCH_DISTANCE)) if len(self.errors) else None

    @property
    def median(self) -> float | None:
        middle = np.percentile(self.errors, 50, method="lower") if len(self.errors) else np.inf
        return float(middle) if np.isfinite(middle) else None


def _paired_columns(placed: Keypoints, reference: Keypoints, facing_right: bool) -> np.ndarray:
    """(2, pair): points of one name, then those that are one landmark under two names."""
    pairs = {column: placed.names.index(name) for column, name in enumerate(reference.names) if name in placed.names}
    for ours, theirs in zip(*(columns_of_points(k.names, facing_right) for k in (placed, reference)), strict=True):
        if ours >= 0 and theirs >= 0:
            pairs.setdefault(theirs, ours)
    return np.array([list(pairs.values()), list(pairs)])


def point_errors(placed: Keypoints, reference: Keypoints) -> PointErrors:
    """Row against row. Where the reference lacks the withers or the hip, its median body length serves."""
    points = reference.confident_points()
    body_px = 2 * np.linalg.norm(points[:, WITHERS] - points[:, HIP], axis=1)
    if not np.isfinite(body_px).any():
        return PointErrors(np.empty(0))
    body_px = np.where(np.isfinite(body_px), body_px, np.nanmedian(body_px))
    facing = frame_horse(points).facing
    facing = np.where(np.isnan(facing), np.nansum(facing), facing)
    parts = []
    for facing_right in (True, False):
        rows = np.flatnonzero((facing >= 0) == facing_right)[:, None]
        ours, theirs = _paired_columns(placed, reference, facing_right)
        judged = reference.likelihood[rows, theirs] >= MIN_LABEL_LIKELIHOOD
        errors = np.linalg.norm(placed.xy[rows, ours] - reference.xy[rows, theirs], axis=2) / body_px[rows]
        parts.append(PointErrors(np.where(np.isnan(errors), np.inf, errors)[judged]))
    return PointErrors.pooled(parts)
