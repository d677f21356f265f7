"""How long pricing, a joint ticket and the two commands take.

python benchmarks/tote_speed.py
"""

import statistics
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np

from velox_ml.pricing.cards import Card
from velox_ml.pricing.money import Money
from velox_ml.pricing.pools import POOLS
from velox_ml.pricing.prices import price
from velox_ml.pricing.rules import load_tote
from velox_ml.pricing.staking import Policy, stake

EXOTICS = [name for name, pool in POOLS.items() if pool.legs == 1 < pool.picks]


def race(runners, seed):
    """Numbers, the public's shares, and a card that differs enough to find thousands of bets."""
    random = np.random.default_rng(seed)
    shares = random.dirichlet(np.full(runners, 2.0))
    chances = shares * random.lognormal(0, 0.35, runners)
    return [str(number + 1) for number in range(runners)], shares, chances / chances.sum()


def report(what, seconds, target):
    print(
        f"{what}: median {1000 * statistics.median(seconds):.1f} ms, worst {1000 * max(seconds):.1f} (target {target})"
    )


def main():
    numbers, _, chances = race(20, 0)
    card = Card.of(dict(zip(numbers, chances, strict=True)))
    report(
        "116,280 superfectas",
        timeit.repeat(partial(price, card, "superfecta", load_tote()), number=1, repeat=50),
        "5 ms",
    )
    for name, size, bankroll in (("north_america", 1e5, 1e4), ("north_america", 1e6, 1e6), ("hong_kong", 3e7, 1e7)):
        tote, seconds = load_tote(name), []
        for seed in range(5):
            numbers, shares, chances = race(14, seed)
            pools = {pool: Money(total=size / 2) for pool in EXOTICS}
            for pool, held in (("win", shares), ("place", shares**0.85), ("show", shares**0.75)):
                pools[pool] = Money(dict(zip(numbers, size * held / held.sum(), strict=True)))
            pools = {pool: money for pool, money in pools.items() if pool in tote.pools}
            card = Card.of(dict(zip(numbers, chances, strict=True)))
            seconds.append(timeit.timeit(partial(stake, card, pools, tote, Policy(bankroll, 1.0)), number=1))
        report(f"A joint ticket, 14 runners, {name}, bankroll {bankroll:,.0f}", seconds, "500 ms")
    with tempfile.TemporaryDirectory() as folder:
        for runners, command in ((20, "price --pool superfecta"), (14, "stake --bankroll 100000 --trust 1")):
            path = Path(folder, "card.csv")
            header = ",".join(
                ["number,probability,win_pool,place_pool,show_pool", *(f"{pool}_pool" for pool in EXOTICS)]
            )
            rows = [
                f"{number},{chance},{share * 2e5:.0f},{share * 1e5:.0f},{share * 5e4:.0f}" + ",100000" * len(EXOTICS)
                for number, share, chance in zip(*race(runners, 0), strict=True)
            ]
            path.write_text("\n".join([header, *rows]) + "\n")
            line = [Path(sys.executable).with_name("velox"), "race", *command.split(), path]
            run = partial(subprocess.run, line, capture_output=True, check=True)
            report(f"velox race {command}, {runners} runners", timeit.repeat(run, number=1, repeat=3), "1,500 ms")


if __name__ == "__main__":
    main()
