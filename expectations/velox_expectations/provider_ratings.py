"""What a file of a ratings provider's answers must look like as a whole."""

from typing import Any


def provider_ratings_suite() -> list[Any]:
    """Expectations on a profile with a row per file."""
    import great_expectations.expectations as gxe

    return [
        gxe.ExpectColumnValuesToBeBetween(
            column="rated_share",
            min_value=0.5,
            description="Only {rated_share:.0%} of the horses with a start have a raw_rating. "
            "Fill that column, and import the file again.",
        ),
        gxe.ExpectColumnValuesToBeBetween(
            column="median_rating",
            min_value=0.02,
            max_value=20,
            description="The median raw_rating is {median_rating:g}, which is another scale, such as a handicap mark. "
            "Give the prize-money index, on which the average horse is 1.",
        ),
    ]
