"""Matches between descriptions, and the user's decisions on them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Literal, TypeVar

import pyarrow as pa

from velox_ml.identity.evidence import Description
from velox_ml.identity.names import match_id

Status = Literal["linked", "doubtful", "accepted", "rejected"]
Described = TypeVar("Described", bound=Description)


@dataclass(frozen=True)
class Decision:
    """A user's word on two descriptions, named by their keys. It outranks all evidence."""

    left: str
    right: str
    same: bool


@dataclass(frozen=True)
class Match:
    left: str
    right: str
    status: Status
    reason: str


def match_table(matches: Iterable[Match]) -> pa.Table:
    rows = [(match_id(m.left, m.right), m.left, m.right, m.status, m.reason) for m in matches]
    names = ("match_id", "left_key", "right_key", "status", "reason")
    return pa.table({name: pa.array([row[i] for row in rows], pa.string()) for i, name in enumerate(names)})


def descriptions(kind: type[Described], table: pa.Table) -> list[Described]:
    """The rows of a table that has a column for each field of `kind`."""
    columns = (table[field.name] for field in fields(kind))
    # Arrow makes Python dates many times more slowly than NumPy does.
    values = (c.to_numpy().tolist() if pa.types.is_date(c.type) else c.to_pylist() for c in columns)
    return [kind(*row) for row in zip(*values, strict=True)]
