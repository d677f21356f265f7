"""Prices and stakes, and prices by the plain loops that the tests check against."""

import pandas as pd
from tote_reference import enumerated

from benchmarks.table.stopwatch import timed
from velox_ml.pricing.cards import Card
from velox_ml.pricing.money import Money
from velox_ml.pricing.pools import POOLS
from velox_ml.pricing.prices import price
from velox_ml.pricing.rules import load_tote
from velox_ml.pricing.staking import Policy, stake


def _read(file: str) -> pd.DataFrame:
    return pd.read_csv(file, dtype={"number": str}).set_index("number").astype(float)


def superfectas(file: str) -> None:
    card, tote = Card.of(_read(file)["probability"].to_dict()), load_tote()
    timed(lambda: price(card, "superfecta", tote))


def in_loops(file: str) -> None:
    chances = _read(file)["probability"].to_dict()
    theirs = timed(lambda: enumerated(chances, "superfecta"))
    ours = price(Card.of(chances), "superfecta", load_tote()).as_dict()
    pd.testing.assert_series_equal(pd.Series(ours), pd.Series(theirs), check_like=True, rtol=1e-9)


def ticket(file: str, bankroll: float) -> None:
    table, tote = _read(file), load_tote("north_america")
    held = {name: table[f"{name}_pool"] for name in tote.pools if f"{name}_pool" in table}
    pools = {
        name: Money(total=money.iloc[0]) if POOLS[name].picks > 1 else Money(money.to_dict())
        for name, money in held.items()
    }
    card = Card.of(table["probability"].to_dict())
    timed(lambda: stake(card, pools, tote, Policy(bankroll, 1.0)))
