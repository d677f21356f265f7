"""The gait measures, and how far each can be relied on. Importing this loads the standard library only."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MeasureNote:
    """The figures are those of benchmarks/gait_repeatability.py on the Auburn horses, and a test holds them to it."""

    title: str
    shown_as: str
    repeatability: float
    at_one_speed: float | None
    within_sd: float


NOTES = {
    "stride_s": MeasureNote("Stride time, s", ".2f", 0.41, 0.46, 0.089),
    "stride_length_body": MeasureNote("Stride length, body lengths", ".2f", 0.43, 0.45, 0.082),
    "duty_factor": MeasureNote("Duty factor", ".2f", 0.49, 0.40, 0.020),
    "stride_length_height": MeasureNote("Stride length, withers heights", ".2f", 0.36, 0.31, 0.105),
    "speed_body_s": MeasureNote("Speed, body lengths a second", ".2f", 0.42, None, 0.075),
    "overtrack_body": MeasureNote("Overtrack, body lengths", ".2f", 0.73, 0.73, 0.036),
    "limb_phase": MeasureNote("Limb phase", ".2f", 0.67, 0.69, 0.021),
    "fore_swing_deg": MeasureNote("Foreleg swing, degrees", ".0f", 0.22, 0.17, 3.9),
    "hind_swing_deg": MeasureNote("Hind leg swing, degrees", ".0f", 0.29, 0.28, 4.6),
    "knee_range_deg": MeasureNote("Knee range, degrees", ".0f", 0.12, 0.12, 5.4),
    "hock_range_deg": MeasureNote("Hock range, degrees", ".0f", 0.15, 0.15, 5.6),
    "fore_fetlock_range_deg": MeasureNote("Fore fetlock range, degrees", ".0f", 0.08, 0.07, 6.9),
    "hind_fetlock_range_deg": MeasureNote("Hind fetlock range, degrees", ".0f", 0.33, 0.36, 6.4),
    "head_nod_body": MeasureNote("Head nod, body lengths", ".3f", 0.49, 0.41, 0.013),
    "step_symmetry": MeasureNote("Symmetry of step times", ".2f", -0.02, -0.03, 0.023),
    "stance_symmetry": MeasureNote("Symmetry of stance times", ".2f", 0.11, 0.11, 0.020),
}
# Stored features are in this order, so a change to it needs a new extractor version.
MEASURES: tuple[str, ...] = tuple(NOTES)
