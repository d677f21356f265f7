"""Collateral form: running estimates of horses, jockeys and trainers, each allowing for the others.

A Kalman filter with a diagonal covariance. A race shows only how its runners compare, so what they have in
common is taken out before each update. It is run on how horses ran, and on how the public priced them.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from velox_ml.racing.fields import codes_of, column, starts_of


@dataclass(frozen=True)
class Signal:
    """How one column of the form lines measures ability. All but `per_lb` are variances."""

    noise: float
    newcomer: float
    drift_per_start: float
    drift_per_day: float
    per_lb: float
    people: float
    people_drift_per_day: float


SIGNALS = {
    "merit": Signal(0.6, 0.5, 0.03, 0.0006, 0.025, 0.01, 0.00001),
    "market": Signal(0.15, 0.8, 0.08, 0.002, 0.04, 0.04, 0.00006),
}


def track_ability(lines: pa.Table) -> pa.Table:
    """For each run and signal, the estimates as they stood before its day."""
    found: dict[str, np.ndarray] = {}
    for name, signal in SIGNALS.items():
        found |= {f"{name}_{part}": values for part, values in _filter(lines, column(lines, name), signal).items()}
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in found.items()})


def _filter(lines: pa.Table, seen: np.ndarray, signal: Signal) -> dict[str, np.ndarray]:
    day, race_no, horse = (lines[name].to_numpy() for name in ("day", "race_no", "horse_no"))
    allowance = np.nan_to_num(signal.per_lb * (column(lines, "field_weight_lb") - column(lines, "weight_lb")))
    allowance += np.nan_to_num(column(lines, "stall") * column(lines, "stall_bias"))
    known, seen = ~np.isnan(seen), np.nan_to_num(seen)
    # Jockeys and trainers share one array, whose first place stands for nobody and never moves.
    jockey, trainer = codes_of(lines["jockey"]), codes_of(lines["trainer"])
    person = np.stack([jockey, np.where(trainer > 0, trainer + jockey.max(initial=0), 0)])
    skill, skill_doubt = np.zeros(person.max(initial=0) + 1), np.full(person.max(initial=0) + 1, signal.people)
    horses = horse.max(initial=0) + 1
    level, doubt, last_day = np.zeros(horses), np.zeros(horses), np.full(horses, np.nan)
    found = np.zeros((6, len(lines)))

    for first, end in pairwise([*starts_of(day), len(day)]):
        rows = slice(first, end)
        who, people, race, today = horse[rows], person[:, rows], race_no[rows] - race_no[first], day[first]
        skill_doubt = np.minimum(
            skill_doubt + signal.people_drift_per_day * (today - day[max(first - 1, 0)]), signal.people
        )
        skill_doubt[0] = 0
        raced = ~np.isnan(last_day[who])
        # A newcomer is entered where it is thought to belong.
        company = (np.bincount(race, level[who] * raced) / (np.bincount(race, raced) + 0.5))[race]
        prior = np.where(raced, level[who], company)
        drifted = doubt[who] + signal.drift_per_start + signal.drift_per_day * (today - last_day[who])
        spread = np.fmin(drifted, signal.newcomer)
        expected = prior + skill[people].sum(axis=0) + allowance[rows]
        precision = known[rows] / (spread + signal.noise)
        miss = seen[rows] - expected
        miss -= (np.bincount(race, miss * precision) / (np.bincount(race, precision) + 1e-12))[race]
        gain = spread * precision
        updated = prior + gain * miss
        found[:, rows] = prior, spread, *skill[people], company, np.where(known[rows], miss, np.nan)

        ran = known[rows]
        level[who[ran]], doubt[who[ran]], last_day[who[ran]] = updated[ran], (spread * (1 - gain))[ran], today
        evidence = np.bincount(people.ravel(), np.tile(precision, 2), len(skill))
        skill_doubt = skill_doubt / (1 + skill_doubt * evidence)
        skill += skill_doubt * np.bincount(people.ravel(), np.tile(precision * miss, 2), len(skill))
    return dict(zip(("horse", "doubt", "jockey", "trainer", "company", "miss"), found, strict=True))
