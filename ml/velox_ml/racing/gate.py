"""Whether a race model may become the champion, judged on races that it never saw."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from velox_ml.evaluation.gate import Verdict
from velox_ml.racing.backtest import walk_forward
from velox_ml.racing.fields import Fields
from velox_ml.racing.models import Models
from velox_ml.racing.rules import BEST, BEST_NO_ODDS, DEFAULT_MODELS, RacingRules
from velox_ml.racing.scoring import Estimate, gain, score

_TESTED_SHARE, _MOST_TESTED = 0.2, 1500
_ONE_SIDED_95 = 1.645


@dataclass(frozen=True)
class Trial:
    """The latest races, and the chances that each model gave them from earlier days."""

    fields: Fields
    chances: dict[str, np.ndarray]

    def metrics(self) -> dict[str, float]:
        """As MLflow logs them. NaN where the races cannot tell."""
        found = {}
        for name, chances in self.chances.items():
            scored = score(self.fields, chances)
            found[f"{name}/races"] = float(scored.races)
            for measure in ("r2", "gain", "top_pick", "roi"):
                estimate = getattr(scored, measure)
                ends = {"": estimate.value, "_low": estimate.low, "_high": estimate.high}
                found |= {f"{name}/{measure}{end}": value for end, value in ends.items()}
        return found | {"p_value": _p_value(score(self.fields, self.chances[BEST_NO_ODDS]).r2)}


def try_latest(fields: Fields, rules: RacingRules) -> Trial:
    """A backtest of the last fifth of the races, from one fit."""
    fields = fields.where(fields.decided)
    races = fields.races
    tested = min(max(int(_TESTED_SHARE * len(races)), min(rules.gate_min_races, len(races) // 2), 1), _MOST_TESTED)
    once = RacingRules(training_races=rules.training_races, refit_growth=math.inf)
    return Trial(*walk_forward(fields, fields.day[races.starts[-tested]], DEFAULT_MODELS, once))


def judge(trial: Trial, rivals: Mapping[int, Models], rules: RacingRules) -> Verdict:
    """Form alone must beat chance. With odds it must be no worse than the public, and neither than a past champion."""
    fields, skill = trial.fields, score(trial.fields, trial.chances[BEST_NO_ODDS])
    if skill.races < rules.gate_min_races:
        needs = f"and needs {rules.gate_min_races}. Import more results."
        return Verdict(False, f"It could be tested on {skill.races} races, {needs}")
    shown = f"R² {skill.r2.value:.3f} without odds, p = {_p_value(skill.r2):.2g}, on the latest {skill.races:,} races"
    if not _p_value(skill.r2) < rules.gate_p:
        return Verdict(False, f"It did not beat chance: {shown}, where p must be below {rules.gate_p}.")
    verdicts = [Verdict(True, f"It beat chance: {shown}.")]
    if len((priced := fields.where(fields.priced)).races) >= rules.gate_min_races:
        difference = gain(priced, trial.chances[BEST][fields.priced], priced.public)
        verdicts.append(_no_worse(difference, "the public", rules))
    for version, rival in rivals.items():
        rows = fields.day > rival.last_day
        if len((unseen := fields.where(rows)).races) < rules.gate_min_races:
            verdicts.append(Verdict(True, f"Too few races are new to version {version} to compare the two."))
            continue
        differences = [gain(unseen, trial.chances[n][rows], rival.chances(n, unseen)) for n in (BEST, BEST_NO_ODDS)]
        verdicts.append(_no_worse(min(differences, key=_at_worst), f"version {version}", rules))
    return Verdict(all(each.passed for each in verdicts), " ".join(each.reason for each in verdicts))


def _p_value(r2: Estimate) -> float:
    return math.erfc(r2.value / r2.error / math.sqrt(2)) / 2 if r2.error > 1e-9 else 1.0


def _at_worst(difference: Estimate) -> float:
    return difference.value - _ONE_SIDED_95 * difference.error


def _no_worse(difference: Estimate, rival: str, rules: RacingRules) -> Verdict:
    passed = _at_worst(difference) > -rules.gate_margin_r2
    return Verdict(
        passed,
        f"It {'is no' if passed else 'may be'} worse than {rival}: its R² differs by {difference.value:+.4f}, "
        f"at worst {_at_worst(difference):+.4f}, against a margin of {rules.gate_margin_r2}.",
    )
