"""What a file of race results must look like as a whole. Faults of single rows are the reader's to find."""

from typing import TYPE_CHECKING, Any

from velox_expectations.bounds import Figures, between, mostly_readable, profile_of, share

if TYPE_CHECKING:
    import pandas as pd


def profile(figures: Figures) -> "pd.DataFrame":
    return profile_of(
        figures,
        tied_share=lambda files: share(files["finishers"] - files["places"], files["finishers"]),
        finishing_share=lambda files: share(files["flat_finishers"], files["flat_starts"]),
    )


def suite() -> list[Any]:
    units = "Name its unit in a layout, or correct the column."
    merged = "so several races seem to share one name. Give each race of a day and course its own."
    return [
        mostly_readable(),
        between("largest_field", None, 60, "One race has {largest_field:.0f} starters, " + merged),
        between("tied_share", None, 0.3, "{tied_share:.0%} of its finishers repeat a place, " + merged),
        between(
            "finishing_share",
            0.5,
            None,
            "Only {finishing_share:.0%} of its flat runners finish. Check the column of positions.",
        ),
        between("distance_m", 200, 7500, "Its usual distance is {distance_m:,.0f} m. " + units),
        between("weight_lb", 85, 200, "Its usual weight carried is {weight_lb:,.0f} lb. " + units),
        between("speed_m_s", 8, 25, "Its distances and times make {speed_m_s:,.1f} m a second. " + units),
        between("age", 1, 15, "Its usual runner is {age:.0f} years old. Check the dates and the ages."),
    ]
