"""Late money on a simulated tote: how well it is forecast, and what that does to bets.

python benchmarks/tote_late_money.py [RACES]
"""

import itertools
import sys
from dataclasses import replace

import numpy as np

from velox_ml.pricing.backtest import backtest
from velox_ml.pricing.learning import learn_late_money, learn_trust
from velox_ml.pricing.money import Money
from velox_ml.pricing.rules import load_tote
from velox_ml.pricing.settlement import Result, declare
from velox_ml.pricing.simulation import simulate_tote
from velox_ml.pricing.snapshots import win_board
from velox_ml.pricing.staking import Policy

MINUTES = 2
TAUGHT_ON = 1000


def share_errors(races, model):
    """For each race, the mean error in the log of the final shares: of the last snapshot, and of the forecast."""
    errors = []
    for race in races:
        seen = win_board(race.card, race.snapshots["win"]).before(model.minutes)
        guesses = (seen.amounts[-1], model.final_amounts(seen, race.card.win_chances))
        errors.append([np.abs(np.log(each / each.sum() / race.shares)).mean() for each in guesses])
    return np.array(errors)


def true_worth(ledger, truths, tote):
    """Each bet's stake, its promised profit, and its expected profit at the true chance and the final pool."""
    rows = []
    for race, entries in itertools.groupby(ledger.entries, key=lambda entry: entry.race):
        bets = {entry.settled.bet.combination: entry.settled.bet for entry in entries}
        shown = race.pools["win"].shown
        money = Money({number: shown[number] + (bets[number].stake if number in bets else 0) for number in shown})
        for number, bet in bets.items():
            dividend = declare("win", [Result.of(dict.fromkeys(shown) | {number: 1})], money, tote)[number]
            chance = truths[race.date, race.race][race.card.numbers.index(number)]
            rows.append((bet.stake, bet.expected_profit, bet.stake * (chance * dividend - 1)))
    return np.array(rows)


def main(count=4000):
    # The same seed gives the same races, and a card without noise is the truth.
    truths = {(race.date, race.race): race.card.probabilities for race in simulate_tote(int(count), 7, card_noise=0)}
    races = simulate_tote(int(count), seed=7)
    model, _ = learn_late_money(races[:TAUGHT_ON], MINUTES)
    errors = share_errors(races[TAUGHT_ON:], model)
    print(f"Simulated races. {model}")
    print("Error of the snapshot and the forecast:", errors.mean(0), "±", 1.96 * errors.std(0) / np.sqrt(len(errors)))
    tote, policy = load_tote(), Policy(100_000, learn_trust(races[:TAUGHT_ON]).weight, cap=500)
    for title, rules in (("snapshot", tote), ("forecast", replace(tote, late_money=model))):
        ledger = backtest(races[TAUGHT_ON:], rules, policy, fit=(), minutes=MINUTES)
        stakes, promised, worth = true_worth(ledger, truths, tote).T
        roi = worth.sum() / stakes.sum()
        margin = 1.96 * np.linalg.norm(worth - roi * stakes) / stakes.sum()
        print(
            f"On the {title}: {len(stakes)} bets, staked {stakes.sum():,.0f}, "
            f"promised {promised.sum() / stakes.sum():+.1%}, truly worth {roi:+.1%} ± {margin:.1%}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
