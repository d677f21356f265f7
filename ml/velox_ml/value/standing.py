"""Where a lot stands among the others of its sale: for its price, and in its walk."""

from dataclasses import dataclass

import numpy as np

from velox_ml.gait.names import MEASURES, NOTES
from velox_ml.gait.repeatability import at_one_speed, repeatability

REPEATS_AT = 0.6
GOOD_VALUE_AT = 1.5
FEWEST_RANKED = 10
FEWEST_FILMED_TWICE = 20
_PEER_SHARE, _FEWEST_PEERS = 0.2, 15
_SPEED = MEASURES.index("speed_body_s")


def share_below(values: np.ndarray) -> np.ndarray:
    """The share of the other lots that each is above, ties counting half. NaN where it, or too many, are unknown."""
    known = np.sort(values[np.isfinite(values)])
    if len(known) < FEWEST_RANKED:
        return np.full(len(values), np.nan)
    below = (np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right") - 1) / 2
    return np.where(np.isfinite(values), below / (len(known) - 1), np.nan)


def value_for_price(chance: np.ndarray, price: np.ndarray) -> np.ndarray:
    """Each lot's chance over the mean chance of the fifth of the sale that is nearest it in price.

    Chance per dollar would only list the cheapest lots, since prices span a thousandfold and chances do not.
    """
    value, known = np.full(len(chance), np.nan), np.flatnonzero(np.isfinite(chance + price))
    if len(known) < _FEWEST_PEERS:
        return value
    known = known[np.argsort(price[known], kind="stable")]
    prices, peers = price[known], max(_FEWEST_PEERS, round(_PEER_SHARE * len(known)))
    # Lots of one price share one set of peers.
    first, after = np.searchsorted(prices, prices, "left"), np.searchsorted(prices, prices, "right")
    start = ((first + after - peers) // 2).clip(0, len(known) - peers)
    start, end = np.minimum(start, first), np.maximum(start + peers, after)
    total = np.concatenate([[0], np.cumsum(chance[known])])
    value[known] = chance[known] * (end - start) / (total[end] - total[start])
    return value


def looks_cheap(value: np.ndarray, price: np.ndarray, promising: np.ndarray) -> np.ndarray:
    """The cheaper half of the promising lots, where they also beat others of their price.

    A poor chance is no bargain for being the best among the cheap, and nor is the top lot for being the best.
    """
    priced = promising & np.isfinite(price)
    return priced & (price <= np.median(price[priced])) & (value >= GOOD_VALUE_AT) if priced.any() else priced


@dataclass(frozen=True)
class GaitStanding:
    name: str
    repeatability: float | None
    """Allowing for speed. None for speed itself, which the handler sets."""
    horses: int
    """How many lots of this sale that figure comes from; 0 where it is the published one."""
    values: np.ndarray
    """Each lot's mean over its walks."""
    share_below: np.ndarray
    """All NaN for a measure that does not repeat."""


def gait_standings(measures: np.ndarray, lot: np.ndarray, lots: int) -> list[GaitStanding]:
    """`measures` has a row per walk, in the order of `MEASURES`, and `lot` says whose each walk is."""

    def by_lot(values: np.ndarray) -> np.ndarray:
        known = np.isfinite(values)
        count = np.bincount(lot[known], minlength=lots)
        return np.bincount(lot[known], values[known], lots) / np.where(count, count, np.nan)

    standings, speeds = [], measures[:, _SPEED].astype(float)
    for name, values in zip(MEASURES, measures.T.astype(float), strict=True):
        note, compared = NOTES[name], values
        # Without the sale's own slope on speed the plain values are ranked, so those must repeat too.
        repeats = None if note.at_one_speed is None else min(note.at_one_speed, note.repeatability)
        twice = int(np.sum(np.bincount(lot[np.isfinite(values + speeds)], minlength=lots) > 1))
        own = repeats is not None and twice >= FEWEST_FILMED_TWICE
        if own:
            with np.errstate(invalid="ignore", divide="ignore"):
                compared = at_one_speed(values, speeds, lot)
                repeats = repeatability(compared, lot).icc if np.isfinite(compared).any() else np.nan
            repeats = float(np.nan_to_num(repeats))
        ranked = repeats is not None and repeats >= REPEATS_AT
        below = share_below(by_lot(compared)) if ranked else np.full(lots, np.nan)
        standings.append(GaitStanding(name, repeats, twice if own else 0, by_lot(values), below))
    return standings
