"""The kinds of pool, and how a combination is written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass


class PricingError(ValueError):
    """Input that cannot be priced. The message names the cause and the cure."""


@dataclass(frozen=True)
class Pool:
    name: str
    picks: int
    """The numbers in one combination."""
    ordered: bool = True
    places: int = 0
    """For place and show: how many horses are paid, unless the tote says otherwise."""
    legs: int = 1


POOLS = {
    pool.name: pool
    for pool in [
        Pool("win", 1),
        Pool("place", 1, places=2),
        Pool("show", 1, places=3),
        Pool("quinella", 2, ordered=False),
        Pool("exacta", 2),
        Pool("trio", 3, ordered=False),
        Pool("trifecta", 3),
        Pool("superfecta", 4),
        Pool("double", 2, legs=2),
        *(Pool(f"pick{legs}", legs, legs=legs) for legs in range(3, 7)),
    ]
}


def find_pool(name: str) -> Pool:
    if name not in POOLS:
        raise PricingError(f'There is no pool "{name}". Use one of {", ".join(POOLS)}.')
    return POOLS[name]


def entry_of(number: str) -> str:
    """The number that a runner is backed under: 1A runs coupled with 1."""
    return match[1] if (match := re.fullmatch(r"(\d+)[A-Za-z]", number)) else number


def in_card_order(numbers: Iterable[str]) -> list[str]:
    return sorted(numbers, key=lambda number: (len(number), number))


def combination_name(pool: Pool, numbers: Iterable[str]) -> str:
    """As 2-4-3. Where the order does not count, the numbers rise."""
    return "-".join(numbers if pool.ordered else in_card_order(numbers))
