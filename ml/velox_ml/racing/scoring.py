"""How good win probabilities were: McFadden's R², its gain over the public, strike rate and flat-stake return."""

from dataclasses import dataclass, replace
from math import inf, nan

import numpy as np

from velox_ml.racing.fields import Fields

_Z95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    """Its standard error, with races as the independent units."""
    least: float = -inf
    """What it cannot be below."""

    @property
    def low(self) -> float:
        return float(np.maximum(self.value - _Z95 * self.error, self.least))

    @property
    def high(self) -> float:
        return self.value + _Z95 * self.error

    def with_interval(self) -> tuple[float, float, float]:
        return self.value, self.low, self.high


@dataclass(frozen=True)
class Betting:
    """One unit to win, at the final odds, on each runner whose chance times its odds is above the threshold."""

    threshold: float = 1.0
    top_pick_only: bool = False


@dataclass(frozen=True)
class Score:
    races: int
    r2: Estimate
    gain: Estimate
    """Over the public, on the races that have odds."""
    top_pick: Estimate
    bets: int
    roi: Estimate


def ratio(part: np.ndarray, whole: np.ndarray) -> Estimate:
    """The ratio of two sums over races, with its error by the delta method."""
    counted, total = np.count_nonzero(whole), whole.sum()
    if not counted:
        return Estimate(nan, nan)
    value = float(part.sum() / total)
    spread = np.sum((part - value * whole) ** 2) * counted / (counted - 1) if counted > 1 else nan
    return Estimate(value, float(np.sqrt(spread) / total))


def log_chances(fields: Fields, chances: np.ndarray) -> np.ndarray:
    """The log of each race's winner's chance; in a dead heat, the winners' mean."""
    return fields.races.total(fields.won * np.log(chances))


def gain(fields: Fields, chances: np.ndarray, over: np.ndarray) -> Estimate:
    """The difference in R² between two sets of chances, paired by race."""
    return ratio(log_chances(fields, chances) - log_chances(fields, over), np.log(fields.races.sizes))


def score(fields: Fields, chances: np.ndarray, betting: Betting | None = None) -> Score:
    """Of the decided races that have chances. Joint top picks share the credit, and a dead heat splits the stake."""
    betting = betting or Betting()
    scored = fields.decided & ~np.isnan(chances)
    fields, chances = fields.where(scored), chances[scored]
    races, priced = fields.races, fields.priced
    top = chances >= races.each(races.highest(chances)) * (1 - 1e-12)
    backed = priced & (chances * fields.odds > betting.threshold + 1e-9) & (top | (not betting.top_pick_only))
    profit = np.where(backed, fields.won * fields.odds - 1, 0)
    return Score(
        races=len(races),
        r2=gain(fields, chances, races.shares(np.ones(len(fields)))),
        gain=gain(fields.where(priced), chances[priced], fields.public[priced]),
        top_pick=ratio(races.total(races.shares(top * 1.0) * (fields.won > 0)), np.ones(len(races))),
        bets=int(backed.sum()),
        roi=replace(ratio(races.total(profit), races.total(backed * 1.0)), least=-1.0),
    )
