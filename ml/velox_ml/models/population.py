"""The horses that a predictor learns from and is judged on, one row each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.evaluation.splits import Split, deal_folds, make_splits
from velox_ml.models.base import Examples
from velox_ml.models.rules import TrainingRules
from velox_ml.video.features import SCENE, WalkFeatures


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


def one_take_each(walks: WalkFeatures, takes: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
    """Each view with a row per horse, from its first take that has a video, or else its first.

    Takes are not averaged, since the mean of two settings belongs to no cluster.
    """
    row_of = {walk_id: row for row, walk_id in enumerate(walks.walk_ids)}
    # The added last row stands for a horse with no usable take.
    views = {
        name: np.vstack([view, np.full((1, view.shape[1]), np.nan, view.dtype)]) for name, view in walks.views.items()
    }
    no_video = np.isnan(views[SCENE][:, 0])
    usable = ([row_of[take] for take in own if take in row_of] for own in takes)
    rows = [min(own, key=lambda row: no_video[row], default=-1) for own in usable]
    return {name: view[rows] for name, view in views.items()}
