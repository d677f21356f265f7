"""Exponents and the morning line, on real races that they were not fitted on.

python benchmarks/tote_real.py HONG_KONG_RESULTS.csv.gz WIN_PLACE_SHOW_2019.csv.gz
"""

import datetime as dt
import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from velox_ml.pricing.backtest import backtest, follow_the_public
from velox_ml.pricing.exponents import fit_exponents, gains_over_harville
from velox_ml.pricing.harville import Exponents
from velox_ml.pricing.history import past_races
from velox_ml.pricing.learning import learn_trust, runner_rows
from velox_ml.pricing.returns import summarise
from velox_ml.pricing.rules import load_tote
from velox_ml.pricing.staking import Policy

HONG_KONG_TEST_FROM = dt.date(2022, 8, 1)
AMERICA_TEST_FROM = dt.date(2019, 3, 14)


def hong_kong(path):
    runs = pd.read_csv(path, dtype={"position": str, "race": str}).dropna(subset="odds")
    place = pd.to_numeric(runs["position"].str.rstrip("="), errors="coerce")
    day, number = pd.to_datetime(runs["date"]).dt.date, runs["number"].astype(int).astype(str)
    return past_races(
        zip(runs["date"] + runs["race"], day, runs["course"], runs["race"], number, place, runs["odds"], strict=True)
    )


def america(path, kind="Thoroughbred"):
    """The races of a kind, with the morning line as their card. The file has no numbers, so rows get them."""
    runs = pd.read_csv(path).query(f"Type == '{kind}'").dropna(subset="CorrectedPostTime")
    runs = runs.groupby("EventId").filter(lambda race: race["MorningLine"].notna().all())
    runs["number"] = (runs.groupby("EventId").cumcount() + 1).astype(str)
    line = 1 / (runs["MorningLine"] + 1)
    runs["line"] = line / line.groupby(runs["EventId"]).transform("sum")
    starters, cards, pools = [], {}, []
    for run in runs.itertuples():
        day = dt.date.fromisoformat(run.CorrectedPostTime[:10])
        starters.append((run.EventId, day, str(run.TrackId), str(run.EventId), run.number, run.Finish, None))
        cards.setdefault(run.EventId, {})[run.number] = run.line
        for pool, amount in (("win", run.WN_pool), ("place", run.PL_pool), ("show", run.SH_pool)):
            if amount:
                pools.append((run.EventId, pool, None, run.number, amount))
    races = past_races(starters, cards, (), pools)
    return [
        replace(race, pools={name: each for name, each in race.pools.items() if len(each.shown) == len(race.shares)})
        for race in races
    ]


def held_out_gain(races, test_from):
    """Exponents from the races before a day; and over the rest, the mean gain on plain Harville and its error."""
    exponents = fit_exponents(*runner_rows([race for race in races if race.date < test_from], 0.0)).exponents
    later = runner_rows([race for race in races if race.date >= test_from], 0.0)
    gains, benter = (gains_over_harville(*later, each) for each in (exponents, Exponents()))
    return exponents, len(gains), gains.mean(), gains.std() / np.sqrt(len(gains)), benter.mean()


def show(title, ledger):
    print(title)
    for row in summarise(ledger):
        print(
            f"  {row.pool:6} {row.races} races, {row.bets} bets, promised {row.promised:+.1%}, "
            f"returned {row.roi:+.1%} ({row.roi_low:+.1%} to {row.roi_high:+.1%})"
        )


def main(hong_kong_results, american_pools):
    races = america(american_pools)
    for name, held, test_from in (
        ("Hong Kong", hong_kong(hong_kong_results), HONG_KONG_TEST_FROM),
        ("2019", races, AMERICA_TEST_FROM),
    ):
        exponents, count, gain, error, benter = held_out_gain(held, test_from)
        print(f"{name}: {exponents}; on {count} later races {gain:+.3f} ± {1.96 * error:.3f}; Benter's {benter:+.3f}")
    tote, start = load_tote("north_america"), AMERICA_TEST_FROM
    print(learn_trust([race for race in races if race.date < start]))
    show("As the public", follow_the_public([race for race in races if race.date >= start], tote))
    show("The morning line, trust fitted", backtest(races, tote, Policy(10_000, 0.0), start=start))
    harness = america(american_pools, "Harness")
    show("The same in harness races", backtest(harness, tote, Policy(10_000, 0.0), start=start))
    naive = Policy(1_000_000, 1.0, cap=100)
    show("The morning line at face value", backtest(races, tote, naive, start=start, pools=["win"], fit=()))


if __name__ == "__main__":
    main(*sys.argv[1:])
