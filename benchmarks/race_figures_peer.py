"""The speed-figure model `plain` against the same model sampled by PyMC, on one race of a card.

python benchmarks/race_figures_peer.py BRISNET_CARD [RACE]
"""

import sys
import time
from pathlib import Path

import numpy as np
import pymc as pm

from velox_assets.readers.race_figures import read_figures
from velox_ml.racing.figures import plain

CHAINS, DRAWS, RUNNINGS_A_DRAW, BATCHES = 4, 1000, 25, 40


def main():
    horses = read_figures(Path(sys.argv[1]))[sys.argv[2] if len(sys.argv) > 2 else "1"]
    started = time.perf_counter()
    for _ in range(20):
        ours = plain(horses).chances
    our_s = (time.perf_counter() - started) / 20

    whose = np.concatenate([np.full(len(horse.figures), at) for at, horse in enumerate(horses)])
    with pm.Model():
        means, spread = pm.Uniform("means", 0, 120, shape=len(horses)), pm.Uniform("spread", 0, 40)
        pm.Normal("figures", means[whose], spread, observed=np.concatenate([horse.figures for horse in horses]))
        posterior = pm.sample(DRAWS, chains=CHAINS, cores=1, random_seed=0, progressbar=False).posterior
    their_s = posterior.attrs["sampling_time"]
    means, spread = posterior["means"].values.reshape(-1, 1, len(horses)), posterior["spread"].values.reshape(-1, 1, 1)
    luck = np.random.default_rng(0).normal(size=(len(means), RUNNINGS_A_DRAW, len(horses)))
    wins = np.eye(len(horses))[(means + spread * luck).argmax(axis=-1)]
    # Draws of a chain are correlated, so the error comes from the means of long batches.
    batches = wins.reshape(BATCHES, -1, len(horses)).mean(axis=1)
    theirs, error = batches.mean(axis=0), batches.std(axis=0, ddof=1) / np.sqrt(BATCHES)
    for horse, *figures in zip(horses, ours, theirs, error, strict=True):
        print("{:24} Velox {:.4f}  PyMC {:.4f} ± {:.4f}".format(horse.name, *figures))
    print(f"At most {np.abs(ours - theirs).max():.4f} apart, or {np.abs((ours - theirs) / error).max():.1f} errors.")
    print(f"Velox {our_s * 1000:.1f} ms; PyMC {their_s:.1f} s without compiling, {their_s / our_s:.0f} times as long.")


if __name__ == "__main__":
    main()
