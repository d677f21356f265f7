"""From fitted parts to a predictor: joined, calibrated and reviewed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from velox_ml.evaluation.review import Review, Reviewer
from velox_ml.evaluation.splits import unseen
from velox_ml.models.bundle import Bundle, no_context
from velox_ml.models.part import PartFit, influence_of
from velox_ml.models.population import Population
from velox_ml.models.predictors import PEDIGREE
from velox_ml.models.rules import TrainingRules
from velox_ml.stacking.calibration import calibrate, fit_categories
from velox_ml.stacking.stack import Stack, cross_fit_stack


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    record: Review
    scores: np.ndarray
    """A column per split."""
    influence: np.ndarray
    """Of each input of its last stack."""


def join_parts(
    by_part: Sequence[np.ndarray], horses: Population, rules: TrainingRules, start: Stack | None = None
) -> tuple[Stack | None, np.ndarray]:
    """The stack over parts' scores, and its own. Each has a column per split. One part needs no stack."""
    if len(by_part) == 1:
        return None, by_part[0]
    logits = np.stack(by_part, axis=-1)
    joined = cross_fit_stack(logits, no_context(logits), horses.examples(rules), horses.splits(rules), rules, start)
    return joined.stack, joined.scores


def assemble(
    fits: Mapping[str, PartFit],
    horses: Population,
    rules: TrainingRules,
    *,
    extractor: str,
    pose_model: str | None = None,
    for_distance: bool = False,
    start: Bundle | None = None,
    pedigree: tuple[PartFit, Population] | None = None,
) -> Trained:
    """All fits share the folds of `horses`, so a joined score is as unseen as its parts.

    `pedigree` is that part with its own population, as a yardstick and for lots that have no media.
    """
    splits = horses.splits(rules)
    by_part = {name: fit.laid_over(horses, fit.scores) for name, fit in fits.items()}
    champion = start.joiner if start and list(start.parts) == list(fits) else None
    joiner, scores = join_parts(list(by_part.values()), horses, rules, champion)
    if joiner:
        logits = np.column_stack([each[:, -1] for each in by_part.values()])
        influence = influence_of(joiner, logits, no_context(logits))
    else:
        (only,) = fits.values()
        influence = only.influence

    reviewer = Reviewer(horses, scores, rules)
    calibration = categories = unmeasured = None
    if for_distance:
        categories = fit_categories(unseen(scores, splits), horses)
        reviewer.add_categories(categories)
    else:
        calibration = calibrate(unseen(scores, splits), horses, rules.seed)
        reviewer.add_calibration(calibration)
        reviewer.add_yardstick("price_alone", np.broadcast_to(horses.price[:, None], scores.shape))
    if pedigree:
        bred, everyone = pedigree
        reviewer.add_yardstick("pedigree_alone", bred.laid_over(horses, bred.scores))
        if PEDIGREE in fits:
            bred_scores = unseen(bred.laid_over(everyone, bred.scores), everyone.splits(rules))
            unmeasured = calibrate(bred_scores, everyone, rules.seed)
    if joiner:
        reviewer.add_parts(by_part)
    else:
        for name, base in only.base_fits.items():
            reviewer.add_base_model(name, only.laid_over(horses, base.logits))
            if len(only.part.clusters.centres):
                reviewer.add_global_head(name, only.laid_over(horses, base.global_logits))

    parts = {name: fit.part for name, fit in fits.items()}
    bundle = Bundle(parts, joiner, calibration, categories, extractor, pose_model, unmeasured)
    return Trained(bundle, reviewer.record("stayers" if for_distance else "elite horses"), scores, influence)
