"""What a catalogue must look like as a whole. Faults of single rows are the reader's to find."""

from typing import TYPE_CHECKING, Any

from velox_expectations.bounds import Figures, between, mostly_readable, profile_of, share

if TYPE_CHECKING:
    import pandas as pd


def profile(figures: Figures) -> "pd.DataFrame":
    return profile_of(
        figures,
        described_share=lambda files: share(files["described"], files["lots"]),
        own_dam_share=lambda files: share(files["own_dams"], files["lots"]),
    )


def suite() -> list[Any]:
    return [
        mostly_readable(),
        between(
            "described_share",
            0.5,
            None,
            "Only {described_share:.0%} of its lots have a name, a sire or a dam. Export those columns too.",
        ),
        between(
            "own_dam_share",
            None,
            0.1,
            "{own_dam_share:.0%} of its lots have one name for sire and dam. Correct the columns or the layout.",
        ),
        between("age", 0, 20, "Its usual lot is {age:.0f} years old at the sale. Check --date and --born."),
    ]
