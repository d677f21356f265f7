"""The profiles and expectations that the suites of tables are made of."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

Figures = Sequence[Mapping[str, Any]]
"""Each file's counts and medians, with its `file_id`, its `rows` and how many were `rejected`."""

FEW_ROWS = 20
"""A share of fewer rows than this says nothing about a file."""


def profile_of(figures: Figures, **derived: Callable[["pd.DataFrame"], Any]) -> "pd.DataFrame":
    """A row per file: its figures, its `rejected_share`, and the columns derived from them."""
    import pandas as pd

    if not figures:
        return pd.DataFrame({"file_id": []})
    files = pd.DataFrame(figures).astype(float)
    return files.assign(rejected_share=share(files["rejected"], files["rows"]), **derived)


def between(column: str, low: float | None, high: float | None, description: str) -> Any:
    """Each file's figure is within bounds, where it has that figure."""
    from great_expectations.expectations import ExpectColumnValuesToBeBetween

    return ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high, description=description)


def mostly_readable() -> Any:
    return between(
        "rejected_share",
        None,
        0.5,
        "{rejected:,.0f} of its {rows:,.0f} rows cannot be used, so none is trusted. "
        "`velox rejects` gives their reasons; correct the file or its layout.",
    )


def share(part: Any, whole: Any) -> Any:
    """One column of a profile over another, or unknown where the rows are few."""
    return (part / whole).where(whole >= FEW_ROWS)
