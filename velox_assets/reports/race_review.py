"""What MLflow shows of a race model: a card in Markdown, its calibration, and its gain as the races go by."""

import io
import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from velox_assets.reports.model_card import SIMULATED
from velox_ml.racing.gate import Trial
from velox_ml.racing.rules import BEST, BEST_NO_ODDS
from velox_ml.racing.scoring import Estimate, log_chances, score

_BANDS = (0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.45)
# MLflow cuts off a picture that is wider than its page.
_WIDTH_INCHES = 6


def race_card(trial: Trial, races: int, *, simulated: bool) -> str:
    def shown(estimate: Estimate, form: str) -> str:
        known = not math.isnan(estimate.low)
        return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})" if known else ""

    first, last = (np.datetime64(int(day), "D") for day in trial.fields.day[[0, -1]])
    scores = {name: score(trial.fields, chances) for name, chances in trial.chances.items()}
    return "\n".join(
        [
            *([f"**{SIMULATED}**", ""] if simulated else []),
            f"Trained on {races:,} races. The same method, fitted on the days before {first}, was tested from then "
            f"to {last}. Intervals are 95%. Returns are at final odds, and so an upper bound.",
            "",
            "| Model | Races | R² | Gain over the public | Top pick | Bets | Return |",
            "|---|---|---|---|---|---|---|",
            *(
                f"| {name} | {each.races:,} | {shown(each.r2, '.3f')} | {shown(each.gain, '+.4f')} "
                f"| {shown(each.top_pick, '.1%')} | {each.bets:,} | {shown(each.roi, '+.0%')} |"
                for name, each in scores.items()
                if each.races
            ),
        ]
    )


def calibration_plot(trial: Trial, *, simulated: bool) -> bytes:
    figure = Figure(figsize=(_WIDTH_INCHES, 5.5), layout="constrained")
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color="0.7", linewidth=1)
    for name, chances in trial.chances.items():
        known = ~np.isnan(chances)
        band = np.digitize(chances[known], _BANDS)
        runners = np.bincount(band)
        if (full := runners >= 20).any():
            given, won = (np.bincount(band, each[known])[full] / runners[full] for each in (chances, trial.fields.won))
            axes.errorbar(given, won, 1.96 * np.sqrt(given * (1 - given) / runners[full]), fmt="o-", ms=4, label=name)
            axes.legend(loc="upper left")
    axes.set(title=_title("Calibration, with 95% intervals", simulated), xlabel="Chance given", ylabel="Share that won")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return _png(figure)


def gain_plot(trial: Trial, *, simulated: bool) -> bytes:
    """Log-likelihood gained, race by race: a model that stops working shows as a line that flattens."""
    fields, priced = trial.fields, trial.fields.priced
    panels = [
        (f"{BEST_NO_ODDS} over chance", fields, trial.chances[BEST_NO_ODDS], fields.races.shares(fields.day * 0 + 1))
    ]
    if priced.any():
        panels.append(
            (f"{BEST} over the public", fields.where(priced), trial.chances[BEST][priced], fields.public[priced])
        )
    figure = Figure(figsize=(_WIDTH_INCHES, 3.5 * len(panels)), layout="constrained")
    for axes, (title, races, chances, over) in zip(
        figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True
    ):
        gained = log_chances(races, chances) - log_chances(races, over)
        count = np.arange(1, len(gained) + 1)
        luck = 1.96 * gained.std() * np.sqrt(count)
        axes.fill_between(count, -luck, luck, color="0.9", label="luck alone, 95%")
        axes.plot(count, np.cumsum(gained))
        axes.set(title=_title(title, simulated), xlabel="Races, in order", ylabel="Log-likelihood gained")
        axes.legend(loc="upper left")
    return _png(figure)


def _title(title: str, simulated: bool) -> str:
    return f"{title} (simulated horses)" if simulated else title


def _png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
