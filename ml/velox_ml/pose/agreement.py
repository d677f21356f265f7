"""Whether a keypoint file belongs to a video: at its size, its frame rate and its place in the picture."""

import numpy as np

from velox_ml.pose.framing import frame_horse
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.skeleton import FAR_LEG_POINTS, NEAR_LEG_POINTS
from velox_ml.video.clips import Clip

MISMATCH = (
    "Its keypoints do not lie on the horse in its video. Use the very video that they were made from, "
    "not a resized, trimmed or converted copy."
)
FRAMES_COMPARED = 90

# In withers heights: a leg that has moved this far no longer covers the place where it was.
_MOVED = 0.1
_MIN_MOVED_SHARE = 0.2
# In standard deviations of colour. Files that belong score over 1, and those of a resized copy about 0.15.
_MIN_CONTRAST = 0.45
_SHUFFLES = 8
# In levels of 255, so that a flat backdrop's faint shading does not count as contrast.
_COLOUR_NOISE = 2


def _colours(images: list[np.ndarray], xy: Floats) -> Floats:
    """From (shuffle, frame, point, 2) places, their colours; NaN outside the picture."""
    inside = ((xy >= 0) & (xy < images[0].shape[1::-1])).all(axis=-1, keepdims=True)
    x, y = np.moveaxis(np.where(inside, xy, 0).astype(int), -1, 0)
    found = np.stack([image[y[:, frame], x[:, frame]] for frame, image in enumerate(images)], axis=1)
    return np.where(inside, found, np.nan)


def leg_contrast(keypoints: Keypoints, clip: Clip) -> float | None:
    """How far the colour under a leg's point differs from that where the leg is at other moments.

    Points that follow a leg have the leg under them and the backdrop elsewhere, whether or not the
    camera pans. Points that miss have backdrop in both places. None where too few legs move to tell.
    """
    frames = keypoints.frames_in_video(len(clip.times_s))
    points = keypoints.stretched(clip.stretch).confident_points() * clip.zoom
    framing = frame_horse(points)
    rows = np.flatnonzero(framing.seen & np.isin(frames, clip.kept))
    if not len(rows):
        return None
    centre, height = framing.centre[rows, None], framing.height[rows, None, None]
    legs = (points[rows][:, NEAR_LEG_POINTS + FAR_LEG_POINTS] - centre) / height
    rng = np.random.default_rng(0)
    shuffled = np.stack([legs, *(rng.permutation(legs) for _ in range(_SHUFFLES))])
    images = [clip.images[index] for index in np.searchsorted(clip.kept, frames[rows])]
    colours = _colours(images, centre + shuffled * height)
    on_leg, elsewhere = colours[:1], colours[1:]
    moved = (np.linalg.norm(shuffled[1:] - legs, axis=-1) > _MOVED) & np.isfinite(on_leg - elsewhere)[..., 0]
    contrasts = []
    for point in np.flatnonzero(moved.mean(axis=(0, 1)) > _MIN_MOVED_SHARE):
        pairs = moved[..., point]
        difference = (on_leg - elsewhere)[:, :, point][pairs].mean(axis=0)
        spread = elsewhere[:, :, point][pairs].std(axis=0) + _COLOUR_NOISE
        contrasts.append(np.sqrt(np.mean((difference / spread) ** 2)))
    return float(np.median(contrasts)) if contrasts else None


def misses_the_horse(keypoints: Keypoints, clip: Clip) -> bool:
    contrast = leg_contrast(keypoints, clip)
    return contrast is not None and contrast < _MIN_CONTRAST
