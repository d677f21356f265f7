"""What a race teaches: a weighted sum of choices, each a softmax over the runners still in it.

One winner a race is little to learn from. The next few home are choices among the rest (Chapman and Staelin's
exploded logit), made with more noise, so their scores are discounted. A model that will not see the odds can also
learn from how the public priced its training races, which is far less noisy than who won them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.racing.fields import Fields, Races

# Benter's 0.81 and 0.65, continued.
_DISCOUNTS = (1.0, 0.81, 0.65, 0.56, 0.49)


@dataclass(frozen=True)
class Choice:
    chosen: np.ndarray
    """Each runner's share of the choice, times its weight. All 0 in a race that does not make it."""
    offset: np.ndarray
    """Added to the scores; minus infinity, near enough, for runners that have already been placed."""
    discount: float = 1.0


@dataclass(frozen=True)
class Slopes:
    loss: float
    gradient: np.ndarray
    """Of the loss, by each runner's score."""
    chances: list[np.ndarray]
    weights: list[np.ndarray]
    """For each choice: a race's weight, times the discount squared."""

    def curvature(self, races: Races) -> np.ndarray:
        """The diagonal of the loss's second derivative."""
        return np.sum([races.each(w) * p * (1 - p) for p, w in zip(self.chances, self.weights, strict=True)], axis=0)


@dataclass(frozen=True)
class Lesson:
    races: Races
    choices: Sequence[Choice]

    def slopes(self, scores: np.ndarray) -> Slopes:
        loss, gradient, chances, weights = 0.0, np.zeros(len(scores)), [], []
        for choice in self.choices:
            chance = self.races.softmax(choice.discount * scores + choice.offset)
            weight = self.races.total(choice.chosen)
            loss -= float(choice.chosen @ np.log(chance))
            gradient += choice.discount * (self.races.each(weight) * chance - choice.chosen)
            chances.append(chance)
            weights.append(weight * choice.discount**2)
        return Slopes(loss, gradient, chances, weights)

    def of_races(self, chosen: np.ndarray) -> tuple[np.ndarray, "Lesson"]:
        """The rows of some races, and their lesson."""
        sizes = self.races.sizes[chosen]
        races = Races(np.cumsum(sizes) - sizes, sizes)
        rows = races.each(self.races.starts[chosen] - races.starts) + np.arange(sizes.sum())
        return rows, Lesson(races, [Choice(c.chosen[rows], c.offset[rows], c.discount) for c in self.choices])


def placings(fields: Fields, places: int) -> Lesson:
    """The choice of each of the first `places` home. Winners in a dead heat count as half a winner each."""
    races, choices = fields.races, []
    position = np.nan_to_num(fields.position, nan=np.inf)
    for place, discount in enumerate(_DISCOUNTS[:places], 1):
        here = (position == place).astype(float)
        share = races.each(np.maximum(races.total(here), 1)) if place == 1 else 1
        choices.append(Choice(here / share, np.where(position < place, -1e3, 0), discount))
    return Lesson(races, choices)


def with_public(lesson: Lesson, fields: Fields, weight: float) -> Lesson:
    """Adds the public's probabilities, where there are any, as one more thing to predict."""
    opinion = Choice(weight * np.nan_to_num(fields.public), np.zeros(len(fields)))
    return Lesson(lesson.races, [*lesson.choices, opinion])
