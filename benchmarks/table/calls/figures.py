"""The speed-figure model `plain`, and the same model sampled by PyMC."""

import numpy as np
import pandas as pd

from benchmarks.table.stopwatch import timed
from velox_ml.racing.figures import HIGHEST, LOWEST, Horse, forecast, plain

_CHAINS, _DRAWS, _RUNNINGS_A_DRAW, _BATCHES = 4, 1000, 25, 40
_MOST_ERRORS_APART = 5


def _races(file: str) -> list[list[Horse]]:
    return [
        [
            Horse(name, runs["figure"].to_numpy(float), np.zeros(len(runs)), [None] * len(runs))
            for name, runs in race.groupby("horse")
        ]
        for _, race in pd.read_csv(file).groupby("race")
    ]


def ours(file: str) -> None:
    races = _races(file)
    timed(lambda: forecast(races, "plain"))


def in_pymc(file: str) -> None:
    """The first race, with the sampler compiled beforehand."""
    import pymc as pm

    horses = _races(file)[0]
    whose = np.concatenate([np.full(len(horse.figures), at) for at, horse in enumerate(horses)])
    with pm.Model():
        means, spread = pm.Uniform("means", LOWEST, HIGHEST, shape=len(horses)), pm.Uniform("spread", 0, 40)
        pm.Normal("figures", means[whose], spread, observed=np.concatenate([horse.figures for horse in horses]))
        options = {"chains": _CHAINS, "cores": 1, "random_seed": 0, "step": pm.NUTS()}
        posterior = timed(lambda: pm.sample(_DRAWS, progressbar=False, compute_convergence_checks=False, **options))
    means = posterior.posterior["means"].values.reshape(-1, 1, len(horses))
    luck = np.random.default_rng(0).normal(size=(len(means), _RUNNINGS_A_DRAW, len(horses)))
    wins = np.eye(len(horses))[(means + posterior.posterior["spread"].values.reshape(-1, 1, 1) * luck).argmax(axis=-1)]
    # Draws of a chain are correlated, so the error comes from the means of long batches.
    batches = wins.reshape(_BATCHES, -1, len(horses)).mean(axis=1)
    error = batches.std(axis=0, ddof=1).max() / np.sqrt(_BATCHES)
    np.testing.assert_allclose(plain(horses).chances, batches.mean(axis=0), atol=_MOST_ERRORS_APART * error)
