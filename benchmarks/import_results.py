"""Times `velox import results` on a simulated world, and on a world a tenth the size.

    python benchmarks/import_results.py [--starts 10000000]

Each import is the real command on an empty home whose database is already running, from one CSV file in
Velox's layout. Memory is the command's peak; PostgreSQL's own is set by its buffers. A small file then
corrects one race, and the commands that follow an import are timed too.
The exit status is 1 if a target is missed.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from velox_assets.settings import load_settings
from velox_assets.storage.home import Home

MAX_SECONDS, MAX_GB, MAX_GROWTH = 180, 8, 12


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_gb:.1f} GB"


def write_world(folder: Path, starts: int) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    from velox_ml.ratings.simulation import simulate_world

    world = simulate_world(starts).in_velox_layout()
    pyarrow.csv.write_csv(world, folder / "world.csv")
    race = world
    for name in ("date", "country", "course", "race"):
        race = race.filter(pc.equal(race[name], race[name][0]))
    doubled = pc.multiply(race["purse"], pa.scalar(2, race["purse"].type))
    corrected = race.set_column(race.column_names.index("purse"), "purse", doubled)
    pyarrow.csv.write_csv(corrected, folder / "correction.csv")
    return len(world)


def velox(home: Path, *arguments: str | Path) -> Cost:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VELOX_")}
    started = time.perf_counter()
    with subprocess.Popen(
        [Path(sys.executable).with_name("velox"), *arguments],
        env={**environment, "VELOX_HOME": str(home)},
        stdout=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"velox {arguments[0]} failed")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20))


def measure(starts: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        folder, home = Path(scratch), Path(scratch) / "home"
        # Simulated apart, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows = pool.submit(write_world, folder, starts).result()
        velox(home, "rejects")
        try:
            cost = velox(home, "import", "results", folder / "world.csv")
            correction = velox(home, "import", "results", folder / "correction.csv")
            later = [
                arguments.split() for arguments in ("update", "update", "ratings --top 100", "ratings --format csv")
            ]
            then = [f"`{' '.join(arguments)}` {velox(home, *arguments)}" for arguments in later]
            held = Home(load_settings(home=home)).db.value("select count(*) from records.results")
        finally:
            velox(home, "down")
    if held != rows:
        sys.exit(f"{rows:,} rows were written, and {held:,} are held")
    print(f"{rows:>12,} simulated starts: {cost}; then a corrected race: {correction.seconds:.1f} s; {'; '.join(then)}")
    return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--starts", type=int, default=10_000_000)
    starts = parser.parse_args().starts
    os.environ.pop("VELOX_DATABASE_URL", None)
    tenth, whole = measure(starts // 10), measure(starts)
    targets = [
        ("seconds", whole.seconds, MAX_SECONDS),
        ("GB", whole.peak_gb, MAX_GB),
        ("times the time for ten times the rows", whole.seconds / tenth.seconds, MAX_GROWTH),
    ]
    for what, value, most in targets:
        print(f"{'met   ' if value <= most else 'MISSED'} {value:.1f} {what}; the target is at most {most}")
    return int(any(value > most for _, value, most in targets))


if __name__ == "__main__":
    sys.exit(main())
