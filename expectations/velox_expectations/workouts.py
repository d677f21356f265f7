"""What a file of workouts must look like as a whole."""

from typing import Any

from velox_expectations.bounds import mostly_readable


def workouts_suite() -> list[Any]:
    """A wrong unit of distance or time makes every row's speed impossible, and so fails this too."""
    return [mostly_readable()]
