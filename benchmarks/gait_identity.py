"""Whether each track-based view carries anything of the individual horse.

python -m benchmarks.gait_identity TRACKS [--fps 15], where files are named date_horse_time.csv.

Each day is held out in turn. A head for each horse is fitted to the other days' walks, as a base model's
is, and names the horse in each of that day's walks. So no view can win by knowing the camera's place that day.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from benchmarks.gait_repeatability import read_walks
from velox_ml.models.logistic import fit_logistic
from velox_ml.models.projection import Projection, fit_projection, fit_scaling
from velox_ml.video.extraction import extract_views

VIEWS = ("keypoint_video", "recurrence_plot", "angular_field", "gait")
PRIOR_PRECISION = 4.0


def class_scores(train: np.ndarray, classes: np.ndarray, test: np.ndarray) -> np.ndarray:
    """(test row, class): the logit of a head that tells each class from the rest, with both weighing the same."""
    design = np.column_stack([train, np.ones(len(train))])
    precision = np.append(np.full(train.shape[1], PRIOR_PRECISION), 1.0)
    heads = []
    for is_it in np.unique(classes)[:, None] == classes:
        weight = np.where(is_it, 0.5 / is_it.mean(), 0.5 / (1 - is_it.mean()))
        heads.append(fit_logistic(design, is_it, weight, np.zeros(len(precision)), precision)[0])
    return np.column_stack([test, np.ones(len(test))]) @ np.transpose(heads)


def compressed(
    train: np.ndarray, test: np.ndarray, fit: Callable[..., Projection] = fit_projection
) -> tuple[np.ndarray, np.ndarray]:
    projection = fit(train, np.zeros(len(train), int), 1)
    return projection.apply(train, np.zeros(len(train), int)), projection.apply(test, np.zeros(len(test), int))


def ranks(view: str, values: np.ndarray, days: np.ndarray, horses: np.ndarray) -> np.ndarray:
    """(walk, 2): the true horse's rank from 0, and how many horses there were to choose from."""
    found = []
    for day in np.unique(days):
        train = days != day
        test = ~train & np.isin(horses, horses[train])
        if test.any():
            fitted, held_out = compressed(
                values[train], values[test], fit_scaling if view == "gait" else fit_projection
            )
            scores = class_scores(fitted, horses[train], held_out)
            own = scores[np.unique(horses[train]) == horses[test, None]]
            found += [(rank, scores.shape[1]) for rank in (scores > own[:, None]).sum(axis=1)]
    return np.array(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=Path)
    parser.add_argument("--fps", type=float, default=15)
    options = parser.parse_args()
    walks, days, horses = read_walks(options.tracks, options.fps)
    embeddings = [extract_views(walk, None).embeddings for walk in walks]
    print("view              walks horses  first (95% interval)  chance  top five  chance   AUC")
    for view in VIEWS:
        rank, choices = ranks(view, np.array([each[view] for each in embeddings], float), days, horses).T
        low, high = binomtest(int((rank == 0).sum()), len(rank)).proportion_ci()
        print(
            f"{view:17}{len(rank):6}{choices.mean():7.0f}{np.mean(rank == 0):7.1%}{low:7.1%}{high:8.1%}"
            f"{np.mean(1 / choices):8.1%}{np.mean(rank < 5):10.1%}{np.mean(5 / choices):8.1%}"
            f"{1 - np.mean(rank / (choices - 1)):6.2f}"
        )


if __name__ == "__main__":
    main()
