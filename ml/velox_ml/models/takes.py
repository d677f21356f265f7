"""The takes of one medium, for a list of horses that may each have none or several."""

from dataclasses import dataclass

import numpy as np

from velox_ml.video.features import SCENE


@dataclass(frozen=True)
class Takes:
    ids: list[str]
    horse: np.ndarray
    """The row of each take's horse."""
    horses: int
    age_days: np.ndarray
    views: dict[str, np.ndarray]
    """A row per take."""

    def of(self, rows: np.ndarray) -> "Takes":
        """Some of the takes, of the same list of horses."""
        rows = np.arange(len(self.ids))[rows]
        views = {name: view[rows] for name, view in self.views.items()}
        return Takes([self.ids[row] for row in rows], self.horse[rows], self.horses, self.age_days[rows], views)

    def one_each(self, allowed: np.ndarray) -> "Takes":
        """Of each horse's allowed takes, the first that has a video, or else the first; in the order of horses.

        Takes are not averaged for training, since the mean of two settings belongs to no cluster.
        """
        no_video = np.isnan(self.views[SCENE][:, 0]) if SCENE in self.views else np.zeros(len(self.ids))
        order = np.lexsort((no_video, self.horse))
        order = order[allowed[order]]
        return self.of(order[np.unique(self.horse[order], return_index=True)[1]])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """From a value per take, each horse's mean of those that are known; NaN where none is."""
        known = ~np.isnan(values)
        count = np.bincount(self.horse[known], minlength=self.horses)
        return np.bincount(self.horse[known], values[known], self.horses) / np.where(count, count, np.nan)
