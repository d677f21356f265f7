"""A neural network with embeddings: one hidden layer over the features, the jockey, the trainer and the draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from velox_ml.racing.inputs import Arrays, Inputs, Learner

_HIDDEN, _EMBEDDING = 48, 4
_EPOCHS, _RACES_A_STEP, _FEWEST_STEPS = 10, 128, 60
_RATE, _DROPOUT = 0.004, 0.15
_DECAY, _DECAY_WITH_ODDS = 3.0, 20.0
_FEWEST_RUNS = 20


def _forward(weights: Mapping[str, Any], matrix: Any, places: Any) -> Any:
    """Runs on tensors and on arrays alike, so that pricing a card does not wait for torch to load."""
    embedded = weights["embeddings"][places].reshape(len(matrix), -1)
    hidden = matrix @ weights["features"] + embedded @ weights["embedded"] + weights["bias"]
    return hidden.clip(min=0) @ weights["out"]


def _matrix(inputs: Inputs) -> np.ndarray:
    return np.column_stack([inputs.matrix, inputs.offset.astype(np.float32)])


def _places(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """`known` is sorted and starts with 0, whose embedding all unknown keys share."""
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[places] == keys, places, 0)


def _fit(inputs: Inputs) -> Arrays:
    """AdamW with a falling rate, and dropout on the inputs."""
    import torch

    matrix, keys, lesson = _matrix(inputs), inputs.fields.keys, inputs.lesson()
    rng = np.random.default_rng(0)
    seen, runs = np.unique(keys, return_counts=True)
    known = np.union1d(seen[runs >= _FEWEST_RUNS], [0])
    starting = {
        "features": rng.normal(0, 0.3 / np.sqrt(matrix.shape[1] + 1), (matrix.shape[1], _HIDDEN)),
        "embedded": rng.normal(0, 0.1, (keys.shape[1] * _EMBEDDING, _HIDDEN)),
        "embeddings": np.zeros((len(known), _EMBEDDING)),
        "bias": np.full(_HIDDEN, 0.2),
        "out": rng.normal(0, 0.05, _HIDDEN),
    }
    weights = {name: torch.tensor(value, dtype=torch.float32, requires_grad=True) for name, value in starting.items()}
    places, races = _places(known, keys), len(lesson.races)
    batches = -(-races // _RACES_A_STEP)
    epochs = max(_EPOCHS, _FEWEST_STEPS // batches)
    decay = _DECAY_WITH_ODDS if inputs.with_odds else _DECAY
    optimiser = torch.optim.AdamW(weights.values(), lr=_RATE, weight_decay=decay)
    falling = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, epochs * batches)
    for _ in range(epochs):
        for chosen in np.array_split(rng.permutation(races), batches):
            rows, part = lesson.of_races(chosen)
            kept = (rng.random(matrix.shape[1], dtype=np.float32) > _DROPOUT) / np.float32(1 - _DROPOUT)
            scores = _forward(weights, torch.from_numpy(matrix[rows] * kept), torch.from_numpy(places[rows]))
            optimiser.zero_grad()
            scores.backward(torch.from_numpy(part.slopes(scores.detach().numpy()).gradient / len(chosen)).float())
            optimiser.step()
            falling.step()
    return {"known": known, **{name: value.detach().numpy() for name, value in weights.items()}}


def _score(fitted: Arrays, inputs: Inputs) -> np.ndarray:
    return _forward(fitted, _matrix(inputs), _places(fitted["known"], inputs.fields.keys)).astype(float)


# The first optimiser to be made imports the second of these.
NETWORK = Learner(_fit, _score, ("torch", "torch._dynamo"))
