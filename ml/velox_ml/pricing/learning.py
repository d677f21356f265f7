"""What past races teach: exponents, trust and late money."""

from collections.abc import Sequence

import numpy as np

from velox_ml.pricing.exponents import ExponentFit, fit_exponents
from velox_ml.pricing.history import PastRace
from velox_ml.pricing.late_money import LateMoney, fit_late_money
from velox_ml.pricing.snapshots import win_board
from velox_ml.pricing.trust import Trust, blend, earned_trust, fit_trust


def learn_trust(races: Sequence[PastRace]) -> Trust:
    return fit_trust(*_trust_rows(races))


def learn_earned_trust(races: Sequence[PastRace]) -> float:
    return earned_trust(*_trust_rows(races))


def _trust_rows(races: Sequence[PastRace]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    return (
        np.arange(len(races)).repeat([len(race.shares) for race in races]),
        np.concatenate([race.card.win_chances for race in races]),
        np.concatenate([race.shares for race in races]),
        np.concatenate([np.bincount(race.card.interest_of, race.positions == 1) for race in races]),
    )


def learn_exponents(races: Sequence[PastRace], trust: float) -> ExponentFit:
    """For the probabilities that stakes use: the card's, blended with the pool."""
    return fit_exponents(*runner_rows(races, trust))


def runner_rows(races: Sequence[PastRace], trust: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each starter's race, blended chance and place."""
    cards = [race.card.with_win_chances(blend(race.card.win_chances, race.shares, trust)) for race in races]
    return (
        np.arange(len(races)).repeat([len(race.positions) for race in races]),
        np.concatenate([card.probabilities for card in cards]),
        np.concatenate([race.positions for race in races]),
    )


def learn_late_money(races: Sequence[PastRace], minutes: float, *, cards: bool = True) -> tuple[LateMoney, int] | None:
    """Without `cards`, from the pool alone: the public's own final opinion would give the answer away."""
    watched = []
    for race in races:
        if race.snapshots.get("win"):
            final = np.array([race.pools["win"].shown.get(interest, 0.0) for interest in race.card.interests])
            card = race.card.win_chances if cards else np.full(len(final), 1 / len(final))
            watched.append((win_board(race.card, race.snapshots["win"]), final, card))
    return fit_late_money(watched, minutes)
