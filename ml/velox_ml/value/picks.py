"""How a handful of picked lots turned out."""

import math

_Z = 1.96


def rate_interval(hits: int, tries: int) -> tuple[float, float]:
    """Wilson's (1927) 95% interval, which stays honest with no hits at all."""
    middle = (hits + _Z**2 / 2) / (tries + _Z**2)
    half = _Z * math.sqrt(hits * (tries - hits) / tries + _Z**2 / 4) / (tries + _Z**2)
    return max(middle - half, 0.0), min(middle + half, 1.0)
