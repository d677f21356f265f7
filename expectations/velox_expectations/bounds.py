"""The kind of expectation that the suites of results and catalogues are made of."""

from typing import Any

FEW_ROWS = 20
"""A share of fewer rows than this says nothing about a file."""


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
