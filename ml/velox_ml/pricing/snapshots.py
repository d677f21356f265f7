"""A race's pools as they stood at given times."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from velox_ml.pricing.cards import Card
from velox_ml.pricing.late_money import Board, LateMoney
from velox_ml.pricing.money import Money, win_money
from velox_ml.pricing.pools import PricingError

MAX_AGE_MINUTES = 5.0
_CLOCKS_DIFFER_MINUTES = 2.0


@dataclass(frozen=True)
class Snapshot:
    taken: dt.datetime
    money: Money


def refuse_stale(taken: dt.datetime, now: dt.datetime, max_age_minutes: float = MAX_AGE_MINUTES) -> None:
    age = (now - taken).total_seconds() / 60
    if age > max_age_minutes:
        raise PricingError(
            f"The pool's figures are stale: they are from {taken:%Y-%m-%d %H:%M}, and the limit is "
            f"{max_age_minutes:g} minutes. Take them again, or give --at to work a past race."
        )
    if age < -_CLOCKS_DIFFER_MINUTES:
        raise PricingError(
            f"The pool's figures are dated {taken:%Y-%m-%d %H:%M}, and it is only {now:%Y-%m-%d %H:%M}. "
            "Give the time at which they were taken, with its zone if that is not this computer's."
        )


def win_board(card: Card, snapshots: Sequence[Snapshot]) -> Board:
    """From snapshots of the win pool, oldest first. Scratched runners' money is left out."""
    minutes = [(each.taken - snapshots[0].taken).total_seconds() / 60 for each in snapshots]
    amounts = [[each.money.shown.get(interest, 0.0) for interest in card.interests] for each in snapshots]
    return Board(np.array(minutes), np.array(amounts))


def at_the_close(card: Card, snapshots: Mapping[str, Sequence[Snapshot]], model: LateMoney | None) -> dict[str, Money]:
    """Each pool's latest snapshot and, given a model, the late money.

    Other pools are taken to grow as the win pool does, with late money that follows the forecast win pool.
    """
    latest = {pool: each[-1].money for pool, each in snapshots.items()}
    if model is None or "win" not in latest:
        return latest
    win_money(card, latest["win"])
    final = model.final_amounts(win_board(card, snapshots["win"]), card.win_chances)
    grown = {pool: replace(money, late=model.growth * money.size) for pool, money in latest.items()}
    return grown | {"win": Money(dict(zip(card.interests, final.tolist(), strict=True)), exact=False)}
