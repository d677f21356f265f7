"""Elo ratings of horses, jockeys and trainers. A race is a game between every two of its runners."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from velox_ml.racing.fields import codes_of, column, starts_of
from velox_ml.racing.inputs import Arrays, Inputs, Learner
from velox_ml.racing.likelihood import placings
from velox_ml.racing.logit import fit_logit

K_FACTORS = (2, 4, 8, 16, 32, 64, 128, 256, 512)
"""Points at stake in a race. A model takes the one that did best on its training races."""
_SUBJECTS = {"elo_horse": "horse_no", "elo_jockey": "jockey", "elo_trainer": "trainer"}


def elo_ratings(runners: pa.Table, model: str) -> dict[str, np.ndarray]:
    """Each runner's points above the starting 1500 before its day, under each K."""
    day, race_no = runners["day"].to_numpy(), runners["race_no"].to_numpy()
    subject = codes_of(runners[_SUBJECTS[model]])
    place = np.nan_to_num(column(runners, "position"), nan=1000)
    factors = np.array(K_FACTORS, dtype=float)
    points = np.zeros((subject.max(initial=0) + 1, len(factors)))
    found = np.zeros((len(day), len(factors)))
    for first, end in pairwise([*starts_of(day), len(day)]):
        who, race, placed = subject[first:end], race_no[first:end], place[first:end]
        held = found[first:end] = points[who]
        one, other = np.nonzero(race[:, None] == race)
        expected = 1 / (1 + 10 ** ((held[other] - held[one]) / 400))
        scored = (1 + np.sign(placed[other] - placed[one])) / 2
        rivals = np.maximum(np.bincount(one) - 1, 1)
        np.add.at(points, who, factors * np.add.reduceat(scored[:, None] - expected, starts_of(one)) / rivals[:, None])
        points[0] = 0
    return {f"{model}_{factor}": found[:, at] for at, factor in enumerate(K_FACTORS)}


def elo_learner(model: str) -> Learner:
    """Searches K, and fits how far a difference in points moves the chance of winning a race of many."""

    def points(inputs: Inputs) -> np.ndarray:
        return inputs.fields.columns([f"{model}_{factor}" for factor in K_FACTORS]).astype(float) / 400

    def fit(inputs: Inputs) -> Arrays:
        lesson, ratings = placings(inputs.fields, 1), points(inputs)
        tried = np.diag([fit_logit(rating[:, None], lesson, ridge=0.01)[0] for rating in ratings.T])
        return {"slopes": min(tried, key=lambda slopes: lesson.slopes(ratings @ slopes).loss)}

    return Learner(fit, lambda fitted, inputs: points(inputs) @ fitted["slopes"])
