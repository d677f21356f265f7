"""A simulated racing world of any size, whose true country weights are known.

Each horse has a hidden ability, and form that comes and goes by the season. Horses of like form
meet, for a purse in proportion to it. Poor horses retire early, and horses travel after a good
season, which is the bias that the fit of country weights must undo.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from velox_ml.ratings.seasons import season_bounds

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Country:
    code: str
    currency: str
    share_of_foals: float
    mean_ability: float
    purse_per_ability: float


SIX_COUNTRIES = (
    Country("USA", "USD", 0.26, 1.0, 40_000),
    Country("AUS", "AUD", 0.20, 0.9, 45_000),
    Country("GB", "GBP", 0.16, 1.3, 12_000),
    Country("JPN", "JPY", 0.14, 1.5, 9_000_000),
    Country("FR", "EUR", 0.12, 1.1, 22_000),
    Country("ARG", "ARS", 0.12, 0.55, 3_000_000),
)

_AGES = range(2, 6)
_ROUNDS, _ROUND_DAYS, _ENTRY_RATE = 12, 30, 0.45
_FIELD, _CARD = 10, 8
_ABILITY_SD, _SEASON_FORM_SD, _PLACING_SD, _LUCK_SD = 0.75, 0.3, 0.25, 0.9
_STARTS_PER_FOAL_AND_SEASON = 16.4
_SYLLABLES = [c + v for c in "bdfghklmnprstvwz" for v in "aeio"]


@dataclass(frozen=True)
class World:
    """`results` has the columns of the results record; `weights` are relative to the first country."""

    results: pa.Table
    weights: dict[str, float]

    def in_velox_layout(self) -> pa.Table:
        """The results as a user's file would hold them."""
        columns = "date country course race horse sex birth_year sire dam purse currency distance_m"
        position = pc.fill_null(self.results["position"].cast(pa.string()), "PU")
        return self.results.select(columns.split()).append_column("position", position)


def simulate_world(
    starts: int,
    seed: int = 0,
    *,
    countries: tuple[Country, ...] = SIX_COUNTRIES,
    seasons: range = range(2012, 2020),
    travel_rate: float = 0.3,
) -> World:
    """About `starts` starts. `travel_rate` is the chance of leaving after an index above 1.3."""
    rng = np.random.default_rng(seed)
    crop = max(round(starts / len(seasons) / _STARTS_PER_FOAL_AND_SEASON), 1)
    born = np.repeat(np.arange(seasons[0] - _AGES[-1], seasons[-1] - _AGES[0] + 1), crop)
    shares = np.array([country.share_of_foals for country in countries])
    base = rng.choice(len(countries), len(born), p=shares / shares.sum())
    level = np.log([country.mean_ability for country in countries])
    ability = level[base] + rng.normal(0, _ABILITY_SD, len(born))
    retired = rng.random(len(born)) < 0.12 * np.clip(seasons[0] - born - _AGES[0], 0, None)
    free_from = np.zeros(len(born), np.int64)

    rounds: list[dict[str, Ints]] = []
    ability_run, starts_run = np.zeros((2, len(countries)))
    for season in seasons:
        form = ability + rng.normal(0, _SEASON_FORM_SD, len(born))
        in_training = ~retired & np.isin(season - born, _AGES)
        index = np.full(len(born), np.nan)
        for number, country in enumerate(countries):
            stable = np.flatnonzero(in_training & (base == number))
            first_day = np.datetime64(season_bounds(country.code, season)[0]).astype(np.int64)
            money, runs = np.zeros((2, len(stable)))
            for day in first_day + _ROUND_DAYS * np.arange(_ROUNDS):
                entered = (rng.random(len(stable)) < _ENTRY_RATE) & (free_from[stable] <= day)
                if entered.sum() < _FIELD:
                    continue
                races = _run_round(rng, stable[entered], form, day, country.purse_per_ability)
                rounds.append(races | {"country": np.full(len(races["horse"]), number)})
                runner = np.searchsorted(stable, races["horse"])
                money[runner] += races["purse"] * races["place"] ** -1.5
                runs[runner] += 1
            if runs.any():
                ran = runs > 0
                index[stable[ran]] = money[ran] / runs[ran] / (money.sum() / runs.sum())
            free_from[stable] = first_day + _ROUND_DAYS * _ROUNDS
            ability_run[number] += np.exp(form[stable]) @ runs
            starts_run[number] += runs.sum()
        retired |= in_training & (rng.random(len(born)) < np.where(index < 0.4, 0.3, 0.12))
        # A larger country draws more; a horse that draws its own stays.
        leaving = (index > 1.3) & (rng.random(len(born)) < travel_rate)
        base[leaving] = rng.choice(len(countries), leaving.sum(), p=shares / shares.sum())

    if not rounds:
        raise ValueError(f"{starts} starts are too few to fill a race in any country")
    columns = {name: np.concatenate([races[name] for races in rounds]) for name in rounds[0]}
    mean_ability = ability_run / np.maximum(starts_run, 1)
    weights = {c.code: float(mean_ability[i] / mean_ability[0]) for i, c in enumerate(countries)}
    return World(_as_results(rng, columns, born, crop, countries), weights)


