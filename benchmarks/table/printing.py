"""The table as Markdown."""

import os
import platform
from collections.abc import Mapping, Sequence
from itertools import groupby

from benchmarks.table.bench import SIZES
from benchmarks.table.processes import Cost
from benchmarks.table.rows import Row

_HEADER = "| What | Through | Small input | Time | MB | Large input | Time | MB |\n|---|---|---|--:|--:|---|--:|--:|"


def as_markdown(rows: Sequence[tuple[str, Row]], costs: Mapping[str, Mapping[str, Cost]]) -> str:
    lines = [
        f"Simulated inputs, on {os.cpu_count()} {platform.machine()} cores and Python {platform.python_version()}."
    ]
    for section, own in groupby(rows, key=lambda pair: pair[0]):
        lines += ["", f"### {section.capitalize()}", "", _HEADER]
        for _, row in own:
            cells = [row.name, row.interface]
            for size, words in zip(SIZES, row.inputs, strict=True):
                cells += [words, *_figures(row, costs[size])] if words else ["", "", ""]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _figures(row: Row, costs: Mapping[str, Cost]) -> tuple[str, str]:
    if (cost := costs.get(row.name)) is None:
        return "not run", ""
    time = f"{_rounded(1000 * cost.seconds)} ms" if cost.seconds < 0.1 else f"{_rounded(cost.seconds)} s"
    if ours := costs.get(row.peer_of or ""):
        time += f" ({_rounded(cost.seconds / ours.seconds)}×)"
    return time, f"{round(cost.peak_mb, -1):,.0f}" if cost.peak_mb else ""


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}" if value >= 0.995 else f"{value:.2f}"
