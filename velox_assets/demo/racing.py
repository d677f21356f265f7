"""The careers of simulated foals, as results in Velox's own layout."""

import datetime as dt

import numpy as np
import pandas as pd

from velox_assets.demo.breeding import COUNTRIES

_NEVER_RACE, _BARELY_RACE = 0.3, 0.1
_FIELD = 10
_SMALLEST_FIELD = 4
_DISTANCES_M = (1000, 1200, 1400, 1600, 1800, 2000, 2400)
# In standard deviations of ability.
_ENTRY_NOISE, _RACE_NOISE = 0.45, 0.8
_TRIP_NOISE = 0.4
# A field one standard deviation better races for e to this power times the money.
_PURSE_SLOPE = 0.95
_A_MONDAY = np.datetime64("1970-01-05")


def race(foals: pd.DataFrame, until: dt.date, rng: np.random.Generator) -> pd.DataFrame:
    """A row per runner, for every race up to a date."""
    runs = _enter(foals, rng).join(foals, on="foal")
    runs["form"] = runs["ability"] + _ENTRY_NOISE * rng.normal(size=len(runs))
    runs = runs.sort_values(["country", "week", "form"], ascending=[True, True, False])

    # Each week's entries are cut into fields of like horses.
    week = runs.groupby(["country", "week"])["foal"]
    entries = week.transform("size")
    runs["heat"] = week.cumcount() * (entries / _FIELD).round().clip(lower=1) // entries
    runs = runs[entries >= _SMALLEST_FIELD].copy()
    # Of two neighbouring fields, one takes the stayers.
    runs["trip"] = runs["stamina"] + _TRIP_NOISE * rng.normal(size=len(runs))
    pairs = [runs["country"], runs["week"], runs["heat"] // 2]
    by_trip = np.lexsort((runs["trip"], runs.groupby(pairs).ngroup()))
    runs.iloc[by_trip, runs.columns.get_loc("heat")] = runs["heat"].to_numpy().copy()
    runs["race_id"] = runs.groupby(["country", "week", "heat"]).ngroup()

    runs["effort"] = runs["ability"] + _RACE_NOISE * rng.normal(size=len(runs))
    runs["position"] = runs.groupby("race_id")["effort"].rank(ascending=False).astype(int).astype(str)
    last = runs.groupby("race_id")["effort"].transform("min") == runs["effort"]
    runs.loc[last & (rng.random(len(runs)) < 0.04), "position"] = "PU"

    results = runs.drop(columns="country").join(_programme(runs, rng), on="race_id")
    results = results[results["date"] <= pd.Timestamp(until)]
    results = results.sort_values(["date", "race_id", "effort"], ascending=[True, True, False])
    race_columns = ["date", "country", "course", "race", "distance_m", "purse", "currency"]
    return results[[*race_columns, "position", "horse", "sex", "birth_year", "sire", "dam"]]


def _enter(foals: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The week and the country of every start."""
    count = len(foals)
    fate = rng.random(count)
    starts = np.select(
        [fate < _NEVER_RACE, fate < _NEVER_RACE + _BARELY_RACE],
        [0, rng.integers(1, 3, size=count)],
        3 + rng.negative_binomial(3, 0.25, size=count),
    )
    debut_days = 760 + rng.gamma(3, 85, size=count).astype(int)
    debut_week = ((foals["foaled"].to_numpy() - _A_MONDAY).astype("timedelta64[D]").astype(int) + debut_days) // 7

    runs = pd.DataFrame({"foal": np.repeat(np.arange(count), starts)})
    runs["gap"] = 2 + rng.geometric(0.2, size=len(runs))
    runs["week"] = debut_week[runs["foal"]] + runs.groupby("foal")["gap"].cumsum() - runs["gap"]

    # The better a horse, the likelier it is to be sent abroad part of the way through its career.
    codes = foals["bred"].unique()
    home = pd.Categorical(foals["bred"], categories=codes).codes
    abroad = (home + rng.integers(1, max(2, len(codes)), size=count)) % len(codes)
    travels = rng.random(count) < 0.06 * np.exp(0.6 * foals["ability"].to_numpy())
    leaves_after = np.where(travels, np.maximum(2, starts // 2), starts)
    gone = runs.groupby("foal").cumcount() >= leaves_after[runs["foal"]]
    runs["country"] = codes[np.where(gone, abroad[runs["foal"]], home[runs["foal"]])]
    return runs


def _programme(runs: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Each race's day, course, number, distance and purse."""
    races = runs.groupby("race_id").agg(
        country=("country", "first"), week=("week", "first"), form=("form", "mean"), trip=("trip", "mean")
    )
    weekday = rng.choice([1, 2, 3, 4, 5, 6], size=len(races))
    races["date"] = _A_MONDAY + (races["week"].to_numpy() * 7 + weekday).astype("timedelta64[D]")
    countries = [COUNTRIES[code] for code in races["country"]]
    races["course"] = [
        country.courses[(week + day) % len(country.courses)]
        for country, week, day in zip(countries, races["week"], weekday, strict=True)
    ]
    races["race"] = races.groupby(["country", "date"]).cumcount() + 1
    races["distance_m"] = np.take(_DISTANCES_M, pd.qcut(races["trip"], len(_DISTANCES_M), labels=False))
    above_usual = races["form"] - [country.standard for country in countries]
    purse = np.exp(_PURSE_SLOPE * above_usual + 0.2 * rng.normal(size=len(races)))
    races["purse"] = (purse * [country.usual_purse for country in countries]).round(-2).astype(int)
    races["currency"] = [country.currency for country in countries]
    return races.drop(columns=["week", "form", "trip"])
