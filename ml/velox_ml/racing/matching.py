"""Matching: find the past races of most similar shape, and see which of their runners won.

A race's shape is its runners' chances from the favourite down: the public's, or a logit's where the odds are not used.
Each runner's chance is raised or lowered by how often its rank won those races, against how often it should have.
"""

import numpy as np

from velox_ml.racing.inputs import Arrays, Inputs, Learner
from velox_ml.racing.linear import LOGIT

_RANKS = 14
"""Runners beyond this rank share the last."""
_NEIGHBOURS = (12, 25, 50, 100, 200, 400)
_PRIOR_WINS = 10
_RACES_SEARCHED = 1000


def _shapes(fitted: Arrays, inputs: Inputs) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray], np.ndarray]:
    """Each race's shape, each runner's place in the shapes, and its score before matching."""
    races = inputs.fields.races
    base = np.zeros(len(inputs.fields)) if inputs.with_odds else LOGIT.score(fitted, inputs)
    chances, race = races.softmax(base + inputs.offset), races.each(np.arange(len(races)))
    rank = np.empty(len(race), dtype=int)
    rank[np.lexsort((-chances, race))] = np.arange(len(race)) - races.each(races.starts)
    places, shapes = (race, np.minimum(rank, _RANKS - 1)), np.zeros((len(races), _RANKS))
    np.add.at(shapes, places, chances)
    return shapes, places, base


def _nearest(held: np.ndarray, shapes: np.ndarray, count: int) -> np.ndarray:
    from scipy.spatial import KDTree

    return KDTree(np.sqrt(held)).query(np.sqrt(shapes), range(1, min(count, len(held)) + 1))[1]


def _lift(fitted: Arrays, nearest: np.ndarray) -> np.ndarray:
    won, expected = (np.array([fitted[name][row].sum(axis=0) for row in nearest]) for name in ("winners", "shapes"))
    return (won + _PRIOR_WINS) / (expected + _PRIOR_WINS)


def _fit(inputs: Inputs) -> Arrays:
    fitted = {} if inputs.with_odds else LOGIT.fit(inputs)
    shapes, places, _ = _shapes(fitted, inputs)
    fitted |= {"shapes": shapes, "winners": np.zeros_like(shapes)}
    np.add.at(fitted["winners"], places, inputs.fields.won)
    # The number of neighbours is the one that best predicts the latest races from those before them.
    split = max(len(shapes) - _RACES_SEARCHED, len(shapes) // 2)
    nearest = _nearest(shapes[:split], shapes[split:], max(_NEIGHBOURS))

    def likelihood(count: int) -> float:
        lifted = shapes[split:] * _lift(fitted, nearest[:, :count])
        return np.log((lifted * fitted["winners"][split:]).sum(axis=1) / lifted.sum(axis=1)).sum()

    return fitted | {"neighbours": np.array([max(_NEIGHBOURS, key=likelihood)])}


def _score(fitted: Arrays, inputs: Inputs) -> np.ndarray:
    shapes, places, base = _shapes(fitted, inputs)
    return base + np.log(_lift(fitted, _nearest(fitted["shapes"], shapes, int(fitted["neighbours"][0]))))[places]


MATCHING = Learner(_fit, _score, ("scipy.spatial",))
