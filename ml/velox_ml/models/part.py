"""One medium's clusters, base models and stack. Every predictor is made of such parts, all trained here."""

from dataclasses import dataclass

import numpy as np

from velox_ml.clustering.scenes import Clusters, fit_clusters
from velox_ml.models.base import BaseModel, CrossFit, cross_fit
from velox_ml.models.population import Population
from velox_ml.models.predictors import Design
from velox_ml.models.projection import fit_projection, fit_scaling
from velox_ml.models.rules import TrainingRules
from velox_ml.models.takes import Takes
from velox_ml.stacking.stack import Stack, cross_fit_stack
from velox_ml.video.features import SCENE

# A September yearling model then serves spring two-year-olds, but neither foals nor racehorses.
_AGE_MARGIN_DAYS = 240
_EXAMPLES_SHOWN = 4
_HORSES_EXPLAINED = 1000


@dataclass(frozen=True)
class Reading:
    """What a part makes of a list of horses. A horse's figures are means over its takes, and NaN with none."""

    scores: np.ndarray
    logits: dict[str, np.ndarray]
    cluster: np.ndarray
    """Of its first take that was used, or -1."""
    novelty: np.ndarray
    """Of each take; infinite for one taken at an age that training did not cover."""


@dataclass(frozen=True)
class Part:
    medium: str
    clusters: Clusters
    base_models: dict[str, BaseModel]
    stack: Stack
    stack_sees: tuple[str, ...]
    ages_days: np.ndarray
    """The youngest and the oldest that a take may be."""

    def read(self, takes: Takes) -> Reading:
        """Takes unlike any in training are left out."""
        scene = _scene(takes)
        cluster, novelty = self.clusters.assign(scene), self.clusters.novelty(scene)
        for name, model in self.base_models.items():
            novelty = np.maximum(novelty, model.projection.novelty(takes.views[name], cluster))
        novelty[~_within(takes.age_days, self.ages_days)] = np.inf
        logits = np.column_stack(list(self.logits(takes).values()))
        logits[novelty > 1] = np.nan
        scores = self.stack.scores(logits, _context(takes, cluster, self.stack_sees))
        used = np.flatnonzero(~np.isnan(scores))[::-1]
        first = np.full(takes.horses, -1)
        first[takes.horse[used]] = cluster[used]
        by_model = {name: takes.mean(column) for name, column in zip(self.base_models, logits.T, strict=True)}
        return Reading(takes.mean(scores), by_model, first, novelty)

    def cluster_of(self, takes: Takes) -> np.ndarray:
        return self.clusters.assign(_scene(takes))

    def logits(self, takes: Takes) -> dict[str, np.ndarray]:
        cluster = self.cluster_of(takes)
        return {name: model.logits(takes.views[name], cluster) for name, model in self.base_models.items()}


@dataclass(frozen=True)
class PartFit:
    part: Part
    numbers: np.ndarray
    """Of the horses that had a take. The arrays here have a row for each."""
    scores: np.ndarray
    """A column per split."""
    base_fits: dict[str, CrossFit]
    cluster: np.ndarray
    typical: list[list[str]]
    """For each cluster, the takes nearest its centre."""
    influence: np.ndarray
    """Of each of the stack's inputs: its mean push on the score, in standard deviations."""

    def laid_over(self, horses: Population, values: np.ndarray) -> np.ndarray:
        """Rows of this fit as rows of another population, with NaN for horses that it lacks."""
        laid = np.full((len(horses.number), *values.shape[1:]), np.nan)
        _, theirs, ours = np.intersect1d(horses.number, self.numbers, assume_unique=True, return_indices=True)
        laid[theirs] = values[ours]
        return laid


class TooFewHorses(ValueError):
    """The table lacks one of its classes."""


def fit_part(design: Design, horses: Population, takes: Takes, rules: TrainingRules, start: Part | None) -> PartFit:
    """Train on one take of each horse. `start` is the champion's part, from the same extractor."""
    free_ages = takes.age_days[horses.may_train[takes.horse]]
    if not len(free_ages):
        raise TooFewHorses(f"No horse with a {design.medium} take may train.")
    ages = np.quantile(free_ages, [0.05, 0.95]).round() + np.array([-_AGE_MARGIN_DAYS, _AGE_MARGIN_DAYS])
    takes = takes.one_each(_within(takes.age_days, ages))
    horses = horses.of(takes.horse)
    examples, splits, free = horses.examples(rules), horses.splits(rules), horses.may_train
    if len(np.unique(examples.elite[examples.weight > 0])) < 2:
        raise TooFewHorses(f"Too few horses with a {design.medium} take are in the training table.")

    scene, count = _scene(takes), getattr(rules, design.clustered_by) if design.clustered_by else 0
    clusters = fit_clusters(scene[free], count, rules.seed, start.clusters if start else None)
    cluster, start_logits = clusters.assign(scene), start.logits(takes) if start else {}
    # A cluster with no rows of its own gets the mean of all.
    setting = np.zeros_like(cluster) if design.clusters_are_types else cluster
    fits = {}
    for name in design.views:
        view, project = takes.views[name], fit_scaling if name in design.measures else fit_projection
        projection = project(view[free], setting[free], clusters.count)
        fits[name] = cross_fit(projection, view, cluster, examples, splits, rules, start_logits.get(name))

    logits = np.stack([fit.logits for fit in fits.values()], axis=-1)
    context = _context(takes, cluster, design.stack_sees)
    stacked = cross_fit_stack(logits, context, examples, splits, rules, start.stack if start else None)
    models = {name: fit.model for name, fit in fits.items()}
    part = Part(design.medium, clusters, models, stacked.stack, design.stack_sees, ages)
    influence = influence_of(stacked.stack, logits[:, -1], context)
    return PartFit(part, horses.number, stacked.scores, fits, cluster, _typical(clusters, takes), influence)


def influence_of(stack: Stack, logits: np.ndarray, context: np.ndarray) -> np.ndarray:
    some = slice(None, None, -(-len(logits) // _HORSES_EXPLAINED))
    return np.abs(stack.pushes(logits[some], context[some])).mean(axis=0)


def _typical(clusters: Clusters, takes: Takes) -> list[list[str]]:
    if not len(clusters.centres):
        return []
    return [
        [takes.ids[row] for row in np.argsort(own)[:_EXAMPLES_SHOWN]] for own in clusters.distances(_scene(takes)).T
    ]


def _scene(takes: Takes) -> np.ndarray:
    return takes.views.get(SCENE, np.zeros((len(takes.ids), 1)))


def _context(takes: Takes, cluster: np.ndarray, seen: tuple[str, ...]) -> np.ndarray:
    return np.column_stack([cluster, *(takes.views[name] for name in seen)]).astype(float)


def _within(age_days: np.ndarray, ages: np.ndarray) -> np.ndarray:
    return (ages[0] <= age_days) & (age_days <= ages[1])
