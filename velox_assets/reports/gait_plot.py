"""A walk's footfalls as a picture, over the sightings that they were fitted to."""

import io
import math
from typing import TYPE_CHECKING

import numpy as np

from velox_assets.reports.gait_legs import LEG_COLOURS, LEG_ORDER, LEG_TITLES
from velox_ml.gait.measures import Gait
from velox_ml.gait.names import MEASURES, NOTES
from velox_ml.gait.tracks import Walk
from velox_ml.pose.skeleton import HOOVES, LEGS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def footfall_plot(walk: Walk, gait: Gait, title: str) -> bytes:
    """A PNG. Time is in strides where `gait` has no stride time."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 5.6), layout="constrained")
    axes = figure.subplot_mosaic("bt;gt", width_ratios=(3, 2), height_ratios=(1, 2))
    bars, ground = axes["b"], axes["g"]
    bars.sharex(ground)
    falls, timed = walk.footfalls, not math.isnan(gait.values["stride_s"])
    times_s = np.linspace(walk.times_s[0], walk.times_s[-1], 1500)
    phase = walk.phase_at(times_s)
    along, seen_at = (times_s, walk.times_s) if timed else (phase - phase[0], falls.phase - phase[0])
    for lane, leg in enumerate(LEG_ORDER):
        foot, colour = list(LEGS).index(leg), np.divide(LEG_COLOURS[leg], 255)
        if not walk.tracked[HOOVES[foot]]:
            continue
        bars.fill_between(along, lane - 0.36, lane + 0.36, where=falls.planted(phase)[:, foot], color=colour, lw=0)
        fitted = falls.reach(phase)[:, foot] + falls.stride_length * (phase - phase[0])
        ground.plot(along, fitted, color=colour, lw=1)
        ground.plot(seen_at, np.interp(seen_at, along, fitted) + falls.misses[:, foot], ".", color=colour, ms=3.5)
    bars.set_yticks(range(len(LEG_ORDER)), [LEG_TITLES[leg] for leg in LEG_ORDER])
    bars.set_ylim(len(LEG_ORDER) - 0.4, -0.6)
    bars.set_title("Hooves on the ground", loc="left", fontsize=10)
    ground.set_title("Each hoof's way over the ground: seen (dots) and fitted (lines)", loc="left", fontsize=10)
    ground.set(xlabel="Seconds" if timed else "Strides", ylabel="Withers heights", xlim=along[[0, -1]])
    for panel in (bars, ground):
        panel.spines[["top", "right"]].set_visible(False)
    _list_measures(axes["t"], gait)
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold", parse_math=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    return buffer.getvalue()


def _list_measures(panel: "Axes", gait: Gait) -> None:
    panel.set_axis_off()
    rows = [("", "This\nwalk", "Varies\nby", "Repeat-\nability")]
    for name in MEASURES:
        note, value = NOTES[name], gait.values[name]
        shown = "" if math.isnan(value) else format(value, note.shown_as)
        rows.append((note.title, shown, f"±{note.within_sd:{note.shown_as}}", f"{note.repeatability:.2f}"))
    for line, (title, *figures) in enumerate(rows):
        y = 0.97 - line * 0.052
        panel.text(0.03, y, title, fontsize=9)
        for x, text, colour in zip((0.69, 0.84, 1.0), figures, ("black", "dimgrey", "dimgrey"), strict=True):
            panel.text(x, y, text, fontsize=9, ha="right", color=colour)
    caption = "The last two columns are from ridden horses filmed on different days.\nRepeatability is 1 where a "
    panel.text(
        0.03,
        0.02,
        caption + "horse always measures the same, and 0 where\nthe measure says nothing of the horse.",
        fontsize=8,
        color="dimgrey",
    )
