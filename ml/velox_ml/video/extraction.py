"""One pass over a walk: from its decoded clip and keypoints to every view of it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.gait.images import angular_field, recurrence_plot
from velox_ml.gait.tracks import Walk, clean_walk
from velox_ml.pose.framing import Framing, crop_size, warp
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.video.backbone import INPUT_SIZE, embed_images
from velox_ml.video.clips import WORKING_FPS, Clip, Image, encode_clip
from velox_ml.video.features import SCENE, WIDTHS, UnusableWalk
from velox_ml.video.keypoint_video import draw_poses

Embedding = NDArray[np.float32]

PHASES = 8


@dataclass(frozen=True)
class WalkViews:
    embeddings: dict[str, Embedding]
    keypoint_video_mp4: bytes
    recurrence_plot_png: bytes
    angular_field_png: bytes


def _row_times(keypoints: Keypoints, clip: Clip | None, fps: float | None) -> Floats | None:
    if clip is None:
        return keypoints.frames / fps if fps else None
    frames = keypoints.frames_in_video(len(clip.times_s))
    if frames[-1] >= len(clip.times_s):
        raise UnusableWalk(
            f"Its keypoint file runs to frame {frames[-1]}, and its video has only "
            f"{len(clip.times_s)} frames. Import the keypoints made from this video."
        )
    return clip.times_s[frames]


def _nearest_in_phase(walk: Walk, times_s: Floats) -> NDArray[np.intp]:
    """For each of `PHASES` even steps through the stride, the closest of the given moments."""
    phase = (times_s - walk.stride_start_s) / walk.stride_s
    offset = (phase - np.arange(PHASES)[:, None] / PHASES + 0.5) % 1 - 0.5
    return np.asarray(np.abs(offset).argmin(axis=1))


def _horse_crops(walk: Walk, clip: Clip) -> tuple[list[Image], Image]:
    """The horse through one stride, and the whole picture midway through the walk."""
    image_times_s = clip.times_s[clip.kept]
    rows = np.abs(walk.times_s - image_times_s[:, None]).argmin(axis=1)
    during = np.flatnonzero(np.abs(walk.times_s[rows] - image_times_s) < 1 / WORKING_FPS)
    centre, height = walk.framing.centre * clip.zoom, walk.framing.height * clip.zoom
    if not np.all(np.median(centre, axis=0) < clip.images[0].shape[1::-1]):
        raise UnusableWalk(
            "Its keypoints lie outside its video's picture. Import the video at the size that they were made from."
        )
    framing = Framing(centre, height, walk.framing.facing)
    height_px = INPUT_SIZE[1] / 2
    crops = [
        warp(clip.images[i], framing.crop_matrix(rows[i], height_px), crop_size(height_px))
        for i in during[_nearest_in_phase(walk, image_times_s[during])]
    ]
    return crops, clip.images[during[len(during) // 2]]


def _over_stride(features: Embedding) -> Embedding:
    """What stays and what moves."""
    return np.concatenate([features.mean(axis=0).ravel(), features.std(axis=0).ravel()])


def _scene(features: Embedding, picture: Image, horse_height_px: float) -> Embedding:
    """Backdrop, then light and distance on a like scale, so that k-means weighs all three."""
    colour = picture.mean(axis=(0, 1)) / 255
    distance = np.log(picture.shape[0] / horse_height_px)
    conditions = 10 * np.array([*colour, colour.mean(), picture.std() / 255, distance])
    return np.concatenate([features.mean(axis=(1, 2)), conditions]).astype(np.float32)


def extract_views(keypoints: Keypoints, clip: Clip | None, fps: float | None = None) -> WalkViews:
    """Raises `UnusableWalk`. `fps` times keypoints that come without their video."""
    walk = clean_walk(keypoints.stretched(clip.stretch) if clip else keypoints, _row_times(keypoints, clip, fps))
    frame_times_s = np.arange(walk.times_s[0], walk.times_s[-1], 1 / WORKING_FPS)
    phase_times_s = walk.stride_start_s + walk.stride_s * np.arange(PHASES) / PHASES
    recurrence, field = recurrence_plot(walk), angular_field(walk)

    images = [np.dstack([grey] * 3) for grey in (recurrence, field)]
    images += draw_poses(walk.poses_at(phase_times_s))
    if clip is not None:
        crops, picture = _horse_crops(walk, clip)
        images += [*crops, picture]
    features = embed_images(images)

    embeddings = {view: np.full(width, np.nan, np.float32) for view, width in WIDTHS.items()}
    embeddings["recurrence_plot"] = features[0].ravel()
    embeddings["angular_field"] = features[1].ravel()
    embeddings["keypoint_video"] = _over_stride(features[2 : 2 + PHASES])
    if clip is not None:
        embeddings["raw_video"] = _over_stride(features[2 + PHASES : -1])
        horse_height_px = float(np.median(walk.framing.height)) * clip.zoom
        embeddings[SCENE] = _scene(features[-1], picture, horse_height_px)
    return WalkViews(
        embeddings,
        encode_clip(draw_poses(walk.poses_at(frame_times_s)), WORKING_FPS),
        cv2.imencode(".png", recurrence)[1].tobytes(),
        cv2.imencode(".png", field)[1].tobytes(),
    )
