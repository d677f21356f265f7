"""How long a user waits: two seasons' backtest of the default models, the first card, and every later one.

python benchmarks/race_speed.py HONG_KONG_RESULTS backtest|card
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd


def main():
    with tempfile.TemporaryDirectory() as folder:

        def velox(*arguments, title=None):
            started = time.perf_counter()
            command = [Path(sys.executable).with_name("velox"), *arguments]
            subprocess.run(command, env={**os.environ, "VELOX_HOME": folder}, check=True, capture_output=True)
            if title:
                print(f"{title}: {time.perf_counter() - started:.1f} s", flush=True)

        try:
            velox("import", "results", sys.argv[1])
            if sys.argv[2] == "backtest":
                velox("race", "backtest", "--from", "2022-08-01", "--to", "2024-07-31", title="Two seasons' backtest")
                return
            results, card = pd.read_csv(sys.argv[1], dtype=str), Path(folder) / "card.csv"
            last = results[results["date"] == results["date"].max()].dropna(subset="odds")
            last.drop(columns=["position", "time_s", "running_positions"]).assign(date="2024-07-21").to_csv(
                card, index=False
            )
            velox("race", "predict", card, title="First card, which trains the model")
            for model in ("best", "best_no_odds"):
                velox("race", "predict", card, "--model", model, title=f"A whole day's card, {model}")
        finally:
            velox("down")


if __name__ == "__main__":
    main()
