"""The stud's commands, run calmly or under kills, a full disk or each other. The benchmark and the tests share it."""

import contextlib
import errno
import os
import random
import re
import subprocess
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise
from pathlib import Path

import psutil
import psycopg2

from benchmarks.recovery_stud import CATALOGUE, COMMANDS, RESULTS, SETTINGS, UPDATE, WALKS, contents
from velox_assets.errors import VeloxError
from velox_assets.settings import installed_program, load_settings
from velox_assets.storage import attempts, services
from velox_assets.storage.home import Home

Command = tuple[str, ...]
_START, _END = "Starting...", "Ended."
_LOST = "The database stopped"
_DAEMON_LIMIT_S = 600


@dataclass(frozen=True)
class Step:
    """A stretch of a calm run, from the line that announces it to the next such line."""

    command: Command
    title: str
    seconds: float


class Trial:
    """A new home, and the stud's folder, in which its commands run."""

    def __init__(self, folder: Path, stud: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / "velox.toml").write_text(SETTINGS)
        self.folder, self._stud = folder, stud

    def __enter__(self) -> "Trial":
        return self

    def __exit__(self, *_: object) -> None:
        self.run(("down",))

    @property
    def home(self) -> Home:
        return Home(load_settings(home=self.folder))

    def contents(self) -> dict[str, list[str]]:
        return contents(self.home)

    def start(self, command: Command) -> "Running":
        return Running(command, self._stud, self.home.settings.environment())

    def run(self, command: Command) -> None:
        self.start(command).succeed()


