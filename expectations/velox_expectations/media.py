"""What a landed walk, photo or scan must satisfy. A figure that a file does not have passes."""

from typing import Any


def media_suite() -> list[Any]:
    from great_expectations.expectations import ExpectColumnValuesToBeBetween as Between
    from great_expectations.expectations import ExpectColumnValuesToBeInSet as InSet

    return [
        InSet(
            column="hip_known",
            value_set=[True],
            description='The catalogue of "{sale}" has no hip {hip}. Correct the name or the manifest.',
        ),
        Between(
            column="frame_rate",
            min_value=5,
            max_value=1000,
            description="Motion cannot be followed at {frame_rate:.3g} frames a second. "
            "Give the true rate with --fps, or film it again.",
        ),
        # A day's grace, for a camera in a time zone ahead of this machine's.
        Between(
            column="days_ago",
            min_value=-1,
            description="Its date, {taken}, lies in the future. Give the true one with --taken.",
        ),
        Between(
            column="age_years",
            min_value=0,
            description="Its date, {taken}, is before hip {hip} was foaled. Check the hip, or give --taken.",
        ),
        Between(
            column="shorter_side_px",
            min_value=100,
            description="It is only {shorter_side_px:.0f} pixels on its shorter side. Import the original.",
        ),
        Between(
            column="placed_share",
            min_value=0,
            strict_min=True,
            description="None of its points is placed. Import the video alone, or track it again.",
        ),
        Between(
            column="top_likelihood",
            max_value=1.001,
            description="Its likelihoods run to {top_likelihood:.4g}, not 1, so its numbers were changed "
            "in saving. Use the file that DeepLabCut wrote.",
        ),
    ]
