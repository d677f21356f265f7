"""The work folder of one size: inputs, which are made once, and homes, which are made again once used."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from benchmarks.table.processes import Cost, apart, environment, measured
from velox_assets.settings import Settings, home_folder, installed_program
from velox_assets.storage import services
from velox_assets.storage.home import Home

T = TypeVar("T")

SIZES = ("small", "large")


class Place:
    """A VELOX_HOME, and the commands that run in it."""

    def __init__(self, root: Path, *, demo: bool) -> None:
        self.root, self.demo = root, demo
        self.environment = environment(VELOX_HOME=str(root))
        self.unused_mark = root.with_suffix(".unused")
        self.last_command_at = 0.0

    def home(self) -> Home:
        return Home(Settings(home_folder(demo=self.demo, root=self.root), demo=self.demo))

    def run(self, *arguments: object) -> Cost:
        """Starting the database is left out of the time, since it stays up between a user's commands."""
        self.unused_mark.unlink(missing_ok=True)
        self.home().db.close()
        return self.run_cold(*arguments)

    def run_cold(self, *arguments: object) -> Cost:
        self.last_command_at = time.time()
        return measured([installed_program("velox"), *["--demo"] * self.demo, *arguments], self.environment)[0]

    def stop(self) -> None:
        if (home := self.home()).settings.home.exists():
            services.stop(home)
            home.server.stop()

    def copy_from(self, source: "Place") -> None:
        """The store's files are linked: they are many, and none is ever changed in place."""
        source.stop()
        theirs, ours = source.home().settings.home, self.home().settings.home
        shutil.copytree(theirs / "store", ours / "store", copy_function=os.link)
        left_out = ("store", "stud", "services")
        shutil.copytree(theirs, ours, ignore=lambda at, _: left_out if at == str(theirs) else (), dirs_exist_ok=True)


class Bench:
    def __init__(self, work: Path, size: str, seed: int, demo: Path | None, pymc_python: str) -> None:
        self.size, self.seed, self.pymc_python = size, seed, pymc_python
        self.folder = work / f"{size}-{seed}"
        self._demo = demo
        self._places: dict[str, Place] = {}

    def pick(self, by_size: Sequence[T]) -> T:
        return by_size[SIZES.index(self.size)]

    def input(self, maker: str, count: int) -> Path:
        """The folder that a function of `inputs` fills."""
        folder = self.folder / "inputs" / f"{maker}-{count}"
        if not folder.exists():
            print(f"Making {folder}...", file=sys.stderr)
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            apart(f"inputs.{maker}", draft, count, self.seed)
            draft.rename(folder)
        return folder

    def place(self, name: str, fill: Callable[[Place], object], *, demo: bool = False) -> Place:
        """A home as `fill` leaves it."""
        if name not in self._places:
            place = Place(self.folder / "homes" / name, demo=demo)
            if not place.unused_mark.exists():
                print(f"Making {place.root}...", file=sys.stderr)
                place.stop()
                shutil.rmtree(place.root, ignore_errors=True)
                place.root.mkdir(parents=True)
                try:
                    fill(place)
                finally:
                    place.stop()
                place.unused_mark.touch()
            self._places[name] = place
        return self._places[name]

    def finished_demo(self) -> Place:
        """To be read and copied, and never changed."""
        if self._demo:
            return Place(self._demo.resolve(), demo=True)
        size = self.pick(("small", "full"))
        return self.place("stud", lambda to: to.run_cold("demo", "--size", size, "--seed", self.seed), demo=True)

    def stop(self) -> None:
        for place in self._places.values():
            place.stop()
