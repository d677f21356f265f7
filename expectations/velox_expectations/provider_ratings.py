"""What a file of a ratings provider's answers must look like as a whole."""

from typing import Any

from velox_expectations.bounds import between


def provider_ratings_suite() -> list[Any]:
    """Expectations on a profile with a row per file."""
    return [
        between(
            "rated_share",
            0.5,
            None,
            "Only {rated_share:.0%} of the horses with a start have a raw_rating. "
            "Fill that column, and import the file again.",
        ),
        between(
            "median_rating",
            0.02,
            20,
            "The median raw_rating is {median_rating:g}, which is another scale, such as a handicap mark. "
            "Give the prize-money index, on which the average horse is 1.",
        ),
    ]
