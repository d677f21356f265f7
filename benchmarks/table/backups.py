"""Rows of saving a trained home, and of filling an empty one from it."""

from benchmarks.table.bench import Bench, Place
from benchmarks.table.rows import command, fresh_path
from benchmarks.table.selection import HOMES, demo_copy


def _empty(bench: Bench) -> Place:
    return bench.place("restored", lambda place: place.run("rejects"), demo=True)


ROWS = [
    command("backup", HOMES, demo_copy, lambda bench: ["backup", fresh_path(bench, "backup")]),
    command("restore", HOMES, _empty, lambda bench: ["restore", fresh_path(bench, "backup")], after="backup"),
]
