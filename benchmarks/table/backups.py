"""Rows of saving a home, and of filling an empty one from it."""

from collections.abc import Callable

from benchmarks.table import footage, selection
from benchmarks.table.bench import Bench, Place
from benchmarks.table.rows import Inputs, Row, command, counted, fresh_path, output_path


def _there_and_back(what: str, inputs: Inputs, source: Callable[[Bench], Place], after: str | None = None) -> list[Row]:
    def empty(bench: Bench) -> Place:
        return bench.place(f"restored {what}", lambda place: place.run("rejects"), demo=source(bench).demo)

    saving = command(f"backup: {what}", inputs, source, lambda bench: ["backup", fresh_path(bench, what)], after=after)
    return [
        saving,
        command(f"restore: {what}", inputs, empty, lambda b: ["restore", output_path(b, what)], after=saving.name),
    ]


ROWS = [
    *_there_and_back("a sale's media", counted(footage.LOTS, "lots"), footage.sale_home, footage.ALL_IMPORTED.name),
    *_there_and_back("a trained home", (selection.HOMES[0], None), selection.demo_copy),
]
