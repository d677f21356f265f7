"""A simulated tote, in which the truth is known. No figure from it is about real races.

A crowd with a noisy opinion bets all along. Sharp bettors, who see the truth more clearly, bring a growing
share of the money as the close nears. The card is a third opinion. None of it has the late-money model's form.
"""

import datetime as dt

import numpy as np

from velox_ml.pricing.cards import Card
from velox_ml.pricing.history import PastRace
from velox_ml.pricing.money import Money
from velox_ml.pricing.snapshots import Snapshot

_RACES_A_DAY = 10
_TICKET = 20
# Minutes to the close, the share of the final pool that has just come in, and the sharp bettors' part of that.
_FLOW = ((10, 0.25, 0.0), (6, 0.15, 0.1), (4, 0.1, 0.2), (2, 0.15, 0.35), (0, 0.35, 0.7))


def simulate_tote(races: int, seed: int, *, pool_size: float = 200_000, card_noise: float = 0.25) -> list[PastRace]:
    """Races of 6 to 12 runners, with snapshots of the win pool."""
    random = np.random.default_rng(seed)
    return [_race(index, random, pool_size, card_noise) for index in range(races)]


def _race(index: int, random: np.random.Generator, pool_size: float, card_noise: float) -> PastRace:
    ability = random.normal(0, 0.9, random.integers(6, 13))
    crowd, sharp, card = (_shares(ability + random.normal(0, noise, len(ability))) for noise in (0.5, 0.2, card_noise))
    numbers = [str(number + 1) for number in range(len(ability))]
    day, race = divmod(index, _RACES_A_DAY)
    close = dt.datetime(2020, 1, 1, 12) + dt.timedelta(days=day, minutes=30 * race)
    tickets, amounts, snapshots = pool_size * random.lognormal(0, 0.3) / _TICKET, np.full(len(ability), _TICKET), []
    for minutes, share, sharp_part in _FLOW:
        # Sharp money goes to the horses on which the board is furthest short of the sharp opinion.
        wanted = (sharp - 0.7 * amounts / amounts.sum()).clip(0)
        flow = (1 - sharp_part) * crowd + sharp_part * wanted / wanted.sum()
        amounts = amounts + _TICKET * random.poisson(tickets * share * random.lognormal(0, 0.2) * flow)
        money = Money(dict(zip(numbers, amounts.astype(float).tolist(), strict=True)))
        snapshots.append(Snapshot(close - dt.timedelta(minutes=minutes), money))
    positions = 1.0 + np.argsort(np.argsort(-ability - random.gumbel(size=len(ability))))
    ours = Card.of(dict(zip(numbers, card, strict=True)))
    shares = amounts / amounts.sum()
    return PastRace(
        close.date(), "Simulated", str(race + 1), ours, shares, positions, {}, {"win": money}, {"win": snapshots}
    )


def _shares(strength: np.ndarray) -> np.ndarray:
    return np.exp(strength) / np.exp(strength).sum()
