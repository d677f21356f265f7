"""A challenger against a champion, on horses that neither saw."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from velox_ml.evaluation.gate import Verdict, no_worse
from velox_ml.evaluation.skill import Trial
from velox_ml.evaluation.splits import unseen
from velox_ml.models.part import PartFit
from velox_ml.models.population import Population
from velox_ml.models.rules import TrainingRules
from velox_ml.models.training import Trained, join_parts


@dataclass(frozen=True)
class Rival:
    title: str
    parts: Collection[str]
    scores: np.ndarray
    """Of the holdout's judged horses."""


def challenge(
    trained: Trained,
    fits: Mapping[str, PartFit],
    horses: Population,
    scores: np.ndarray,
    rival: Rival,
    rules: TrainingRules,
) -> Verdict:
    """Whether the challenger is no worse. `scores` are its own, of the same horses as the rival's.

    A new part reorders the horses, so a small holdout cannot bound the difference. It is then taken in two steps:
    the rival's parts, as fitted now, against the rival on the holdout; and the whole against those, on everyone.
    """
    held_out = horses.judged & horses.held_out

    def on_the_holdout(ours: np.ndarray) -> Verdict:
        return no_worse(*_paired(horses.of(held_out), ours, rival.scores, out_of_fold=False), rules, rival.title)

    verdict = on_the_holdout(scores)
    if verdict.passed or not set(rival.parts) < fits.keys():
        return verdict
    refitted = join_parts([fits[name].laid_over(horses, fits[name].scores) for name in rival.parts], horses, rules)[1]
    whole, without = (unseen(each, horses.splits(rules)) for each in (trained.scores, refitted))
    before = on_the_holdout(without[held_out])
    added = no_worse(*_paired(horses, whole, without, out_of_fold=True), rules, "it is without them")
    return Verdict(before.passed and added.passed, f"Without its new parts: {before.reason} With them: {added.reason}")


def _paired(horses: Population, ours: np.ndarray, theirs: np.ndarray, *, out_of_fold: bool) -> tuple[Trial, Trial]:
    both = horses.judged & ~np.isnan(ours + theirs)
    new, old = (Trial(each, horses.elite, horses.sale_day, out_of_fold).of(both) for each in (ours, theirs))
    return new, old
