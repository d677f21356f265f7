"""Each horse's distribution under a speed-figure model: a row of plots for each race."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from velox_ml.racing.figures import Forecast, Horse

MOST_RACES = 20


def plot_figures(
    races: Mapping[str | None, Sequence[Horse]], forecasts: Sequence[Forecast], model: str, path: Path
) -> None:
    ability, spread = (
        ("Ceiling", "Usual loss for the trip") if model == "trip" else ("Mean figure", "Spread of figures")
    )
    height = max(4.0, 0.24 * max(map(len, races.values())) + 0.8)
    figure = Figure(figsize=(14, height * len(races)), layout="constrained")
    rows = figure.subplots(len(races), 3, squeeze=False, width_ratios=(1, 2, 3))
    colours = colormaps["tab10"]
    for row, (race, horses), forecast in zip(rows, races.items(), forecasts, strict=True):
        row[0].plot(forecast.spread.grid, forecast.spread.density[0], color="0.3")
        for rank, at in enumerate(np.argsort(-forecast.chances, kind="stable")):
            style = {"color": colours(rank % 10), "linestyle": ("-", "--", ":")[rank // 10 % 3]}
            label = f"{forecast.chances[at]:.1%}  {horses[at].name}"
            row[1].plot(forecast.ability.grid, forecast.ability.density[at], **style)
            row[2].plot(forecast.next_figure.grid, forecast.next_figure.density[at], label=label, **style)
        titles = (spread, ability, f"Next figure{f', race {race}' if race else ''} ({model})")
        for axes, curves, title in zip(
            row, (forecast.spread, forecast.ability, forecast.next_figure), titles, strict=True
        ):
            visible = curves.grid[curves.density.max(axis=0) > curves.density.max() / 200]
            axes.set_title(title, parse_math=False)
            axes.set(yticks=[], ylim=(0, None), xlim=(visible[0] - 1, visible[-1] + 1))
        for text in row[2].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False).get_texts():
            text.set_parse_math(False)
    with warnings.catch_warnings():
        # A name in a script that the font lacks is still told by its chance.
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(path, format="png", dpi=100)
