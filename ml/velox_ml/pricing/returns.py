"""A ledger's returns, pool by pool."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.pricing.backtest import Entry, Ledger
from velox_ml.pricing.pools import POOLS

_RESAMPLES = 4000
# Resampling a handful of days, or of wins, gives an interval that is far too narrow.
_LEAST_DAYS, _LEAST_WINS = 10, 5


@dataclass(frozen=True)
class Returns:
    pool: str
    races: int
    bets: int
    wins: int
    staked: float
    profit: float
    promised: float
    """The expected profit on each unit staked."""
    roi: float
    roi_low: float
    roi_high: float
    """A 95% interval, from a bootstrap over race days."""
    drawdown: float
    """The deepest fall from a peak, as a share of the whole bankroll at that peak."""
    pool_sizes: str | None
    """imported, partly or none. Without them, bets do not move their own dividends."""


def summarise(ledger: Ledger) -> list[Returns]:
    """A row for each pool that was on offer, and one for all."""
    return [_returns(ledger, pool) for pool in [*POOLS, "all"] if ledger.offered[pool]]


def profit_curve(ledger: Ledger, pool: str = "all") -> tuple[list[dt.date], np.ndarray]:
    """For each race with a bet in any pool, its date and this pool's profit up to it."""
    races = {id(entry.race): entry.race.date for entry in ledger.entries}
    row_of = {race: row for row, race in enumerate(races)}
    entries = _in_pool(ledger, pool)
    rows = np.array([row_of[id(entry.race)] for entry in entries], int)
    return list(races.values()), np.bincount(rows, [entry.settled.profit for entry in entries], len(races)).cumsum()


def drawdowns(ledger: Ledger, pool: str = "all") -> np.ndarray:
    """After each race of `profit_curve`."""
    own, whole = (np.append(0, profit_curve(ledger, each)[1]) for each in (pool, "all"))
    peak = np.maximum.accumulate(np.where(own == np.maximum.accumulate(own), np.arange(len(own)), 0))
    return ((own[peak] - own) / np.maximum(ledger.bankroll + whole[peak], 1e-9))[1:]


def _in_pool(ledger: Ledger, pool: str) -> list[Entry]:
    return [each for each in ledger.entries if pool in ("all", each.settled.bet.pool)]


def _returns(ledger: Ledger, pool: str) -> Returns:
    entries = [entry for entry in _in_pool(ledger, pool) if entry.settled.outcome != "refunded"]
    if not entries:
        return Returns(pool, ledger.offered[pool], 0, 0, 0.0, 0.0, math.nan, math.nan, math.nan, math.nan, 0.0, None)
    stakes, promises, profits = np.array(
        [(each.settled.bet.stake, each.settled.bet.expected_profit, each.settled.profit) for each in entries]
    ).T
    wins, staked = sum(entry.settled.outcome == "won" for entry in entries), float(stakes.sum())
    low, high = _interval(entries, stakes, profits) if wins >= _LEAST_WINS else (math.nan, math.nan)
    sized = {entry.sized for entry in entries}
    return Returns(
        pool=pool,
        races=ledger.offered[pool],
        bets=len(entries),
        wins=wins,
        staked=staked,
        profit=float(profits.sum()),
        promised=float(promises.sum()) / staked,
        roi=float(profits.sum()) / staked,
        roi_low=low,
        roi_high=high,
        drawdown=float(drawdowns(ledger, pool).max()),
        pool_sizes="partly" if len(sized) > 1 else "imported" if True in sized else "none",
    )


def _interval(entries: Sequence[Entry], stakes: np.ndarray, profits: np.ndarray) -> tuple[float, float]:
    """Bets of one race win and lose together, and a day's races share a track, so whole days are drawn."""
    day = np.unique([entry.race.date.toordinal() for entry in entries], return_inverse=True)[1]
    staked, made = np.bincount(day, stakes), np.bincount(day, profits)
    if len(staked) < _LEAST_DAYS:
        return math.nan, math.nan
    drawn = np.random.default_rng(0).integers(len(staked), size=(_RESAMPLES, len(staked)))
    low, high = np.quantile(made[drawn].sum(axis=1) / staked[drawn].sum(axis=1), [0.025, 0.975])
    return float(low), float(high)
