"""The speed-figure models on real races, each fed the last ten of Velox's own figures for every horse.

python benchmarks/race_figures_accuracy.py HONG_KONG_RESULTS [RACES]
"""

import datetime as dt
import sys
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from velox_assets.readers.races import read_races
from velox_assets.readers.results import ResultsFile
from velox_ml.racing.features import describe
from velox_ml.racing.figures import Horse, forecast
from velox_ml.racing.lines import form_lines
from velox_ml.racing.rules import FIGURE_MODELS
from velox_ml.racing.runners import list_runners
from velox_ml.racing.scoring import score

FIRST, TESTED, END = dt.date(2019, 8, 1), dt.date(2021, 8, 1), dt.date(2022, 8, 1)


def main():
    with read_races([ResultsFile(0, Path(sys.argv[1]))]) as read:
        runners = list_runners(read.results().read_all().filter((pc.field("date") >= FIRST) & (pc.field("date") < END)))
    fields = describe(runners, since=TESTED).latest(int(sys.argv[2]) if len(sys.argv) > 2 else 400)
    lines = form_lines(runners).select(["race_no", "horse_no", "day", "speed", "jockey_name"]).to_pandas()
    careers = lines.dropna(subset="speed").groupby("horse_no")

    def entered(run):
        career = careers.get_group(run.horse_no) if run.horse_no in careers.groups else lines[:0]
        past = career[career["day"] < run.day].tail(10)
        # Ten points to one per cent of the time is close to the scale of American figures.
        figures, ages = 80 + 10 * past["speed"].to_numpy(), run.day - past["day"].to_numpy()
        return Horse("", figures, ages, list(past["jockey_name"]), run.jockey_name)

    days = [
        [[entered(run) for run in race.itertuples()] for _, race in day.groupby("race_no")]
        for _, day in lines.iloc[fields.run_no].groupby("day")
    ]
    for model in FIGURE_MODELS:
        scored = score(fields, np.concatenate([each.chances for day in days for each in forecast(day, model)]))
        r2 = "{:.3f} ({:.3f} to {:.3f})".format(*scored.r2.with_interval())
        print(f"{model}: {scored.races} races, R² {r2}, top pick {scored.top_pick.value:.1%}", flush=True)


if __name__ == "__main__":
    main()
