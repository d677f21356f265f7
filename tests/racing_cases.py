"""Simulated racing in which the true chances are known."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa

from velox_ml.racing.fields import Fields

FIRST_DAY = dt.date(2020, 1, 1)


def simulate(days=60, races_a_day=6, seed=0, signal=1.0):
    """Results in Velox's layout, with each runner's true `chance`. The public knows all but the draw."""
    rng = np.random.default_rng(seed)
    ability, skill = rng.normal(size=120), 0.3 * rng.normal(size=12)
    rows = []
    for day in range(days):
        for race, horses in enumerate(rng.permutation(120)[: 8 * races_a_day].reshape(-1, 8), 1):
            jockeys, draws = rng.permutation(12)[:8], rng.permutation(8) + 1
            known = signal * (ability[horses] + skill[jockeys])
            strength = known - signal * 0.2 * draws
            effort = strength + rng.gumbel(size=8)
            places, distance = (-effort).argsort().argsort() + 1, rng.choice([1200, 1600])
            calls = rng.permutation(8) + 1
            rows += [
                {
                    "date": FIRST_DAY + dt.timedelta(days=4 * day),
                    "country": "HK",
                    "course": "Downs",
                    "race": str(race),
                    "position": int(places[at]),
                    "number": str(at + 1),
                    "horse": f"Horse {horse}",
                    "jockey": f"Jockey {jockeys[at]}",
                    "trainer": f"Trainer {horse % 7}",
                    "draw": int(draws[at]),
                    "weight_lb": float(rng.integers(115, 130)),
                    "distance_m": float(distance),
                    "purse": 10_000.0,
                    "time_s": round(distance / 17 - 0.2 * effort[at], 2),
                    "running_positions": f"{calls[at]} {places[at]}",
                    "odds": max(1.0, round(0.82 * np.exp(known).sum() / np.exp(known[at]), 1)),
                    "chance": np.exp(strength[at]) / np.exp(strength).sum(),
                }
                for at, horse in enumerate(horses)
            ]
    return pd.DataFrame(rows)


def as_record(results):
    """As the results record would hold them."""
    held = results.assign(race_key=results["course"] + results["race"], source="velox", outcome="finished")
    return pa.Table.from_pandas(held, preserve_index=False)


def fields_of(sizes, position, odds=None):
    """Races with no features."""
    race_no, position = np.repeat(np.arange(len(sizes)), sizes), np.array(position, dtype=float)
    odds = np.full(len(race_no), np.nan) if odds is None else np.array(odds, dtype=float)
    return Fields(
        run_no=np.arange(len(race_no)),
        race_no=race_no,
        day=race_no,
        names=[],
        values=np.zeros((len(race_no), 0)),
        keys=np.zeros((len(race_no), 3), dtype=int),
        odds=odds,
        public=1 / odds / np.bincount(race_no, 1 / odds)[race_no],
        position=position,
        won=(position == 1) / np.maximum(np.bincount(race_no, position == 1), 1)[race_no],
    )
