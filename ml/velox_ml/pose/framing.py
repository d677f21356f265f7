"""Where the horse is in each frame, and crops that show it at one size, facing right."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from velox_ml.pose.keypoints import Floats
from velox_ml.pose.skeleton import HIP, HOOVES, WITHERS

# A crop's width and height in withers heights, and the trunk's place in it as shares of those.
CROP_SPAN = (8 / 3, 2.0)
TRUNK_IN_CROP = (0.45, 0.35)
_POSITION_SMOOTHING_S = 0.15
_HEIGHT_SMOOTHING_S = 0.5


@dataclass(frozen=True)
class Framing:
    """Per frame: the middle of the trunk, the withers height, and +1 facing right or -1 left.

    Height is the measure of scale because skeletons disagree about where the hip is, and because
    the trunk shortens when the horse turns a little. All are NaN where the horse is not seen.
    """

    centre: Floats
    height: Floats
    facing: Floats

    @property
    def seen(self) -> np.ndarray:
        return np.isfinite(self.centre[:, 0] + self.height)

    def crop_matrix(self, frame: int, height_px: float) -> Floats:
        """The affine map from a frame to a crop in which the horse is `height_px` tall."""
        zoom = height_px / self.height[frame] * np.array([self.facing[frame], 1.0])
        shift = np.multiply(TRUNK_IN_CROP, CROP_SPAN) * height_px - zoom * self.centre[frame]
        return np.column_stack([np.diag(zoom), shift])


def frame_horse(points: Floats) -> Framing:
    """Frame the horse in each row of `POINTS` by itself."""
    withers, hip = points[:, WITHERS], points[:, HIP]
    # Two hooves at least are on the ground at a walk, so the second lowest marks it, and one
    # stray point does not.
    hoof_y = -np.sort(-points[:, HOOVES, 1], axis=1)
    height = hoof_y[:, 1] - withers[:, 1]
    trunk = np.abs(withers[:, 0] - hip[:, 0])
    is_horse = (trunk > 0.2 * height) & (trunk < 2 * height)
    is_horse &= np.abs(withers[:, 1] - hip[:, 1]) < 0.4 * height
    return Framing(
        np.where(is_horse[:, None], (withers + hip) / 2, np.nan),
        np.where(is_horse, height, np.nan),
        np.where(is_horse, np.sign(withers[:, 0] - hip[:, 0]), np.nan),
    )


def _local_line(times_s: Floats, values: Floats, at_s: Floats, width_s: float) -> Floats:
    """Local linear regression, which unlike a moving mean does not lag at a clip's ends."""
    smooth = np.empty(len(at_s))
    for start in range(0, len(at_s), 256):
        lag = times_s - np.clip(at_s[start : start + 256, None], times_s[0], times_s[-1])
        weight = 1 / (1 + (lag / width_s) ** 2) ** 3
        weight /= weight.sum(axis=1, keepdims=True)
        mean_lag = (weight * lag).sum(axis=1)
        spread = lag - mean_lag[:, None]
        slope = (weight * spread) @ values / ((weight * spread**2).sum(axis=1) + 1e-9)
        smooth[start : start + 256] = weight @ values - slope * mean_lag
    return smooth


def follow_horse(framing: Framing, times_s: Floats, at_s: Floats) -> Framing:
    """A steady framing at any times, from the frames in which the horse was seen."""
    seen = framing.seen

    def steady(values: Floats, width_s: float) -> Floats:
        despiked = median_filter(values[seen], size=3, mode="nearest")
        return _local_line(times_s[seen], despiked, at_s, 2 * width_s)

    centre = np.column_stack([steady(axis, _POSITION_SMOOTHING_S) for axis in framing.centre.T])
    height = np.exp(steady(np.log(framing.height), _HEIGHT_SMOOTHING_S))
    facing = 1.0 if framing.facing[seen].mean() >= 0 else -1.0
    return Framing(centre, height, np.full(len(at_s), facing))


def crop_size(height_px: float) -> tuple[int, int]:
    return round(CROP_SPAN[0] * height_px), round(CROP_SPAN[1] * height_px)


def move_points(xy: Floats, matrix: Floats) -> Floats:
    return xy @ matrix[:, :2].T + matrix[:, 2]
