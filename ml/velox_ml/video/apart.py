"""Converts a network in a process of its own, so that the gigabyte which torch takes is given back."""

import pkgutil
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from velox_ml.video.runtime import Network


class NetworkConvertedApart(Network):
    """`place` is where another process finds this one, as "module:name".

    `fetch` downloads the weights beforehand, so that a failure to do so is raised in this process.
    """

    def __init__(self, name: str, build: Callable[[], Any], place: str, fetch: Callable[[], object]) -> None:
        super().__init__(name, build)
        self._place, self._fetch = place, fetch

    def convert(self, shape: tuple[int, ...]) -> None:
        self._fetch()
        command = [sys.executable, "-P", "-m", __name__, self._place, *map(str, shape)]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    print("Converting a network for this computer. This happens once for each.", file=sys.stderr)
    Network.convert(pkgutil.resolve_name(sys.argv[1]), tuple(map(int, sys.argv[2:])))
