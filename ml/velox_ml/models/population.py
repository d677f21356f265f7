"""The horses that a predictor learns from and is judged on, one row each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.evaluation.splits import Split, deal_folds, make_splits
from velox_ml.models.base import Examples
from velox_ml.models.rules import TrainingRules


@dataclass(frozen=True)
class Population:
    crop: np.ndarray
    sale_day: np.ndarray
    """A number per sale day. Horses are compared within one, so that a backdrop cannot look like skill."""
    price: np.ndarray
    settled: np.ndarray
    made_starts: np.ndarray
    """1, 0, or NaN where it is not known."""
    elite: np.ndarray
    """1, 0, or NaN for a horse with no label."""
    weight: np.ndarray
    """In the balanced table; 0 outside it."""
    may_train: np.ndarray
    held_out: np.ndarray

    @property
    def examples(self) -> Examples:
        return Examples(np.nan_to_num(self.elite), self.weight)

    @property
    def judged(self) -> np.ndarray:
        """Labelled horses of settled crops. In a younger crop only the precocious have labels."""
        return self.settled & ~np.isnan(self.elite)

    def splits(self, rules: TrainingRules) -> list[Split]:
        strata = np.where(self.may_train, np.nan_to_num(self.elite, nan=2) + 3 * (self.weight > 0), -1)
        fold = deal_folds(strata, rules.folds, rules.seed)
        return make_splits(fold, self.may_train, self.held_out, self.crop, self.judged)


def pool_takes(
    views: Mapping[str, np.ndarray], walk_ids: Sequence[str], takes: Sequence[Sequence[str]]
) -> dict[str, np.ndarray]:
    """A row per horse: the mean over those of its takes that have the view, or NaN where none has."""
    row_of = {walk_id: row for row, walk_id in enumerate(walk_ids)}
    rows = [[row_of[walk_id] for walk_id in ids if walk_id in row_of] for ids in takes]
    pooled = {}
    for name, view in views.items():
        present = ~np.isnan(view[:, 0])
        pooled[name] = np.full((len(takes), view.shape[1]), np.nan, dtype=np.float32)
        for horse, own in enumerate(rows):
            if chosen := [row for row in own if present[row]]:
                pooled[name][horse] = view[chosen].mean(axis=0)
    return pooled
