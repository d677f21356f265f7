"""The arithmetic of the ratings in plain pandas: what the tests check against and the benchmark races."""

import numpy as np
import pandas as pd

_SEASON_STARTS_IN = {"AUS": 8, "NZ": 8, "HK": 8, "ARG": 7}
RACE = ["date", "country", "course", "race"]
SEASON = ["country", "season"]


def reference_ratings(
    results: pd.DataFrame,
    weights: dict[str, float],
    *,
    horse: str = "horse",
    exponent: float = 1.5,
    per_year: bool = False,
    min_cohort_horses: int = 20,
) -> pd.DataFrame:
    """A career for each value of the column `horse`.

    It takes flat starts from whole fields, each with its purse, its horse's sex and its birth year.
    """
    starts = results[[*RACE, horse, "sex", "birth_year", "position", "purse", "distance_m"]].copy()
    turn = starts["country"].map(_SEASON_STARTS_IN).fillna(1)
    starts["season"] = starts["date"].dt.year - (starts["date"].dt.month < turn)

    starts["position"] = starts["position"].fillna(np.inf)
    starts["worth"] = starts.groupby(RACE)["position"].rank(method="first") ** -exponent
    starts["worth"] = starts.groupby([*RACE, "position"])["worth"].transform("mean")
    starts["money"] = starts["purse"] * starts["worth"] / starts.groupby(RACE)["worth"].transform("sum")

    seasons = starts.groupby([horse, *SEASON, "sex", "birth_year"], as_index=False).agg(
        money=("money", "sum"),
        starts=("money", "size"),
        distance_m=("distance_m", "sum"),
        first_start=("date", "min"),
        last_start=("date", "max"),
    )
    seasons["base"] = 1 if per_year else seasons["starts"]
    mean = 0.0
    for cohort in (SEASON, [*SEASON, "birth_year"], [*SEASON, "birth_year", "sex"]):
        group = seasons.groupby(cohort)
        own = 1 if cohort is SEASON else (group["money"].transform("size") / min_cohort_horses).clip(upper=1)
        mean = own * group["money"].transform("sum") / group["base"].transform("sum") + (1 - own) * mean
    seasons["raw"] = seasons["money"] / seasons["base"] / mean * seasons["starts"]
    seasons["weighted"] = seasons["raw"] * seasons["country"].map(weights)

    totals = seasons.groupby(horse)[["starts", "distance_m", "raw", "weighted"]].sum()
    careers = seasons.groupby(horse).agg({"starts": "sum", "first_start": "min", "last_start": "max"})
    careers["avg_distance_m"] = totals["distance_m"] / totals["starts"]
    careers["raw_rating"] = totals["raw"] / totals["starts"]
    careers["rating"] = totals["weighted"] / totals["starts"]
    countries = seasons.groupby([horse, "country"], as_index=False).agg({"starts": "sum", "first_start": "min"})
    homes = countries.sort_values(["starts", "first_start"], ascending=[False, True]).drop_duplicates(horse)
    return careers.assign(home_country=homes.set_index(horse)["country"])
