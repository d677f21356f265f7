"""A simulated horse in front of a camera, as keypoints whose true gait is known."""

import dataclasses

import numpy as np

from velox_assets.demo.walks_gait import Gait, joint_positions
from velox_ml.pose.keypoints import Keypoints

GAIT = Gait(stride_s=1.2, sweep=0.6, duty_factor=0.62, lift=0.08, nod=0.07, neck_rad=0.5, trunk=0.72)


def posed(phase, gait=GAIT, height_px=200, late=None):
    """The horse at each phase, crossing a fixed camera from left to right. `late` delays legs, in strides."""
    joints = joint_positions(gait, phase)
    for leg, delay in (late or {}).items():
        names = [leg.replace("Front", "Knee").replace("Hind", "Hock"), f"{leg}Fetlock", f"{leg}Hoof"]
        joints |= {name: joint_positions(gait, phase - delay)[name] for name in names}
    xy = np.stack(list(joints.values()), axis=1) * (height_px, -height_px) + (400, 900)
    xy[..., 0] += gait.speed * gait.stride_s * height_px * phase[:, None]
    return Keypoints(tuple(joints), np.arange(len(phase)), xy, np.ones(xy.shape[:2]))


def filmed(fps=30, seconds=4.0, height_px=200, gait=GAIT, late=None):
    times_s = np.arange(int(seconds * fps)) / fps
    return posed(times_s / gait.stride_s, gait, height_px, late), times_s


def by_hand(points, rng, height_px=200):
    """As a camera sees it that follows the horse loosely, shakes and zooms."""
    progress = np.linspace(0, 1, len(points.frames))[:, None, None]
    aim = points.xy[:, [points.names.index("Withers")]] * (1, 0) + 0.3 * height_px * np.sin(7 * progress) * (1, 0.1)
    shake = rng.normal(0, 0.01 * height_px, aim.shape)
    return dataclasses.replace(points, xy=(points.xy - aim - (0, 800) + shake) * (1 + 0.3 * progress) + 600)


def jittered(points, spread_px, rng):
    return dataclasses.replace(points, xy=points.xy + rng.normal(0, spread_px, points.xy.shape))


def hiding(points, *words):
    """With the points whose names hold any of the words made unsure."""
    hidden = [any(word in name for word in words) for name in points.names]
    return dataclasses.replace(points, likelihood=np.where(hidden, 0.1, points.likelihood))


def true_measures(gait):
    """From the walker's own joints, densely sampled, with none of the cleaning or fitting."""
    phase = np.linspace(0, 1, 1000, endpoint=False)
    joints = {name: xy[:, 0] + 1j * xy[:, 1] for name, xy in joint_positions(gait, phase).items()}
    body, length = 2 * abs(np.mean(joints["Withers"] - joints["Hip"])), gait.speed * gait.stride_s
    over_ground = {leg: joints[f"Left{leg}Hoof"].real + length * phase for leg in ("Front", "Hind")}
    truth = {
        "stride_s": gait.stride_s,
        "stride_length_body": length / body,
        "duty_factor": gait.duty_factor,
        "stride_length_height": length,
        "speed_body_s": gait.speed / body,
        # The left hind lands at phase 0, where the left fore stood half a stride before.
        "overtrack_body": (over_ground["Hind"][0] - (over_ground["Front"][500] - length)) / body,
        "limb_phase": 0.25,
        "head_nod_body": np.ptp((joints["Poll"] - joints["Withers"]).imag) / body,
        "step_symmetry": 1.0,
        "stance_symmetry": 1.0,
    }
    for limb, leg, top, middle in (("fore", "Front", "Withers", "Knee"), ("hind", "Hind", "Hip", "Hock")):
        chain = [joints[name] for name in (top, f"Left{middle}", f"Left{leg}Fetlock", f"Left{leg}Hoof")]
        upper, cannon, pastern = np.diff(chain, axis=0)
        truth[f"{limb}_swing_deg"] = np.ptp(np.angle(chain[-1] - chain[0], deg=True))
        truth[f"{middle.lower()}_range_deg"] = np.ptp(np.angle(cannon / upper, deg=True))
        truth[f"{limb}_fetlock_range_deg"] = np.ptp(np.angle(pastern / cannon, deg=True))
    return truth
