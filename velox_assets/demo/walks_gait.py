"""A simulated horse's four-beat walk, as joint positions over time.

Lengths are withers heights; x points the way the horse walks, and y up from the ground.
"""

from dataclasses import dataclass

import numpy as np

from velox_ml.pose.keypoints import Floats

# The share of a stride after the left hind at which each hoof lands: a lateral sequence.
FOOTFALLS = {"LeftHind": 0.0, "LeftFront": 0.25, "RightHind": 0.5, "RightFront": 0.75}


@dataclass(frozen=True)
class Gait:
    stride_s: float
    sweep: float
    """How far the body travels over a planted hoof."""
    duty_factor: float
    lift: float
    nod: float
    neck_rad: float
    trunk: float

    @property
    def speed(self) -> float:
        return self.sweep / (self.duty_factor * self.stride_s)


def draw_gait(trace: float, rng: np.random.Generator) -> Gait:
    """A good walker takes a longer, slower, lower stride, and uses its neck more."""
    quality = np.clip(trace + 0.3 * rng.standard_normal(6), -3.2, 3.2)
    return Gait(
        stride_s=1.12 + 0.08 * quality[0],
        sweep=0.62 + 0.075 * quality[1],
        duty_factor=0.63 - 0.015 * quality[2],
        lift=0.09 - 0.008 * quality[3],
        nod=0.07 + 0.015 * quality[4],
        neck_rad=0.55 - 0.1 * quality[5],
        trunk=rng.normal(0.72, 0.012),
    )


def _xy(x: Floats | float, y: Floats | float) -> Floats:
    return np.stack(np.broadcast_arrays(x, y), axis=-1)


def _leg(gait: Gait, name: str, phase: Floats, root: Floats) -> dict[str, Floats]:
    is_fore = name.endswith("Front")
    phase = (phase - FOOTFALLS[name]) % 1
    stance = np.minimum(phase / gait.duty_factor, 1)
    swing = np.maximum(phase - gait.duty_factor, 0) / (1 - gait.duty_factor)
    # A planted hoof moves back at exactly the body's speed, so it stands still on the ground.
    reach = gait.sweep * (0.5 - stance + (1 - np.cos(np.pi * swing)) / 2)
    flexion = np.sin(np.pi * swing**0.8)
    hoof = _xy(root[:, 0] + reach - (0.0 if is_fore else 0.04), gait.lift * flexion)
    pastern_rad = 0.35 + 0.9 * reach - 1.5 * flexion
    fetlock = hoof + 0.1 * _xy(-np.sin(pastern_rad), np.cos(pastern_rad))
    bend = 0.1 * flexion if is_fore else -0.09 - 0.05 * flexion
    middle = fetlock + 0.45 * (root - fetlock) + _xy(bend, 0.02 * flexion)
    middle_name = name.replace("Front", "Knee").replace("Hind", "Hock")
    return {f"{name}Root": root, middle_name: middle, f"{name}Fetlock": fetlock, f"{name}Hoof": hoof}


def joint_positions(gait: Gait, phase: Floats) -> dict[str, Floats]:
    """Each joint's (x, y) relative to the ground under the trunk; `phase` counts strides."""
    step = 4 * np.pi * phase
    withers = _xy(gait.trunk / 2, 1 + 0.012 * np.cos(step - 1))
    hip = _xy(-gait.trunk / 2, 0.98 - 0.018 * np.cos(step - 1))
    neck_rad = gait.neck_rad + gait.nod * np.sin(step)
    poll = withers + 0.5 * _xy(np.cos(neck_rad), np.sin(neck_rad))
    nose = poll + 0.36 * _xy(np.cos(neck_rad - 1.45), np.sin(neck_rad - 1.45))
    joints = {"Nostril": nose, "Poll": poll, "Withers": withers, "Hip": hip}
    for name in FOOTFALLS:
        root = np.add(withers, (0.02, -0.36)) if name.endswith("Front") else np.add(hip, (-0.02, -0.3))
        joints |= _leg(gait, name, phase, root)
    return joints
