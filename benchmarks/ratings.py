"""Times the ratings on a simulated world, against plain pandas and against a world a tenth the size.

    python benchmarks/ratings.py [--starts 10000000]

Each measurement has a process of its own, so that its peak memory is its own.
The exit status is 1 if a target is missed.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from ratings_reference import RACE, reference_ratings

from velox_ml.identity.horses import identify_horses
from velox_ml.ratings.careers import rate_careers
from velox_ml.ratings.coverage import judge_coverage
from velox_ml.ratings.indices import index_seasons
from velox_ml.ratings.rules import RatingRules
from velox_ml.ratings.simulation import simulate_world
from velox_ml.ratings.weights import fit_country_weights

MAX_SECONDS, MAX_GB, MIN_SPEED_UP, MAX_GROWTH = 30, 8, 3, 12
Seconds = dict[str, float]


@contextmanager
def timed(seconds: Seconds, step: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[step] = time.perf_counter() - started


def write_world(folder: Path, starts: int) -> int:
    results = simulate_world(starts).results
    pq.write_table(results, folder / "results.parquet")
    return len(results)


def run_velox(folder: Path) -> Seconds:
    results, rules = pq.read_table(folder / "results.parquet"), RatingRules()
    seconds: Seconds = {}
    with timed(seconds, "identity"):
        found = identify_horses(results)
    del results
    with timed(seconds, "indices"):
        indexed = index_seasons(found.starts, found.horses, rules)
    with timed(seconds, "coverage"):
        coverage = judge_coverage(found.starts, indexed, rules)
    with timed(seconds, "weights"):
        weights = fit_country_weights(indexed.indices, coverage, rules, "USA")
    with timed(seconds, "careers"):
        rated = rate_careers(
            found.horses, indexed.indices, coverage, weights, rules, min_starts=3, sightings=found.sightings
        )
    for name, table in {"ratings": rated, "weights": weights, "starts": found.starts, "horses": found.horses}.items():
        pq.write_table(table, folder / f"{name}.parquet")
    return seconds


def run_pandas(folder: Path) -> Seconds:
    """The same starts that Velox's indices begin from: identity is settled, and horses are numbers."""
    horses = pd.read_parquet(folder / "horses.parquet", columns=["horse_no", "horse_id", "sex", "birth_year"])
    starts = pq.read_table(folder / "starts.parquet", columns=[*RACE, "horse_no", "position", "purse", "distance_m"])
    results = starts.to_pandas(date_as_object=False).merge(horses.drop(columns="horse_id"))
    weights = pd.read_parquet(folder / "weights.parquet").set_index("country")["weight"].astype(float)
    seconds: Seconds = {}
    with timed(seconds, "arithmetic"):
        expected = reference_ratings(results, weights.to_dict(), horse="horse_no")
    rated = (
        pd.read_parquet(folder / "ratings.parquet")
        .merge(horses[["horse_id", "horse_no"]])
        .set_index("horse_no")
        .loc[expected.index]
    )
    np.testing.assert_allclose(rated["raw_rating"], expected["raw_rating"], rtol=1e-6)
    if weights.notna().all():
        np.testing.assert_allclose(rated["rating"], expected["rating"], rtol=1e-6)
    return seconds


def with_peak_gb(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    result = work(*arguments)
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes / 1e9


def apart(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(with_peak_gb, work, *arguments).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--starts", type=int, default=10_000_000)
    options = parser.parse_args()

    totals = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for starts in (options.starts // 10, options.starts):
            rows, _ = apart(write_world, folder, starts)
            seconds, peak_gb = apart(run_velox, folder)
            totals.append(sum(seconds.values()))
            steps = ", ".join(f"{step} {took:.2f}" for step, took in seconds.items())
            print(f"{rows:>10,} simulated starts: {totals[-1]:.2f} s ({steps}), {peak_gb:.1f} GB", flush=True)
        plain, plain_gb = apart(run_pandas, folder)
        own = seconds["indices"] + seconds["careers"]
        print(f"Indices and careers alone: {own:.2f} s; in pandas {plain['arithmetic']:.2f} s, {plain_gb:.1f} GB")

    speed_up, growth = plain["arithmetic"] / own, totals[1] / totals[0]
    targets = {
        f"{totals[1]:.1f} s in all, at most {MAX_SECONDS}": totals[1] <= MAX_SECONDS,
        f"{speed_up:.1f} times as fast as pandas, at least {MIN_SPEED_UP}": speed_up >= MIN_SPEED_UP,
        f"{peak_gb:.1f} GB, at most {MAX_GB}": peak_gb <= MAX_GB,
        f"{growth:.1f} times the time for ten times the rows, at most {MAX_GROWTH}": growth <= MAX_GROWTH,
    }
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
