"""How far Hong Kong's exotic pools lean toward a model's card, and what the default stakes then return.

python benchmarks/tote_split.py RESULTS.csv.gz DIVIDENDS.csv.gz PREDICTIONS.csv

PREDICTIONS is from `velox race backtest --from 2018-01-01 --predictions`.
"""

import datetime as dt
import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from velox_ml.pricing.backtest import backtest
from velox_ml.pricing.dividends import rebate_rates
from velox_ml.pricing.history import past_races
from velox_ml.pricing.learning import learn_exponents
from velox_ml.pricing.money import Money, shown_combinations
from velox_ml.pricing.pools import POOLS
from velox_ml.pricing.prices import price
from velox_ml.pricing.returns import summarise
from velox_ml.pricing.rules import load_tote
from velox_ml.pricing.staking import Policy

TEST_FROM = dt.date(2022, 8, 1)


def read_races(results, dividends, predictions):
    runs, paid, cards = (
        pd.read_csv(path, dtype=dict.fromkeys(["race", "number", "position", "combination"], str))
        for path in (results, dividends, predictions)
    )
    runs, cards = runs.dropna(subset="odds"), cards.query("model == 'best'")
    place = pd.to_numeric(runs["position"].str.rstrip("="), errors="coerce")
    day = pd.to_datetime(runs["date"]).dt.date
    return past_races(
        zip(
            runs["date"] + runs["race"],
            day,
            runs["course"],
            runs["race"],
            runs["number"],
            place,
            runs["odds"],
            strict=True,
        ),
        {
            key: dict(zip(card["number"], card["probability"], strict=True))
            for key, card in cards.groupby(cards["date"] + cards["race"])
        },
        zip(paid["date"] + paid["race"], paid["pool"], paid["combination"], paid["dividend"], strict=True),
    )


def lean(races, pool, tote):
    """A dividend gives the winner's share of its pool. That is regressed on the card's opinion and the win pool's."""
    rows = []
    for race in races:
        paid = race.dividends.get(pool, {})
        if len(paid) == 1 and set(next(iter(paid)).split("-")) <= set(race.card.interests):
            winner, (dividend,) = shown_combinations(POOLS[pool], [race.card], Money(paid))
            prices = (price(card, pool, tote) for card in (race.card, race.card.with_win_chances(race.shares)))
            ours, public = (np.log(each.probabilities[each.find(winner)[0]]) for each in prices)
            rows.append((-np.log(dividend) - public, ours - public, public, 1))
    money, terms = np.array(rows)[:, 0], np.array(rows)[:, 1:]
    fitted = np.linalg.lstsq(terms, money)[0]
    error = np.std(money - terms @ fitted) * np.sqrt(np.linalg.inv(terms.T @ terms)[0, 0])
    return f"{pool}: {fitted[0]:.2f} ± {1.96 * error:.2f} on {len(rows)} races"


def luck(entries, tote):
    """The wins that were promised, and the chance of so poor a return if the promises were true."""
    chance, stake, profit = (
        np.array([getattr(entry.settled.bet, name) for entry in entries])
        for name in ("probability", "stake", "expected_profit")
    )
    rates = [rebate_rates(tote.rules(entry.settled.bet.pool), np.array(entry.settled.bet.stake)) for entry in entries]
    cost = stake * (1 - np.array(rates))
    drawn = (np.random.default_rng(0).random((10_000, len(chance))) < chance) @ ((profit + cost) / chance) - cost.sum()
    return f"{chance.sum():.1f} wins promised, p = {np.mean(drawn <= sum(each.settled.profit for each in entries)):.2f}"


def main(*files):
    races, tote = read_races(*files), load_tote("hong_kong")
    earlier = [race for race in races if race.date < TEST_FROM]
    for pool in ("quinella", "exacta", "trio", "trifecta"):
        print(lean(earlier, pool, replace(tote, exponents=learn_exponents(earlier, 0).exponents)), flush=True)
    ledger = backtest(races, tote, Policy(1_000_000, 0.0), start=TEST_FROM)
    print(pd.DataFrame(summarise(ledger)).round(3).to_string())
    for row in summarise(ledger):
        print(row.pool, luck([each for each in ledger.entries if row.pool in (each.settled.bet.pool, "all")], tote))
    print(f"Trust {min(ledger.trusts):.2f} to {max(ledger.trusts):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
