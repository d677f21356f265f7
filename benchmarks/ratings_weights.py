"""How near the country weights come to the truth, in simulated six-country worlds.

python benchmarks/ratings_weights.py [--starts 1000000] [--worlds 10] [--first-seed 9000]
"""

import argparse

import pandas as pd

from velox_ml.ratings.pipeline import rate_results
from velox_ml.ratings.simulation import simulate_world


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=1_000_000)
    parser.add_argument("--worlds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=9000)
    options = parser.parse_args()

    fits = []
    for seed in range(options.first_seed, options.first_seed + options.worlds):
        world = simulate_world(options.starts, seed)
        fit = rate_results(world.results).weights.to_pandas().query("source == 'estimated'")
        fits.append(fit.assign(seed=seed, truth=fit["country"].map(world.weights)))
    table = pd.concat(fits, ignore_index=True)
    error = (table["weight"] / table["truth"] - 1).abs()
    worlds_within = (error.groupby(table["seed"]).max() <= 0.1).sum()
    held = table["truth"].between(table["low"], table["high"]).mean()
    print(f"{options.worlds} simulated worlds, {table['travellers'].median():,.0f} travellers to a country")
    print(f"Error of a weight: mean {error.mean():.1%}, worst {error.max():.1%}")
    print(f"Worlds with every weight within 10%: {worlds_within}. Intervals that hold the truth: {held:.0%}")


if __name__ == "__main__":
    main()
