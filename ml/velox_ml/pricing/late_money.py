"""The money that is still to come into a win pool when a bet has to be made.

Money once bet stays in, so the final pool is the present one plus the late money. The late money's size is a
multiple of the present pool. Its split is a conditional logit on three shares: of the present pool, of the
money that came in last, and of the card, since other late bettors have cards much like ours.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.pricing.choices import Choices, fit_choices
from velox_ml.pricing.pools import PricingError
from velox_ml.pricing.trust import LEAST_CHANCE

LEAST_RACES = 30
# Recent money is smoothed with this share of the pool, as a few minutes may bring none to a long shot.
_SMOOTHING = 0.02


@dataclass(frozen=True, eq=False)
class Board:
    """A win pool through time: a row of `amounts` for each snapshot, oldest first, and a column per interest."""

    minutes: np.ndarray
    """On any one clock."""
    amounts: np.ndarray

    def before(self, minutes: float) -> "Board":
        """What could be seen that long before the last snapshot."""
        seen = self.minutes <= self.minutes[-1] - minutes + 1e-9
        return Board(self.minutes[seen], self.amounts[seen])


@dataclass(frozen=True)
class LateMoney:
    minutes: float
    """How long before the last snapshot of a race the bets are made."""
    growth: float
    """The late money, as a multiple of the pool at that time."""
    present: float = 1.0
    recent: float = 0.0
    card: float = 0.0

    def __post_init__(self) -> None:
        if not (self.minutes > 0 and self.growth >= 0 and math.isfinite(self.growth + sum(self.weights))):
            raise PricingError("minutes must be above 0, and growth from 0 up.")

    @property
    def weights(self) -> np.ndarray:
        return np.array([self.present, self.recent, self.card], float)

    def final_amounts(self, board: Board, card: np.ndarray) -> np.ndarray:
        """The forecast of the money on each interest at the close."""
        scores = _features(board, card, self.minutes) @ self.weights
        late = np.exp(scores - scores.max())
        return board.amounts[-1] + self.growth * board.amounts[-1].sum() * late / late.sum()


def fit_late_money(
    races: Iterable[tuple[Board, np.ndarray, np.ndarray]], minutes: float
) -> tuple[LateMoney, int] | None:
    """The model, and the count of races behind it; None where those are too few.

    Each race gives its snapshots, its final amounts and its card, which must not have seen the final odds.
    With no cards, give every runner the same chance.
    """
    features: list[np.ndarray] = []
    shares, growths = [], []
    for board, final, card in races:
        seen = board.before(minutes)
        if len(seen.minutes) and seen.amounts[-1].sum() > 0 and (late := (final - seen.amounts[-1]).clip(0)).any():
            features.append(_features(seen, card, minutes))
            shares.append(late / late.sum())
            growths.append(late.sum() / seen.amounts[-1].sum())
    if len(features) < LEAST_RACES:
        return None
    fit = fit_choices(Choices(_groups(features), np.concatenate(features), np.concatenate(shares)))
    return LateMoney(minutes, float(np.median(growths)), *fit.coefficients.tolist()), len(features)


def _groups(races: Sequence[np.ndarray]) -> np.ndarray:
    return np.arange(len(races)).repeat([len(each) for each in races])


def _features(board: Board, card: np.ndarray, minutes: float) -> np.ndarray:
    now, earlier = board.amounts[-1], board.before(minutes).amounts
    recent = (now - (earlier[-1] if len(earlier) else board.amounts[0])).clip(0) + _SMOOTHING * now
    return np.log(np.column_stack([now / now.sum(), recent / recent.sum(), card]).clip(LEAST_CHANCE))