class Running:
    """A command as its own process, with what it says and when."""

    def __init__(self, command: Command, folder: Path, environment: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            [installed_program("velox"), *command],
            cwd=folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.said = ""
        self.titles = [(_START, time.monotonic())]
        """Each step's with the time that it began, and at last `_END`."""
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()

    def wait(self) -> int:
        self._listener.join()
        return self.process.wait()

    def reach(self, titles: Collection[str], delay_s: float = 0) -> bool:
        """Wait until so far into any of these steps, or its end if that is sooner. False if the command ended first."""
        while self.titles[-1][0] not in (*titles, _END):
            time.sleep(0.005)
        step, deadline = self.titles[-1], time.monotonic() + delay_s
        while self.titles[-1] is step and step[0] != _END and time.monotonic() < deadline:
            time.sleep(0.005)
        return self.titles[-1][0] != _END

    def succeed(self) -> None:
        assert self.wait() == 0, self.said

    def fail_plainly(self, words: str) -> None:
        """Or succeed, where the blow came too late to matter."""
        status = self.wait()
        assert status == 0 or (status == 1 and words in self.said.splitlines()[-1]), self.said
        assert not re.search("Traceback|psycopg2|sqlalchemy", self.said), self.said

    def _listen(self) -> None:
        with self.process.stderr as lines:
            for line in lines:
                self.said += line
                if line.endswith("...\n"):
                    self.titles.append((line.strip(), time.monotonic()))
        self.titles.append((_END, time.monotonic()))


def run_calmly(trial: Trial) -> list[Step]:
    steps = []
    for command in COMMANDS:
        running = trial.start(command)
        running.succeed()
        steps += [Step(command, title, end - start) for (title, start), (_, end) in pairwise(running.titles)]
    return steps


def run_under_kills(trial: Trial, steps: Sequence[Step], kills: int, rng: random.Random) -> Iterator[str]:
    """Kill the command or the database at random moments, and run the command again. Names each kill that lands."""
    # Every step is as likely as any other, or most kills would fall while Python loads libraries.
    chosen = sorted(rng.sample(range(len(steps)), kills))
    victims = cycle(["command", "database"])
    for command in COMMANDS:
        running = None
        for index in (index for index in chosen if steps[index].command == command):
            # A step that an earlier try finished does not come again.
            titles = [step.title for step in steps[index:] if step.command == command]
            delay_s = rng.uniform(0, 0.9 * steps[index].seconds)
            # A command that has yet to take its turn starts the database again, and goes on.
            if running and not running.reach(titles, delay_s):
                running.fail_plainly(_LOST)
                running = None
            if not running and not (running := trial.start(command)).reach(titles, delay_s):
                running.succeed()
                running = None
                continue
            victim, (title, began) = next(victims), running.titles[-1]
            moment = f"{time.monotonic() - began:.1f} s into `{' '.join(command[:2])}`: {title}"
            if victim == "command" or not kill_database(trial.home, rng):
                running.process.kill()
                running.wait()
                victim, running = "command", None
            yield f"{victim}, {moment}"
        if running:
            running.fail_plainly(_LOST)
        trial.run(command)


def run_daemon_under_kills(trial: Trial, kills: int, rng: random.Random) -> Iterator[str]:
    """The daemon does the update alone. As it reaches each stage, something is killed, and nothing is run by hand."""
    from velox_assets.upkeep.turns import next_turn

    for command in (RESULTS, CATALOGUE, WALKS):
        trial.run(command)
    home, struck = trial.home, set()
    victims = cycle(["daemon", "daemon and its run", "database under the daemon"])
    services.start(home, [services.DAEMON])
    deadline = time.monotonic() + _DAEMON_LIMIT_S
    while time.monotonic() < deadline:
        time.sleep(0.2)
        try:
            stages = {attempt.stage for attempt in attempts.unfinished(home.db)}
            if not stages and next_turn(home) is None and home.db.value("select count(*) from models.scorings"):
                return
        except (VeloxError, psycopg2.Error):
            # Only the watchdog may start the database again.
            continue
        daemon = services.running(home).get(services.DAEMON)
        if stages - struck and len(struck) < kills and daemon and (process := daemon.process()):
            struck.add(stage := min(stages - struck))
            time.sleep(delay_s := rng.uniform(0, 2))
            if (victim := next(victims)).startswith("database"):
                assert kill_database(home, rng)
            else:
                _kill([process] if victim == "daemon" else services.descendants(home, services.DAEMON))
            yield f"{victim}, {delay_s:.1f} s into the stage {stage}"
    raise AssertionError(f"The daemon did not finish: {attempts.latest(home.db, 'score')}, {next_turn(home)}")


def run_together(trial: Trial) -> None:
    """Two imports and an update at once, as a home's very first commands."""
    for running in [trial.start(command) for command in (RESULTS, CATALOGUE, UPDATE)]:
        running.succeed()
    trial.run(WALKS)
    trial.run(UPDATE)


def run_on_full_disks(trial: Trial, steps: Sequence[Step], rng: random.Random) -> Iterator[str]:
    """The store and the database each have a small disk, which fills in turn at a step that writes to it."""
    blows = {
        RESULTS: [("postgres", _START), ("store", _START), ("postgres", "Reading")],
        WALKS: [("store", "Extracting")],
        UPDATE: [("postgres", "Building"), ("store", "Training")],
    }
    for command in COMMANDS:
        for name, title in blows.get(command, []):
            step = next(step for step in steps if step.command == command and step.title.startswith(title))
            running = trial.start(command)
            assert running.reach([step.title])
            with filled(trial.folder / name, spare_bytes=rng.randrange(16_000)):
                running.fail_plainly(f"The disk that holds {trial.folder / name} is full")
            assert running.wait() == 1, running.said
            yield f"{name}, at `{' '.join(command[:2])}`: {step.title}"
        trial.run(command)


@contextlib.contextmanager
def small_disk(folder: Path, megabytes: int) -> Iterator[None]:
    """Needs the right to mount. Raises `CalledProcessError` without it."""
    folder.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=700", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextlib.contextmanager
def filled(disk: Path, spare_bytes: int = 0) -> Iterator[None]:
    assert disk.is_mount()
    ballast = disk / "ballast.part"
    with ballast.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 20))
        except OSError as error:
            assert error.errno == errno.ENOSPC  # noqa: PT017
    os.truncate(ballast, ballast.stat().st_size - spare_bytes)
    try:
        yield
    finally:
        ballast.unlink()


def kill_database(home: Home, rng: random.Random) -> bool:
    """The server alone, which leaves its workers behind, or all at once. False where none is running yet."""
    if not home.server.is_running():
        return False
    pid = int((home.settings.home / "postgres/data/postmaster.pid").read_text().split()[0])
    _kill(rng.choice([[psutil.Process(pid)], home.server.processes()]))
    return True


def _kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
