"""Small made-up archives for the tests of training."""

import numpy as np

from velox_ml.evaluation.splits import deal_folds
from velox_ml.models.part import fit_part
from velox_ml.models.population import Population
from velox_ml.models.predictors import Design
from velox_ml.models.rules import TrainingRules
from velox_ml.models.takes import Takes
from velox_ml.models.training import assemble

ELITE_ABOVE = 1.555  # the top 6% of a standard normal
RULES = TrainingRules(clusters=2)
WALKS = Design("walks", "walk", ("a", "b"), clustered_by="clusters")


def population(ability, rng, *, sale_day=None, starter_share=1.0, elite_above=ELITE_ABOVE, held_out=None):
    """Horses rated by their ability, with the balanced table taken from both ends."""
    count = len(ability)
    started = rng.random(count) < starter_share
    held_out = rng.random(count) < 0.2 if held_out is None else held_out
    elite = np.where(started, ability > elite_above, np.nan)
    ranked = [row for row in np.argsort(ability) if started[row] and not held_out[row]]
    size = int(np.nansum(elite[ranked]))
    weight = np.zeros(count)
    weight[ranked[:size]] = weight[ranked[-size:]] = 1
    return Population(
        number=np.arange(count),
        fold=deal_folds(weight * (1 + np.nan_to_num(elite)), 5, seed=0),
        later=np.arange(count) % 3 == 0,
        sale_day=rng.integers(6, size=count) if sale_day is None else sale_day,
        price=np.full(count, np.nan),
        catalogued=np.ones(count, dtype=bool),
        settled=np.ones(count, dtype=bool),
        made_starts=started.astype(float),
        elite=elite,
        weight=weight,
        may_train=~held_out,
        held_out=held_out,
        extra_distance_m=np.full(count, np.nan),
        distance_category=np.full(count, np.nan),
    )


def echo(source, correlation, rng):
    return correlation * source + np.sqrt(1 - correlation**2) * rng.normal(size=len(source))


def view(trace, rng, width=12):
    """Embeddings in which one direction follows the trace."""
    return rng.normal(size=(len(trace), width)) + 2 * np.outer(trace, np.arange(width) % 3 == 0)


def takes_of(views, horse=None, horses=None):
    """A take for each row, of the horse of that row unless `horse` says otherwise."""
    count = len(next(iter(views.values())))
    horse = np.arange(count) if horse is None else np.array(horse)
    return Takes([str(row) for row in range(count)], horse, horses or count, np.full(count, 520), views)


def archive(count, signal, seed, **options):
    rng = np.random.default_rng(seed)
    ability = rng.normal(size=count)
    trace = echo(ability, signal, rng)
    views = {"a": view(trace, rng), "b": view(0 * trace, rng), "scene": rng.normal(size=(count, 4))}
    return population(ability, rng, **options), views, trace


def train(horses, views, *, start=None, rules=RULES, design=WALKS):
    fit = fit_part(design, horses, takes_of(views), rules, start and start.parts[design.name])
    return assemble({design.name: fit}, horses, rules, extractor="test", start=start)


def probabilities(bundle, views, **owners):
    return bundle.answers(bundle.assess({"walk": takes_of(views, **owners)}))
