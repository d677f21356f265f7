"""Times every feature on a small input and a large one, and prints a table. Every input is simulated.

    python -m benchmarks.table WORK [NAME...]

A NAME chooses a section, or the rows whose names contain it. WORK keeps the inputs, and each row's latest figures.
"""

import argparse
import json
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from benchmarks.table import backups, footage, racing, records, selection
from benchmarks.table.bench import SIZES, Bench
from benchmarks.table.printing import as_markdown
from benchmarks.table.processes import Cost, compile_bytecode
from benchmarks.table.rows import Measure, Row

SECTIONS = {
    "records": records.ROWS,
    "selection": selection.ROWS,
    "racing": racing.ROWS,
    "footage": footage.ROWS,
    "backups": backups.ROWS,
}


def chosen_rows(names: Sequence[str]) -> list[tuple[str, Row]]:
    """In the table's order, with their peers and the rows that must run before them."""
    every = [(section, row) for section, rows in SECTIONS.items() for row in rows]
    wanted = {row.name for section, row in every if not names or any(n == section or n in row.name for n in names)}
    wanted |= {row.name for _, row in every if row.peer_of in wanted}
    for _, row in reversed(every):
        if row.name in wanted:
            wanted |= {row.after, row.peer_of}
    return [(section, row) for section, row in every if row.name in wanted]


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--size", choices=SIZES, help="Only this size.")
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--prepare", action="store_true", help="Make the inputs and the homes, and time nothing.")
    parser.add_argument("--print", action="store_true", help="Print the figures that WORK holds, and time nothing.")
    parser.add_argument("--minutes", type=float, help="Stop timing after so long, and print what there is.")
    for size in SIZES:
        parser.add_argument(
            f"--{size}-demo", type=Path, help="A finished demo's VELOX_HOME on WORK's disk. Without it, one is built."
        )
    parser.add_argument("--pymc-python", default=sys.executable, help="A Python that has PyMC, if this one has not.")
    return parser.parse_intermixed_args()


def out_of_time(*_: object) -> None:
    raise KeyboardInterrupt


def attempt(title: str, step: Measure) -> object:
    """One row's failure must not cost the others their turn."""
    try:
        return step()
    except Exception:
        print(f"{title} FAILED\n{traceback.format_exc(limit=-2)}", file=sys.stderr)
        return None


def run(options: argparse.Namespace, costs: dict[str, dict[str, Cost]]) -> bool:
    """Adds to `costs`, and gives whether every chosen row was measured."""
    rows = chosen_rows(options.names)
    if not rows:
        sys.exit("No row has such a name. --print lists them.")
    benches = [
        Bench(options.work.resolve(), size, options.seed, getattr(options, f"{size}_demo"), options.pymc_python)
        for size in ([options.size] if options.size else SIZES)
    ]
    compile_bytecode()
    turns = [
        (section, bench, row)
        for section in SECTIONS
        for bench in benches
        for own, row in rows
        if own == section and bench.pick(row.inputs)
    ]
    measures, measured = {}, 0
    try:
        for _, bench, row in turns:
            measures[bench.size, row.name] = attempt(f"Preparing {row.name}", lambda b=bench, r=row: r.prepare(b))
            bench.stop()
        if options.prepare:
            return all(measures.values())
        signal.signal(signal.SIGALRM, out_of_time)
        signal.alarm(round(60 * (options.minutes or 0)))
        started = time.monotonic()
        for (_, bench), group in groupby(turns, key=lambda turn: turn[:2]):
            for *_, row in group:
                title, measure = f"{row.name}, {bench.size}", measures[bench.size, row.name]
                costs[bench.size].pop(row.name, None)
                if measure and (cost := attempt(title, measure)):
                    costs[bench.size][row.name] = cost
                    measured += 1
                    print(f"[{time.monotonic() - started:4.0f} s] {title}: {cost}", file=sys.stderr)
            # An idle database still vacuums and writes, which would slow the next section.
            bench.stop()
    except KeyboardInterrupt:
        print("Stopped. The rows that are left can be run by name.", file=sys.stderr)
    finally:
        signal.alarm(0)
        for bench in benches:
            bench.stop()
    return measured == len(turns)


def main() -> int:
    options = read_options()
    file = options.work / f"figures-{options.seed}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    held = json.loads(file.read_text()) if file.exists() else {}
    costs = {size: {name: Cost(**cost) for name, cost in held.get(size, {}).items()} for size in SIZES}
    is_whole = options.print or run(options, costs)
    if not options.prepare:
        file.write_text(json.dumps(costs, default=asdict, indent=1))
        print(as_markdown(chosen_rows(options.names), costs))
    return 0 if is_whole else 1


if __name__ == "__main__":
    sys.exit(main())
