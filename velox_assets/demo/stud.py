"""The simulated stud: its horses, its races and its yearling sales."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from velox_assets.demo.breeding import breed
from velox_assets.demo.racing import race

CURRENT_SALE = "demo"
_SALE_COUNTRY = "USA"
_SALE_MONTH, _SALE_DAY = 9, 10
_SALE_DAYS = 3
# Crops by their age at the current sale. The oldest fill the races, and were never filmed.
_AGES = range(10, 0, -1)
_SETTLED_AGES, _RACING_AGES = (8, 7, 6, 5), (4, 3)
_FILMED, _FILMED_TWICE = 0.96, 0.02
# How much a foal's page counts, against chance, in getting it into a sale.
_PAGE_IN_ENTRY = 0.5


@dataclass(frozen=True)
class Size:
    foals_per_crop: Mapping[str, int]
    settled_lots: int
    """Lots in each past sale whose careers are known."""
    racing_lots: int
    """Lots in each past sale whose careers are still young."""
    current_lots: int
    signal: float
    """The correlation between a horse's ability and what its walk shows."""
    photographed: float
    scanned: float
    """Shares of the lots."""


SIZES = {
    "small": Size({"USA": 600, "GB": 300, "AUS": 300}, 380, 40, 60, signal=0.8, photographed=0.65, scanned=0.6),
    "full": Size({"USA": 7000, "GB": 1500, "AUS": 1500}, 5000, 500, 400, signal=0.5, photographed=0.3, scanned=0.25),
}


@dataclass(frozen=True)
class Sale:
    name: str
    date: dt.date
    lots: pd.DataFrame
    """Foals' columns, hidden ones too, with hip, session, backdrop, purchaser, price and its counts of takes."""

    def catalogue(self) -> pd.DataFrame:
        """What the sale company would publish. Yearlings have no names yet."""
        columns = ["hip", "session", "sex", "foaled", "sire", "dam", "purchaser", "price"]
        return self.lots[columns].rename(columns=str.title)


@dataclass(frozen=True)
class Stud:
    results: pd.DataFrame
    sales: list[Sale]
    """Oldest first. The last is the current sale, which has not yet been held."""


def simulate(size: Size, signal: float, seed: int, today: dt.date) -> Stud:
    rng = np.random.default_rng(seed)
    year = today.year - (today < dt.date(today.year, _SALE_MONTH, _SALE_DAY + _SALE_DAYS))
    foals = breed(size.foals_per_crop, [year - age for age in _AGES], signal, rng)
    results = race(foals, today - dt.timedelta(days=1), rng)

    def entered(age: int) -> pd.DataFrame:
        crop = foals[(foals["bred"] == _SALE_COUNTRY) & (foals["birth_year"] == year - age)]
        appeal = _PAGE_IN_ENTRY * crop["page"] + rng.normal(size=len(crop))
        return crop.loc[appeal.nlargest(size.settled_lots).index]

    counts = dict.fromkeys(_SETTLED_AGES, size.settled_lots) | dict.fromkeys(_RACING_AGES, size.racing_lots)
    sales = [_sell(entered(age).sample(count, random_state=rng), size, rng) for age, count in counts.items()]

    # An even spread of the entries, so that a small sale is as good as they are and no luckier.
    ranked = entered(1).sort_values("trace")
    spread = ((np.arange(size.current_lots) + 0.5) * len(ranked) / size.current_lots).astype(int)
    current = _sell(ranked.iloc[rng.permutation(spread)], size, rng)
    unsold = current.lots.assign(purchaser=None, price=None)
    return Stud(results, [*sales, Sale(CURRENT_SALE, current.date, unsold)])


def _sell(foals: pd.DataFrame, size: Size, rng: np.random.Generator) -> Sale:
    count = len(foals)
    date = dt.date(int(foals["birth_year"].iloc[0]) + 1, _SALE_MONTH, _SALE_DAY)
    day = np.arange(count) * _SALE_DAYS // count
    # Buyers see the page, and a little of the walk.
    appeal = 0.6 * foals["page"] + 0.25 * foals["trace"] + 0.7 * rng.normal(size=count)
    bid = (60_000 * np.exp(appeal)).round(-3).clip(lower=1000).astype(int)
    sold = rng.random(count) < 0.8
    lots = foals.assign(
        hip=np.arange(1, count + 1),
        session=day + 1,
        backdrop=day + _SALE_DAYS * (date.year % 2),
        purchaser=np.where(sold, "Agent", [f"R.N.A. ({amount:,})" for amount in bid]),
        price=bid.where(sold).astype("Int64"),
        walks=rng.choice(3, count, p=[1 - _FILMED, _FILMED - _FILMED_TWICE, _FILMED_TWICE]),
        photos=(rng.random(count) < size.photographed).astype(int),
        scans=(rng.random(count) < size.scanned).astype(int),
    )
    return Sale(f"demo-{date.year}", date, lots.reset_index(drop=True))
