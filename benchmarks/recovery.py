"""Twenty kills with SIGKILL, full disks and commands at once: does each end with the tables of a calm run?

Run as `python -m benchmarks.recovery`, on simulated horses. The full disks need the right to mount a tmpfs.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks import recovery_trials as trials
from benchmarks.recovery_stud import write_stud
from benchmarks.recovery_trials import Trial

KILLS, UNDER_THE_DAEMON = 20, 5
PARTS = ("daemon", "commands", "disks", "together")


def differences(calm: dict[str, list[str]], found: dict[str, list[str]]) -> list[str]:
    return sorted(name for name in calm.keys() | found.keys() if calm.get(name) != found.get(name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    rng, started, numbers, wrong = random.Random(options.seed), time.monotonic(), count(), []

    with tempfile.TemporaryDirectory() as scratch:
        write_stud(stud := Path(scratch, "stud"))

        def new_folder() -> Path:
            return Path(scratch, f"home-{next(numbers)}").resolve()

        with Trial(new_folder(), stud) as trial:
            steps, calm = trials.run_calmly(trial), trial.contents()
        print(f"calm: {sum(map(len, calm.values())):,} rows and files, in {time.monotonic() - started:.0f} s")

        def judge(part: str, trial: Trial, blows: Iterator[str]) -> int:
            landed = 0
            for landed, blow in enumerate(blows, 1):
                print(f"  {landed}. {blow}", flush=True)
            differing = differences(calm, trial.contents())
            wrong.extend(differing)
            verdict = f"DIFFERENT: {', '.join(differing)}" if differing else "the same as calm"
            print(f"{part}: {verdict}, at {time.monotonic() - started:.0f} s", flush=True)
            return landed

        kills = UNDER_THE_DAEMON
        if "daemon" in options.only:
            with Trial(new_folder(), stud) as trial:
                kills = judge("daemon", trial, trials.run_daemon_under_kills(trial, UNDER_THE_DAEMON, rng))
        # A kill that comes after its command has ended does not count.
        while "commands" in options.only and kills < KILLS:
            with Trial(new_folder(), stud) as trial:
                kills += judge("commands", trial, trials.run_under_kills(trial, steps, KILLS - kills, rng))
        if "disks" in options.only:
            folder = new_folder()
            with (
                trials.small_disk(folder / "store", 100),
                trials.small_disk(folder / "postgres", 400),
                Trial(folder, stud) as trial,
            ):
                judge("disks", trial, trials.run_on_full_disks(trial, steps, rng))
        if "together" in options.only:
            with Trial(new_folder(), stud) as trial:
                trials.run_together(trial)
                judge("together", trial, iter(()))
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
