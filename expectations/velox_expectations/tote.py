"""What a file of dividends or of pools must look like as a whole. Faults of single rows are the reader's to find."""

from typing import TYPE_CHECKING, Any

from velox_expectations.bounds import FEW_ROWS, Figures, between, mostly_readable, profile_of, share

if TYPE_CHECKING:
    import pandas as pd

_PER = "Dividends are per unit, stake included: give the ticket that they are for, as in --per 10 or --per 2."


def dividend_profile(figures: Figures) -> "pd.DataFrame":
    return profile_of(
        figures,
        usual_win=lambda files: files["usual_win"].where(files["wins"] >= FEW_ROWS),
        times_odds=lambda files: files["times_odds"].where(files["priced"] >= 5),
    )


def pool_profile(figures: Figures) -> "pd.DataFrame":
    return profile_of(figures, falling_share=lambda files: share(files["falls"], files["steps"]))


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
