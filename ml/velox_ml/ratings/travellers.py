"""What each traveller says about two countries: its index abroad, against what it would have had at home.

Horses travel after a good season and then fall back to their own level, so a plain before-and-after
ratio flatters the country that they go to. The fall is learnt from the horses that stayed at home.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from velox_ml.ratings.engine import query

Floats = NDArray[np.float64]

_LONGEST_BREAK_DAYS = 730
# In horses' worth of evidence: how firmly a country is held to the world's fit, and that to "no change".
_COUNTRY_PRIOR, _WORLD_PRIOR = 100.0, 1.0

# A spell is a horse's season in one country. Only a horse that has never yet been abroad is compared:
# how an import fares among natives says little about how far it will fall back.
_NEXT_SPELLS = f"""
    with spells as (
        select horse_no, country, first_start, last_start, paid_starts as starts,
            ln(index_per_start) as level
        from indices semi join (from coverage where whole) using (country, season)
        where index_per_start > 0
    ),
    careers as (
        select country, starts, level, first_start, horse_no,
            lag(country) over career as home, lag(level) over career as last_level,
            lag(starts) over career as last_starts, lag(last_start) over career as left_on,
            lag(country, 2) over career as home_2, lag(level, 2) over career as level_2,
            lag(starts, 2) over career as starts_2,
            lag(country, 3) over career as home_3, lag(level, 3) over career as level_3,
            lag(starts, 3) over career as starts_3
        from spells
        window career as (partition by horse_no order by first_start, country)
    ),
    first_abroad as (
        select horse_no, min(first_start) as went_on from careers where country <> home group by all
    )
    select list_position($countries, home) - 1 as home, list_position($countries, country) - 1 as country,
        starts, level, last_starts, last_level,
        coalesce(starts_2, 0) + coalesce(starts_3, 0) as earlier_starts,
        coalesce(starts_2 * level_2, 0) + coalesce(starts_3 * level_3, 0) as earlier_total
    from careers left join first_abroad using (horse_no)
    where first_start - left_on <= {_LONGEST_BREAK_DAYS} and coalesce(first_start <= went_on, true)"""


@dataclass(frozen=True)
class Moves:
    """A row per traveller. `gain` estimates log(weight of home) - log(weight abroad)."""

    home: NDArray[np.int64]
    abroad: NDArray[np.int64]
    gain: Floats
    precision: Floats


def measure_moves(indices: pa.Table, coverage: pa.Table, countries: list[str]) -> Moves:
    """Each horse's first move between whole seasons. Countries are numbered by their place in the list."""
    spells = query(
        _NEXT_SPELLS.replace("$countries", "$countries::varchar[]"),
        {"countries": countries},
        indices=indices,
        coverage=coverage,
    )
    column = {name: spells[name].to_numpy() for name in spells.column_names}
    home, moved = column["home"], column["home"] != column["country"]
    history = column["last_starts"] + column["earlier_starts"]
    precision = 1 / (0.2 + 1 / column["starts"] + 1 / history)
    change = column["level"] - column["last_level"]
    features = _features(column)

    world = _ridge(features[~moved], change[~moved], precision[~moved], _WORLD_PRIOR)
    gain = change - features @ world
    for number in np.unique(home[moved]):
        stayed, left = (home == number) & ~moved, (home == number) & moved
        gain[left] -= features[left] @ _ridge(features[stayed], gain[stayed], precision[stayed], _COUNTRY_PRIOR)
    return Moves(home[moved], column["country"][moved], gain[moved], precision[moved])


def _features(column: dict[str, Floats]) -> Floats:
    """What foretells a change of level. A level from few starts is less sure, and on a log scale lower."""
    last, unsure = column["last_level"], 1 / column["last_starts"]
    known = column["earlier_starts"] / (column["earlier_starts"] + column["last_starts"])
    earlier = column["earlier_total"] / np.maximum(column["earlier_starts"], 1)
    terms = (np.ones_like(last), last, unsure, last * unsure, known, known * last, known * earlier)
    return np.column_stack([*terms, 1 / column["starts"]])


def _ridge(features: Floats, target: Floats, precision: Floats, prior: float) -> Floats:
    weighted = features.T * precision
    return np.linalg.solve(weighted @ features + prior * np.eye(features.shape[1]), weighted @ target).astype(float)
