"""A walk drawn as points and bones on black, with coat, light and backdrop stripped away."""

import cv2
import numpy as np

from velox_ml.pose.framing import Framing, crop_size, move_points
from velox_ml.pose.keypoints import Floats
from velox_ml.pose.skeleton import LEGS, POINTS
from velox_ml.video.colour import Image

HEIGHT_PX = 72
_SUBPIXEL_BITS = 4
_CHAINS = (
    (("withers", *LEGS["far_fore"]), (60, 110, 255)),
    (("hip", *LEGS["far_hind"]), (40, 200, 120)),
    (("nose", "poll", "withers", "hip"), (235, 235, 235)),
    (("withers", *LEGS["near_fore"]), (255, 80, 60)),
    (("hip", *LEGS["near_hind"]), (255, 210, 40)),
)
_TO_CANVAS = Framing(np.zeros((1, 2)), np.ones(1), np.ones(1)).crop_matrix(0, HEIGHT_PX)


def draw_poses(poses: Floats) -> list[Image]:
    """An RGB frame for each of a walk's poses."""
    width, height = crop_size(HEIGHT_PX)
    frames = [np.zeros((height, width, 3), np.uint8) for _ in poses]
    for names, colour in _CHAINS:
        chain = poses[:, [POINTS.index(name) for name in names]]
        chain = move_points(chain[:, np.isfinite(chain).all(axis=(0, 2))], _TO_CANVAS)
        pixels = np.rint(chain * 2**_SUBPIXEL_BITS).astype(np.int32, order="C")
        for frame, joints in zip(frames, pixels, strict=True):
            cv2.polylines(frame, [joints], False, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
            for joint in joints.tolist():
                cv2.circle(frame, joint, 3 << _SUBPIXEL_BITS, colour, -1, cv2.LINE_8, _SUBPIXEL_BITS)
    return frames
