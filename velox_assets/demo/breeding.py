"""Crops of simulated foals, each with a pedigree and an ability that no model ever sees."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Country:
    code: str
    currency: str
    courses: tuple[str, ...]
    southern: bool
    standard: float
    """The mean ability of its foals, in standard deviations."""
    usual_purse: int


COUNTRIES = {
    country.code: country
    for country in (
        Country("USA", "USD", ("Cedar Park", "Bluestem Downs", "Gulf Meadows", "Saltlick"), False, 0.0, 30_000),
        Country("GB", "GBP", ("Harrowfield", "Weir Heath", "Stonemarket"), False, 0.15, 9_000),
        Country("AUS", "AUD", ("Wattle Flat", "Port Ellery", "Redgum"), True, -0.2, 35_000),
    )
}

_SIRES_PER_FOAL = 1 / 30
_MARES_PER_FOAL = 1.5
# The share of the variance of ability that comes from the parents, at a signal of 1.
_INHERITED = 0.3
_LESSER_MEDIA = 0.85
_FIRST = "Al Bel Cor Dar El Fen Gal Hal Is Jas Kel Lor Mar Nor Or Pel Quin Ros Sol Tor Ul Val Wil Zan"
_MIDDLE = "a e i o an en ar is ov ur"
_LAST = "do ra na vo lia ton mere ric sa den"
_SECOND = (
    "Star Ridge Dawn Creek Song Storm Gold Light Bay Dancer Ember Tide Wind Crown Arrow Vale Echo Spark "
    "Moon Road Sky Flame Pearl Rock Mist Frost Gate Hill Rain Reef"
)


def breed(
    foals_per_crop: Mapping[str, int], crops: Sequence[int], signal: float, rng: np.random.Generator
) -> pd.DataFrame:
    """A row per foal. `trace` is what its walk shows of its `ability`: they correlate at `signal`.

    Its photo and its scan each show less, and its type of `heart` follows its `stamina`.
    """
    names = _names(rng)
    inherited = _INHERITED * signal
    tables = []
    for code, count in foals_per_crop.items():
        country = COUNTRIES[code]
        sires = _parents(names, max(2, round(count * _SIRES_PER_FOAL)), rng)
        mares = _parents(names, round(count * _MARES_PER_FOAL), rng)
        for year in crops:
            sire = sires.iloc[rng.integers(len(sires), size=count)]
            dam = mares.iloc[rng.permutation(len(mares))[:count]]
            bred_in = (sire["merit"].to_numpy() + dam["merit"].to_numpy()) / np.sqrt(2)
            ability = _echo(bred_in, np.sqrt(inherited), rng)
            bred_to_stay = (sire["stamina"].to_numpy() + dam["stamina"].to_numpy()) / np.sqrt(2)
            stamina = _echo(bred_to_stay, np.sqrt(signal), rng)
            first_foaling = np.datetime64(f"{year}-08-10" if country.southern else f"{year}-01-20")
            crop = {
                "horse": [next(names) for _ in range(count)],
                "bred": code,
                "birth_year": year,
                "foaled": first_foaling + rng.integers(120, size=count),
                "sex": rng.choice(["colt", "filly"], size=count),
                "sire": sire["name"].to_numpy(),
                "dam": dam["name"].to_numpy(),
                "page": bred_in,
                "ability": ability + country.standard,
                "trace": _echo(ability, signal, rng),
                "photo_trace": _echo(ability, _LESSER_MEDIA * signal, rng),
                "scan_trace": _echo(ability, _LESSER_MEDIA * signal, rng),
                "stamina": stamina,
                "heart": np.digitize(_echo(stamina, signal, rng), [-0.43, 0.43]),
            }
            tables.append(pd.DataFrame(crop))
    return pd.concat(tables, ignore_index=True)


def _echo(source: np.ndarray, correlation: float, rng: np.random.Generator) -> np.ndarray:
    """A standard normal that follows another so far."""
    return correlation * source + np.sqrt(1 - correlation**2) * rng.normal(size=len(source))


def _parents(names: Iterator[str], count: int, rng: np.random.Generator) -> pd.DataFrame:
    traits = pd.DataFrame(rng.normal(size=(count, 2)), columns=["merit", "stamina"])
    # Centred, so that a few good sires do not shift a whole country.
    return (traits - traits.mean()).assign(name=[next(names) for _ in range(count)])


def _names(rng: np.random.Generator) -> Iterator[str]:
    """Made-up names, none of them twice."""
    stems = ["".join(parts) for parts in product(_FIRST.split(), _MIDDLE.split(), _LAST.split())]
    seconds = _SECOND.split()
    for index in rng.permutation(len(stems) * len(seconds) * 2):
        stem, second = stems[index // 2 % len(stems)], seconds[index // 2 // len(stems)]
        yield f"{stem} {second}" if index % 2 else f"{second} {stem}"
