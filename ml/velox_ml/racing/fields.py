"""Races as arrays: a row per runner, with each race's runners together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_RACES_A_PIECE = 32


def column(table: pa.Table, name: str) -> np.ndarray:
    """As floats, with NaN where unknown."""
    return table[name].cast(pa.float64()).to_numpy()


def codes_of(keys: pa.ChunkedArray) -> np.ndarray:
    """Keys numbered from 1 as they first appear, with 0 for none."""
    return pc.dictionary_encode(keys.combine_chunks()).indices.fill_null(-1).to_numpy() + 1


def starts_of(groups: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.diff(groups, prepend=groups[:1] - 1))


@dataclass(frozen=True)
class Races:
    """Arithmetic within races."""

    starts: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, race_no: np.ndarray) -> "Races":
        starts = starts_of(race_no)
        return cls(starts, np.diff(starts, append=len(race_no)))

    def __len__(self) -> int:
        return len(self.starts)

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, axis=0)

    def highest(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.starts, axis=0)

    def each(self, values: np.ndarray) -> np.ndarray:
        """A value for each race, repeated for its runners."""
        return np.repeat(values, self.sizes, axis=0)

    def shares(self, values: np.ndarray) -> np.ndarray:
        return values / self.each(self.total(values))

    def softmax(self, scores: np.ndarray) -> np.ndarray:
        return self.shares(np.exp(np.maximum(scores - self.each(self.highest(scores)), -50)))

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Less the race's mean. An unknown value counts as that mean."""
        known = ~np.isnan(values)
        filled = np.where(known, values, 0)
        mean = self.total(filled) / np.maximum(self.total(known.astype(filled.dtype)), 1)
        return np.where(known, filled - self.each(mean), 0)


@dataclass(frozen=True)
class Fields:
    """What models learn from and predict for. Only `position` and `won` are not known before the race."""

    run_no: np.ndarray
    race_no: np.ndarray
    day: np.ndarray
    names: list[str]
    values: np.ndarray
    """A column for each name, with NaN where unknown. None of them reads the race's own odds."""
    keys: np.ndarray
    """Jockey, trainer, and the draw at the course and distance, for embeddings. 0 where unknown."""
    odds: np.ndarray
    public: np.ndarray
    """NaN throughout a race in which any runner has no odds."""
    position: np.ndarray
    won: np.ndarray
    """A share of the win. 0 throughout a race that is yet to be run, or whose result lacks some starter."""

    def __len__(self) -> int:
        return len(self.run_no)

    @cached_property
    def races(self) -> Races:
        return Races.of(self.race_no)

    @property
    def priced(self) -> np.ndarray:
        return ~np.isnan(self.public)

    @property
    def decided(self) -> np.ndarray:
        """The runners of races that have a winner and a loser, and so can be learned from and scored."""
        return self.races.each((self.races.total(self.won) > 0) & (self.races.sizes > 1))

    def columns(self, names: Sequence[str]) -> np.ndarray:
        return self.values.take([self.names.index(name) for name in names], axis=1)

    def where(self, rows: np.ndarray | slice) -> "Fields":
        """Some of the races, each whole."""
        arrays = ("run_no", "race_no", "day", "values", "keys", "odds", "public", "position", "won")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    def pieces(self) -> Iterator["Fields"]:
        """A few races at a time. Their features fit the processor's cache, where arithmetic is several times faster."""
        cuts = [0, *self.races.starts[_RACES_A_PIECE::_RACES_A_PIECE], len(self)]
        return (self.where(slice(*ends)) for ends in pairwise(cuts))

    def latest(self, races: int) -> "Fields":
        return self.where(slice(self.races.starts[-races], None)) if len(self.races) > races else self
