"""Small made-up archives for the tests of training."""

import numpy as np

from velox_ml.models.population import Population

ELITE_ABOVE = 1.555  # the top 6% of a standard normal


def population(ability, rng, *, sale_day=None, starter_share=1.0):
    """Horses rated by their ability, with the balanced table taken from both ends."""
    count = len(ability)
    started, held_out = rng.random(count) < starter_share, rng.random(count) < 0.2
    elite = np.where(started, ability > ELITE_ABOVE, np.nan)
    ranked = [row for row in np.argsort(ability) if started[row] and not held_out[row]]
    size = int(np.nansum(elite[ranked]))
    weight = np.zeros(count)
    weight[ranked[:size]] = weight[ranked[-size:]] = 1
    return Population(
        crop=2018 + np.arange(count) % 3,
        sale_day=rng.integers(6, size=count) if sale_day is None else sale_day,
        price=np.full(count, np.nan),
        settled=np.ones(count, dtype=bool),
        made_starts=started.astype(float),
        elite=elite,
        weight=weight,
        may_train=~held_out,
        held_out=held_out,
    )


def view(trace, rng, width=12):
    """Embeddings in which one direction follows the trace."""
    return rng.normal(size=(len(trace), width)) + 2 * np.outer(trace, np.arange(width) % 3 == 0)
