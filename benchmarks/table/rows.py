"""A row of the table, and the kinds of row."""

import shlex
import shutil
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks.table.bench import Bench, Place
from benchmarks.table.processes import Cost, apart

Measure = Callable[[], Cost]
Words = Callable[[Bench], Sequence[object]]
Inputs = tuple[str, str | None]


@dataclass(frozen=True)
class Row:
    name: str
    interface: str
    inputs: Inputs
    """The small input and the large, in words. A row with no large one runs only small."""
    prepare: Callable[[Bench], Measure]
    """Makes whatever the measurement needs."""
    after: str | None = None
    """The row whose work this one builds on."""
    peer_of: str | None = None


def counted(counts: Sequence[int], things: str) -> Inputs:
    return f"{counts[0]:,} {things}", f"{counts[1]:,} {things}"


def command(
    name: str,
    inputs: Inputs,
    place: Callable[[Bench], Place],
    words: Words | None = None,
    *,
    after: str | None = None,
    runs: int = 1,
) -> Row:
    """Without `words`, the name is the command."""

    def prepare(bench: Bench) -> Measure:
        home, arguments = place(bench), words(bench) if words else shlex.split(name)

        def measure() -> Cost:
            costs = [home.run(*arguments) for _ in range(runs)]
            return replace(costs[-1], seconds=statistics.median(cost.seconds for cost in costs))

        return measure

    return Row(name, "command", inputs, prepare, after)


read = partial(command, runs=3)
"""A quick command that changes nothing, so that a median can be had."""


def asset(name: str, jobs: str, place: Callable[[Bench], Place], launcher: Row) -> Row:
    """The runs that Dagster recorded for the command just before. `jobs` is a regular expression."""

    def prepare(bench: Bench) -> Measure:
        home = place(bench)

        def measure() -> Cost:
            db = home.home().db
            seconds = db.value(
                """select sum(end_time - start_time) from dagster.runs
                   where status = 'SUCCESS' and pipeline_name ~ %s and start_time >= %s""",
                [f"^({jobs})$", home.last_command_at],
            )
            db.close()
            if seconds is None:
                raise RuntimeError(f"{launcher.name} ran no job that matches {jobs}.")
            return Cost(seconds)

        return measure

    return Row(name, "asset", launcher.inputs, prepare, launcher.name)


def function(
    name: str, inputs: Inputs, called: str, arguments: Words, *, after: str | None = None, peer_of: Row | None = None
) -> Row:
    def prepare(bench: Bench) -> Measure:
        given = arguments(bench)
        return lambda: apart(called, *given)

    return Row(name, "peer" if peer_of else "Python", inputs, prepare, after, peer_of and peer_of.name)


def page(name: str, inputs: Inputs, called: str, arguments: Words, *, after: str | None = None) -> Row:
    """Without memory, which would be the browser's."""

    def prepare(bench: Bench) -> Measure:
        given = arguments(bench)
        return lambda: Cost(apart(f"calls.pages.{called}", *given).seconds)

    return Row(name, "page", inputs, prepare, after)


def output_path(bench: Bench, name: str) -> Path:
    return bench.folder / "outputs" / name / name


def fresh_path(bench: Bench, name: str) -> Path:
    """Where a command may write, with nothing left of an earlier run."""
    shutil.rmtree(folder := output_path(bench, name).parent, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder / name


def empty_home(name: str) -> Callable[[Bench], Place]:
    """One that has been used, so that no row pays for making Dagster's tables or parsing the dbt project."""
    return lambda bench: bench.place(name, lambda place: place.run("update"))
