"""Runs the small demo in empty homes, and prints its cost and how near it comes to the stud's truth.

    python benchmarks/demo.py --seeds 1 2 3 [--signal 0]

Every figure is from simulated horses.
"""

import argparse
import contextlib
import datetime as dt
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from velox_assets.demo.stud import SIZES, simulate
from velox_assets.settings import installed_program

VELOX = installed_program("velox")


def memory_bytes(command: psutil.Process, home: Path) -> int:
    """What the command, its children and its database hold together, counting shared pages once."""
    roots, total = [command], 0
    with contextlib.suppress(OSError, ValueError, IndexError, psutil.Error):
        roots.append(psutil.Process(int((home / "demo/postgres/data/postmaster.pid").read_text().split()[0])))
    for root in roots:
        with contextlib.suppress(psutil.Error):
            total += sum(process.memory_full_info().pss for process in (root, *root.children(recursive=True)))
    return total


def measure(home: Path, seed: int, signal: float) -> dict[str, Any]:
    environment = {**os.environ, "VELOX_HOME": str(home)}

    def table(*arguments: str) -> pd.DataFrame:
        command = [VELOX, "--demo", *arguments, "--format", "json"]
        return pd.DataFrame(json.loads(subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL)))

    started, peak = time.monotonic(), 0
    demo = psutil.Popen(
        [VELOX, "demo", f"--seed={seed}", f"--signal={signal}"], env=environment, stdout=subprocess.DEVNULL
    )
    try:
        while demo.poll() is None:
            peak = max(peak, memory_bytes(demo, home))
            time.sleep(1)
        seconds = time.monotonic() - started
        lots, versions, ratings = table("shortlist", "demo"), table("models", "list"), table("ratings")
    finally:
        subprocess.run([VELOX, "down"], env=environment, check=True)

    sales = simulate(SIZES["small"], signal, seed, dt.date.today()).sales
    settled = pd.concat(sale.lots["horse"] for sale in sales if len(sale.lots) == SIZES["small"].settled_lots)
    lots = lots.merge(sales[-1].lots.astype({"hip": str}), on="hip").astype({"probability": float})
    return {
        "seed": seed,
        "signal": signal,
        "seconds": round(seconds),
        "memory_gb": peak / 1e9,
        "promoted": " ".join(versions.dropna(subset="alias")["predictor"]),
        "auc": versions.set_index("predictor")["auc"].get("overall"),
        "lots_scored": lots["probability"].count(),
        "mean_probability": lots["probability"].mean(),
        "elite_rate": settled.isin(ratings.loc[ratings["label"] == "elite", "horse"]).mean(),
        "spearman_with_ability": lots["probability"].corr(lots["ability"], method="spearman"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--signal", type=float, default=SIZES["small"].signal)
    options = parser.parse_args()
    rows = []
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as home:
            rows.append(measure(Path(home), seed, options.signal))
    print("Simulated horses:")
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
