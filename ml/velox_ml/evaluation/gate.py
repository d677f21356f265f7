"""Whether a trained model may become the champion."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from velox_ml.evaluation.review import Review
from velox_ml.evaluation.skill import Trial
from velox_ml.models.rules import TrainingRules

_FEWEST_WALKS_KEPT = 0.95


@dataclass(frozen=True)
class Verdict:
    passed: bool
    reason: str


def beats_chance(record: Review, rules: TrainingRules) -> Verdict:
    """Every model must show skill, on enough elite horses that it never saw."""
    elite, auc, p_value = (record.metrics[name] for name in ("tested_elite", "auc", "p_value"))
    shown = f"AUC {auc:.2f}, p = {p_value:.2g}, on {record.tested_on}"
    if elite < rules.gate_min_elite:
        so_far = "" if np.isnan(auc) else f" So far: {shown}."
        return Verdict(
            False,
            f"It could be tested on {elite:.0f} {record.sought} of settled crops, and needs {rules.gate_min_elite}. "
            f"Import more past sales, with their media and results.{so_far}",
        )
    if np.isnan(p_value):
        return Verdict(False, f"No sale day has both {record.sought} and others, so it cannot be told from chance.")
    if p_value >= rules.gate_p:
        return Verdict(
            False,
            f"It did not beat chance: {shown} ({elite:.0f} {record.sought}), where p must be below {rules.gate_p}.",
        )
    return Verdict(True, f"It beat chance: {shown} ({elite:.0f} {record.sought}).")


def follows_as_many(challenger_walks: int, champion_walks: int) -> Verdict:
    """A challenger with a new pose model must be able to score nearly as many walks as the champion."""
    passed = challenger_walks >= _FEWEST_WALKS_KEPT * champion_walks
    cure = "" if passed else " Train a better one with `velox pose train`."
    return Verdict(
        passed, f"With its pose model it scores {challenger_walks} videos, the champion {champion_walks}.{cure}"
    )


def no_worse(challenger: Trial, rival: Trial, rules: TrainingRules, name: str = "the champion") -> Verdict:
    """A paired bootstrap over the same unseen horses must put the challenger within the margin."""
    gains = challenger.resampled(lambda times: challenger.auc(times) - rival.auc(times), rules.seed)
    if np.isnan(gains).mean() > 0.05:
        return Verdict(False, f"The holdout has too few horses to compare it with {name}.")
    gain = challenger.auc() - rival.auc()
    at_worst = gain + challenger.widening * (float(np.nanquantile(gains, 0.05)) - gain)
    tested_on = "the holdout and out-of-fold scores" if challenger.out_of_fold else "the holdout"
    passed = at_worst > -rules.gate_margin_auc
    return Verdict(
        passed,
        f"It {'is no' if passed else 'may be'} worse than {name}: on {tested_on} its AUC differs by "
        f"{gain:+.3f}, at worst {at_worst:+.3f}, against a margin of {rules.gate_margin_auc}.",
    )


def all_of(verdicts: Iterable[Verdict]) -> Verdict:
    """The first refusal ends it, so later tests may be left undone."""
    reasons = []
    for verdict in verdicts:
        reasons.append(verdict.reason)
        if not verdict.passed:
            return Verdict(False, " ".join(reasons))
    return Verdict(True, " ".join(reasons))
