"""The gait measures by name. Importing this module loads the standard library only."""

MEASURES: tuple[str, ...] = (
    "stride_s",
    "stride_length_body",
    "stride_length_height",
    "speed_body_s",
    "duty_factor",
    "overtrack_body",
    "limb_phase",
    "fore_swing_deg",
    "hind_swing_deg",
    "knee_range_deg",
    "hock_range_deg",
    "fore_fetlock_range_deg",
    "hind_fetlock_range_deg",
    "head_nod_body",
    "step_symmetry",
    "stance_symmetry",
)
