"""What a file of dividends or of pools must look like as a whole. Faults of single rows are the reader's to find."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from velox_expectations.bounds import FEW_ROWS, between, mostly_readable, share

if TYPE_CHECKING:
    import pandas as pd

_PER = "Dividends are per unit, stake included: give the ticket that they are for, as in --per 10 or --per 2."


def profile(figures: Sequence[Mapping[str, Any]]) -> "pd.DataFrame":
    """A row per file, from its counts and medians."""
    import pandas as pd

    if not figures:
        return pd.DataFrame({"file_id": []})
    files = pd.DataFrame(figures).astype(float)
    files = files.assign(rejected_share=share(files["rejected"], files["rows"]))
    if "steps" in files:
        return files.assign(falling_share=share(files["falls"], files["steps"]))
    return files.assign(
        usual_win=files["usual_win"].where(files["wins"] >= FEW_ROWS),
        times_odds=files["times_odds"].where(files["priced"] >= 5),
    )


def dividend_suite() -> list[Any]:
    return [
        mostly_readable(),
        between("usual_win", None, 25, "Its usual win dividend is {usual_win:,.1f}. " + _PER),
        between("times_odds", 0.6, 1.6, "Its win dividends are {times_odds:,.1f} times the winners' odds. " + _PER),
    ]


def pool_suite() -> list[Any]:
    return [
        mostly_readable(),
        between(
            "falling_share",
            None,
            0.2,
            "{falling_share:.0%} of its amounts are less than at the time before. "
            "Give all the money in the pool so far, not the odds or what has just come in.",
        ),
    ]
