"""Expected prices beside the sire's median, on real lots whose prices the fit never saw.

python benchmarks/report_prices.py CATALOGUE DATE [--next CATALOGUE DATE]
"""

import argparse
import datetime as dt
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from velox_assets.readers.catalogues import Sale, read_catalogue
from velox_ml.identity.names import name_key
from velox_ml.value.prices import expect_prices

SPLITS = 5


def read_lots(path: Path, date: str) -> pd.DataFrame:
    sale = Sale(path.name, dt.date.fromisoformat(date))
    lots = pd.DataFrame(map(asdict, read_catalogue(path, sale).lots))
    return lots.assign(sale=sale.name, date=sale.date)


def compare(earlier: pd.DataFrame, later: pd.DataFrame) -> dict[str, float]:
    """The typical miss is the median factor between the estimate and the price; R2 is of log price."""
    expected = expect_prices(earlier, later)
    medians = earlier.groupby(earlier["sire"].map(name_key))["price"].median()
    by_sire = later["sire"].map(name_key).map(medians).fillna(earlier["price"].median()).to_numpy()
    sold = (later["price"] > 0).to_numpy()
    price = later["price"].to_numpy()[sold]
    figures = {"lots": sold.sum(), "in_range": np.mean((expected.low[sold] <= price) & (price <= expected.high[sold]))}
    for name, estimate in (("velox", expected.price), ("sire", by_sire)):
        miss = np.log(price / estimate[sold])
        figures[f"{name}_miss"] = np.exp(np.median(np.abs(miss)))
        figures[f"{name}_r2"] = 1 - np.mean(miss**2) / np.var(np.log(price))
    return figures


def as_last_year(lots: pd.DataFrame) -> pd.DataFrame:
    return lots.assign(sale="last year", date=lots["date"] - dt.timedelta(days=364), birth_year=lots["birth_year"] - 1)


def random_halves(lots: pd.DataFrame, splits: int = SPLITS) -> dict[str, float]:
    halves = (np.random.default_rng(seed).random(len(lots)) < 0.5 for seed in range(splits))
    return pd.DataFrame(compare(as_last_year(lots[half]), lots[~half]) for half in halves).mean().to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogue", type=Path)
    parser.add_argument("date")
    parser.add_argument("--next", nargs=2, metavar=("CATALOGUE", "DATE"), help="A later sale in the same currency.")
    options = parser.parse_args()
    lots = read_lots(options.catalogue, options.date)
    rows = {f"random halves, mean of {SPLITS}": random_halves(lots)}
    if lots["session"].nunique() > 3:
        number = pd.factorize(lots["session"])[0]
        rows["the same, sessions not given"] = random_halves(lots.assign(session=None))
        for title, first in (
            ("every other session", number % 2 == 0),
            ("first half of days", number <= number.max() / 2),
        ):
            rows[title] = compare(as_last_year(lots[first]), lots[~first])
    if options.next:
        rows["the next sale"] = compare(lots, read_lots(Path(options.next[0]), options.next[1]))
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()
