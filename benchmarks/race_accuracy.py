"""Every win model on real results, with intervals.

    python benchmarks/race_accuracy.py RESULTS --from 2022-08-01 --to 2024-07-31 [--model NAME]...

For the table of Hong Kong's 2015-16 season, give the folder of 2014 to 2017, `--from 2015-08-01 --to 2016-07-31`.
"""

import argparse
import datetime as dt
import tempfile
from pathlib import Path

from velox_assets.cli.records import take_results
from velox_assets.defs.racing.backtests import run_backtest
from velox_assets.settings import load_settings
from velox_assets.storage.home import Home
from velox_assets.storage.race_history import Span
from velox_ml.racing.rules import MODELS
from velox_ml.racing.scoring import Betting, score


def shown(estimate, form):
    value, low, high = estimate.with_interval()
    return f"{value:{form}} ({low:{form}} to {high:{form}})" if low < high else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--from", dest="first", type=dt.date.fromisoformat, required=True)
    parser.add_argument("--to", dest="last", type=dt.date.fromisoformat, required=True)
    parser.add_argument("--model", action="append", choices=MODELS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Home(load_settings(home=Path(folder)))
        try:
            take_results(home, [options.results], None, None)
            span = Span(options.first, options.last + dt.timedelta(days=1), None)
            tested = run_backtest(home, span, options.model or MODELS)
        finally:
            home.server.stop()
    print("| Model | Races | R² | Gain | Top pick | Return on top picks | Over the threshold | Their return |")
    for name, chances in tested.chances.items():
        every, chosen = (score(tested.fields, chances, Betting(threshold, True)) for threshold in (0, 1))
        cells = [name, every.races, shown(every.r2, ".3f"), shown(every.gain, "+.4f"), shown(every.top_pick, ".1%")]
        print(
            "|", " | ".join(map(str, [*cells, shown(every.roi, "+.0%"), chosen.bets, shown(chosen.roi, "+.0%")])), "|"
        )


if __name__ == "__main__":
    main()