def _run_round(
    rng: np.random.Generator, horses: Ints, form: Floats, first_day: int, purse_per_ability: float
) -> dict[str, Ints]:
    """One start for each horse, among others that look as good."""
    looks = form[horses] + rng.normal(0, _PLACING_SD, len(horses))
    order = np.argsort(looks)
    horses, looks = horses[order], looks[order]
    races = len(horses) // _FIELD
    race = np.arange(len(horses)) * races // len(horses)
    field = np.bincount(race)
    purse = np.round(purse_per_ability * np.bincount(race, np.exp(looks)) / field, -1)
    horses = horses[np.lexsort((-(form[horses] + rng.normal(0, _LUCK_SD, len(horses))), race))]
    place = np.arange(len(horses)) - (np.cumsum(field) - field)[race] + 1

    meeting, number = np.divmod(rng.permutation(races), min(_CARD, max(races // 8, 1)))
    course, day = np.divmod(meeting, _ROUND_DAYS)
    return {
        "horse": horses,
        "place": place,
        "field": field[race],
        "purse": purse.astype(np.int64)[race],
        "day": first_day + rng.permutation(_ROUND_DAYS)[day][race],
        "course": course[race],
        "race": number[race] + 1,
        "distance_m": rng.choice([1000, 1200, 1400, 1600, 2000, 2400], races)[race],
    }


def _names(numbers: Ints, ending: str = "") -> pa.Array:
    """A different pronounceable name for each number below 64 ** 4."""
    scrambled = (numbers * 7_654_321 + 12_345) % len(_SYLLABLES) ** 4
    syllables = pa.array(_SYLLABLES)
    digits = np.unravel_index(scrambled, (len(_SYLLABLES),) * 4)
    return pc.utf8_title(pc.binary_join_element_wise(*map(syllables.take, digits), ending, ""))


def _as_results(
    rng: np.random.Generator,
    starts: dict[str, Ints],
    born: Ints,
    crop: int,
    countries: tuple[Country, ...],
) -> pa.Table:
    horse, rows = starts["horse"], len(starts["horse"])
    pulled_up = (starts["place"] == starts["field"]) & (rng.random(rows) < 0.05)
    sires = rng.integers(0, crop // 40 + 5, len(born))
    dams = np.concatenate([rng.permutation(2 * crop)[:crop] for _ in range(len(born) // crop)])
    course = _names(np.arange(starts["course"].max() + 1), " Park").take(starts["course"])
    race = pa.array([str(n) for n in range(_CARD + 1)]).take(starts["race"])
    return pa.table(
        {
            "date": pa.array(starts["day"].astype(np.int32), pa.date32()),
            "country": pa.array([c.code for c in countries]).take(starts["country"]),
            "course": course,
            "race": race,
            "race_key": pc.binary_join_element_wise(course, race, " "),
            "horse": _names(np.arange(len(born))).take(horse),
            "horse_suffix": pa.nulls(rows, pa.string()),
            "source_id": pa.nulls(rows, pa.string()),
            "source": pa.repeat("velox", rows),
            "sex": pa.array(["male", "female"]).take(rng.integers(0, 2, len(born))[horse]),
            "birth_year": pa.array(born[horse], pa.int32()),
            "age": pa.nulls(rows, pa.int32()),
            "foaled": pa.nulls(rows, pa.date32()),
            "sire": _names(sires, " King").take(horse),
            "dam": _names(dams, " Rose").take(horse),
            "position": pa.array(starts["place"], pa.int32(), mask=pulled_up),
            "outcome": pa.array(["finished", "non_finisher"]).take(pulled_up.astype(np.int8)),
            "is_flat": pa.repeat(True, rows),
            "purse": starts["purse"].astype(np.float64),
            "currency": pa.array([c.currency for c in countries]).take(starts["country"]),
            "field_size": pa.array(starts["field"], pa.int32()),
            "race_class": pa.nulls(rows, pa.string()),
            "distance_m": starts["distance_m"].astype(np.float64),
            "official_rating": pa.nulls(rows, pa.float64()),
        }
    )
