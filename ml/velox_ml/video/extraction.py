"""From a walk and its video to every view of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from velox_ml.gait.images import angular_field, recurrence_plot
from velox_ml.gait.measures import measure
from velox_ml.gait.tracks import Walk, clean_walk
from velox_ml.pose.agreement import FRAMES_COMPARED, MISMATCH, misses_the_horse
from velox_ml.pose.framing import crop_size
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.tracking import Cleaner
from velox_ml.video.backbone import INPUT_SIZE, embed_images, mean_and_spread
from velox_ml.video.clips import WORKING_FPS, Numbers, Video
from velox_ml.video.colour import Image
from velox_ml.video.encoding import encode_clip, encode_jpeg, encode_png
from velox_ml.video.features import SCENE, WIDTHS, UnusableWalk
from velox_ml.video.frames import Frame
from velox_ml.video.keypoint_video import draw_poses

Embedding = NDArray[np.float32]

PHASES = 8
_PORTRAIT_HEIGHT_PX = 144


@dataclass(frozen=True)
class WalkViews:
    embeddings: dict[str, Embedding]
    keypoint_video_mp4: bytes
    recurrence_plot_png: bytes
    angular_field_png: bytes
    picture_jpg: bytes


def _frames_during(walk: Walk, video: Video) -> Numbers:
    """The working frames that the walk has a row for, or nearly."""
    numbers = video.at_rate(WORKING_FPS)
    numbers = numbers[np.abs(video.times_s[numbers] - np.mean(walk.times_s[[0, -1]])) <= np.ptp(walk.times_s)]
    return numbers[np.abs(walk.times_s - video.times_s[numbers, None]).min(axis=1) < 1 / WORKING_FPS]


def walk_from_file(
    keypoints: Keypoints, video: Video | None, fps: float | None = None, clean: Cleaner = clean_walk
) -> Walk:
    """The walk in a keypoint file, which must lie on the horse in its video. `fps` times one that has none."""
    if video is None:
        return clean(keypoints, keypoints.frames / fps if fps else None)
    frames = keypoints.frames_in_video(len(video.times_s))
    if frames[-1] >= len(video.times_s):
        raise UnusableWalk(
            f"Its keypoint file runs to frame {frames[-1]}, and its video has only "
            f"{len(video.times_s)} frames. Import the keypoints made from this video."
        )
    walk = clean(keypoints.stretched(video.stretch), video.times_s[frames])
    during = _frames_during(walk, video)
    clip = video.clip(during[:FRAMES_COMPARED])
    if not np.all(np.median(walk.framing.centre, axis=0) * clip.zoom < clip.images[0].shape[1::-1]):
        raise UnusableWalk(
            "Its keypoints lie outside its video's picture. Import the video at the size that they were made from."
        )
    if misses_the_horse(keypoints, clip):
        raise UnusableWalk(MISMATCH)
    return walk


def _nearest_in_phase(walk: Walk, times_s: Floats) -> NDArray[np.intp]:
    """For each of `PHASES` even steps through the stride, the closest of the given moments."""
    phase = walk.phase_at(times_s)
    offset = (phase - np.arange(PHASES)[:, None] / PHASES + 0.5) % 1 - 0.5
    return np.asarray(np.abs(offset).argmin(axis=1))


def _horse_crop(walk: Walk, frame: Frame, height_px: float) -> Image:
    row = int(np.abs(walk.times_s - frame.time_s).argmin())
    return frame.warp(walk.framing.crop_matrix(row, height_px), crop_size(height_px))


def _stride_frames(walk: Walk, video: Video) -> list[Frame]:
    """The horse through one stride, and last a frame from midway through the walk."""
    during = _frames_during(walk, video)
    numbers = [*during[_nearest_in_phase(walk, video.times_s[during])], during[len(during) // 2]]
    frames = video.reduced_frames(numbers)
    return [min(frames, key=lambda frame: abs(frame.number - number)) for number in numbers]


def _scene(features: Embedding, picture: Image, horse_height_px: float) -> Embedding:
    """Backdrop, then light and distance on a like scale, so that k-means weighs all three."""
    colour = picture.mean(axis=(0, 1)) / 255
    distance = np.log(picture.shape[0] / horse_height_px)
    conditions = 10 * np.array([*colour, colour.mean(), picture.std() / 255, distance])
    return np.concatenate([features.mean(axis=(1, 2)), conditions]).astype(np.float32)


def extract_views(walk: Walk, video: Video | None) -> WalkViews:
    frame_times_s = np.arange(walk.times_s[0], walk.times_s[-1], 1 / WORKING_FPS)
    phase_times_s = walk.stride_start_s + walk.stride_s * np.arange(PHASES) / PHASES
    recurrence, field = recurrence_plot(walk), angular_field(walk)

    images = [np.dstack([grey] * 3) for grey in (recurrence, field)]
    images += draw_poses(walk.poses_at(phase_times_s))
    portrait = images[2]
    if video is not None:
        *stride, midway = _stride_frames(walk, video)
        horse_height_px = float(np.median(walk.framing.height)) * midway.zoom
        portrait = _horse_crop(walk, midway, min(horse_height_px, _PORTRAIT_HEIGHT_PX))
        images += [*(_horse_crop(walk, frame, INPUT_SIZE[1] / 2) for frame in stride), midway.picture()]
    features = embed_images(images)

    embeddings = {view: np.full(width, np.nan, np.float32) for view, width in WIDTHS.items()}
    embeddings["recurrence_plot"] = features[0].ravel()
    embeddings["angular_field"] = features[1].ravel()
    embeddings["keypoint_video"] = mean_and_spread(features[2 : 2 + PHASES])
    embeddings["gait"] = measure(walk).vector()
    if video is not None:
        embeddings["raw_video"] = mean_and_spread(features[2 + PHASES : -1])
        embeddings[SCENE] = _scene(features[-1], images[-1], horse_height_px)
    return WalkViews(
        embeddings,
        encode_clip(draw_poses(walk.poses_at(frame_times_s)), WORKING_FPS),
        encode_png(recurrence),
        encode_png(field),
        encode_jpeg(portrait),
    )
