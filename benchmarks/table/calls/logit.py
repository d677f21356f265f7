"""The conditional logit, and statsmodels' on the same races."""

import numpy as np

from benchmarks.table.stopwatch import timed
from velox_ml.racing.fields import Races
from velox_ml.racing.likelihood import Choice, Lesson
from velox_ml.racing.logit import fit_logit

_RUNNERS, _FEATURES = 12, 10


def _simulated(count: int, seed: int) -> tuple[np.ndarray, np.ndarray, Lesson]:
    random = np.random.default_rng(seed)
    matrix, race_no = random.normal(size=(count * _RUNNERS, _FEATURES)), np.repeat(np.arange(count), _RUNNERS)
    races, effort = Races.of(race_no), matrix @ random.normal(0, 0.3, _FEATURES) + random.gumbel(size=len(matrix))
    won = (effort == races.each(races.highest(effort))).astype(float)
    return matrix, race_no, Lesson(races, [Choice(won, np.zeros(len(won)))])


def ours(races: int, seed: int) -> None:
    matrix, _, lesson = _simulated(races, seed)
    timed(lambda: fit_logit(matrix, lesson))


def in_statsmodels(races: int, seed: int) -> None:
    """By BFGS, its quickest method."""
    from statsmodels.discrete.conditional_models import ConditionalLogit

    matrix, race_no, lesson = _simulated(races, seed)
    model = ConditionalLogit(lesson.choices[0].chosen, matrix, groups=race_no)
    theirs = timed(lambda: model.fit(method="bfgs", maxiter=500).params)
    np.testing.assert_allclose(fit_logit(matrix, lesson), theirs, atol=1e-3)
