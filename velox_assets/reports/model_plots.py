"""The pictures that go with a model version, as PNG."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

from velox_ml.evaluation.review import LIFT_SHARES, Review


def review_plots(record: Review, importance: Mapping[str, Mapping[str, float]], *, simulated: bool) -> dict[str, bytes]:
    """By file name. One that there were too few horses for is left out."""
    figures: dict[str, Any] = {}
    if len(record.calibration):
        figures |= {"calibration.png": _calibration(record), "lift.png": _lift(record)}
    if record.confusion:
        figures["confusion.png"] = _confusion(record)
    figures["importance.png"] = _importance(importance)
    return {name: _png(figure, simulated) for name, figure in figures.items()}


def cluster_sheet(
    sizes: Sequence[int], pictures: Sequence[Sequence[bytes]], names: Mapping[int, str], *, simulated: bool
) -> bytes:
    """A row for each cluster: its size, and the takes nearest its centre."""
    import numpy as np
    from PIL import Image, ImageOps

    figure = _figure("Clusters, and their most typical takes", 7, 1.05 * len(pictures) + 0.5)
    for number, (axes, own) in enumerate(
        zip(figure.subplots(len(pictures), squeeze=False)[:, 0], pictures, strict=True)
    ):
        tiles = (ImageOps.pad(Image.open(io.BytesIO(each)).convert("RGB"), (200, 140), color="white") for each in own)
        axes.imshow(np.hstack([np.asarray(tile) for tile in tiles]))
        axes.set(xticks=[], yticks=[], frame_on=False)
        title = f"{number} {names.get(number, '')}".strip()
        axes.set_ylabel(f"{title}\n{sizes[number]:,} horses", rotation=0, ha="right", va="center", parse_math=False)
    return _png(figure, simulated)


def _calibration(record: Review) -> Any:
    figure = _figure("Calibration, by tenths of the tested horses", 5.5, 5)
    axes = figure.subplots()
    given, seen, horses = record.calibration.T
    axes.axline((0, 0), slope=1, color="0.7", linewidth=1)
    axes.errorbar(given, seen, 1.96 * (given * (1 - given) / horses) ** 0.5, fmt="o-", ecolor="0.6")
    axes.set(xlabel="Chance of elite, given enough starts", ylabel="Share that became elite, with chance's 95% range")
    axes.set_ylim(bottom=0)
    _in_percent(axes.xaxis, axes.yaxis)
    return figure


def _lift(record: Review) -> Any:
    figure = _figure("Lift", 6, 4.5)
    axes = figure.subplots()
    for name, lifts in record.lifts.items():
        axes.plot(LIFT_SHARES, lifts, "o-", label=name, markersize=3)
    axes.axhline(1, color="0.7", linewidth=1)
    axes.set(xlabel="Share picked from each sale day", ylabel="Elite rate, as a multiple of everyone's")
    axes.legend()
    _in_percent(axes.xaxis)
    return figure


def _confusion(record: Review) -> Any:
    rows, columns = math.ceil(len(record.confusion) / 3), min(3, len(record.confusion))
    figure = _figure("What each base model called the tested horses", 7, 2.5 * rows + 0.3)
    classes = [record.sought.removesuffix(" horses"), "others"]
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(len(record.confusion))]
    for axes, (name, counts) in zip(panels, record.confusion.items(), strict=True):
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1.6)
        for row, column in ((0, 0), (0, 1), (1, 0), (1, 1)):
            axes.text(column, row, f"{shares[row, column]:.0%}\n({counts[row, column]:,})", ha="center", va="center")
        axes.set(title=name.replace("_", " "), xlabel="Called", ylabel="Became")
        axes.set_xticks([0, 1], classes)
        axes.set_yticks([0, 1], classes)
    return figure


def _importance(groups: Mapping[str, Mapping[str, float]]) -> Any:
    heights = [0.25 * len(values) + 0.8 for values in groups.values()]
    figure = _figure("Feature importance", 7, sum(heights) + 0.4)
    panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, values) in zip(panels, groups.items(), strict=True):
        names = sorted(values, key=lambda name: abs(values[name]))
        axes.barh([name.replace("_", " ") for name in names], [values[name] for name in names])
        axes.set_title(title, fontsize="medium")
    return figure


def _figure(title: str, width_in: float, height_in: float) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width_in, height_in), layout="constrained")
    figure.suptitle(title)
    return figure


def _in_percent(*axes: Any) -> None:
    from matplotlib.ticker import PercentFormatter

    for axis in axes:
        axis.set_major_formatter(PercentFormatter(1))


def _png(figure: Any, simulated: bool) -> bytes:
    if simulated:
        figure.suptitle(f"{figure.get_suptitle()} (simulated)")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
