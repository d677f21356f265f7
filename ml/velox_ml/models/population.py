"""The horses that a predictor learns from and is judged on, one row each."""

from dataclasses import dataclass, fields, replace

import numpy as np

from velox_ml.evaluation.splits import HOLDOUT, LATER_CROP, Split
from velox_ml.models.base import Examples
from velox_ml.models.rules import TrainingRules


@dataclass(frozen=True)
class Population:
    number: np.ndarray
    """Rising, and the same for a horse in every predictor's population. So is its fold."""
    fold: np.ndarray
    later: np.ndarray
    """Of the archive's latest crops, which hold a fifth or more of its labelled horses."""
    sale_day: np.ndarray
    """A number per sale day. Horses are compared within one, so that a backdrop cannot look like skill."""
    price: np.ndarray
    catalogued: np.ndarray
    settled: np.ndarray
    made_starts: np.ndarray
    """1, 0, or NaN where it is not known."""
    elite: np.ndarray
    """1, 0, or NaN for a horse with no label."""
    weight: np.ndarray
    """In the balanced table; 0 outside it."""
    may_train: np.ndarray
    held_out: np.ndarray
    extra_distance_m: np.ndarray
    """A labelled horse's average distance, less the archive's median."""
    distance_category: np.ndarray
    """0 to 3, or NaN."""

    @property
    def judged(self) -> np.ndarray:
        """Labelled horses of settled crops. In a younger crop only the precocious have labels."""
        return self.settled & ~np.isnan(self.elite)

    def of(self, rows: np.ndarray) -> "Population":
        return Population(*(getattr(self, field.name)[rows] for field in fields(self)))

    def examples(self, rules: TrainingRules) -> Examples:
        if rules.table == "balanced":
            return Examples(self.elite, self.weight)
        elite, others = self.may_train & (self.elite == 1), self.may_train & (self.elite == 0)
        return Examples(self.elite, elite + others * elite.sum() / max(1, others.sum()))

    def splits(self, rules: TrainingRules) -> list[Split]:
        """The folds; then earlier crops against later ones; and last, everyone against the holdout."""
        free = self.may_train
        return [
            *(Split(f"fold_{n}", free & (self.fold != n), free & (self.fold == n)) for n in range(rules.folds)),
            Split(LATER_CROP, free & ~self.later, self.later),
            Split(HOLDOUT, free, self.held_out),
        ]

    def by_distance(self, class_size: int | None = None) -> "Population":
        """Stayers in the place of elite horses, and a balanced table from the two ends of distance."""
        stays = np.where(np.isnan(self.extra_distance_m), np.nan, self.extra_distance_m > 0)
        sides = [np.flatnonzero(self.may_train & (stays == side)) for side in (0, 1)]
        size = min(*map(len, sides), class_size or len(stays))
        weight = np.zeros(len(stays))
        for rows in sides:
            extremes = rows[np.argsort(-np.abs(self.extra_distance_m[rows]), kind="stable")][:size]
            weight[extremes] = np.linspace(1.5, 0.5, size)
        return replace(self, elite=stays, weight=weight)
