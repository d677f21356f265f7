"""Every measurement is a process of its own, so that its memory is its own.

A child's peak memory starts at its parent's, so the table's own process imports nothing heavy.
"""

import compileall
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_s: float | None = None
    peak_mb: float | None = None

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" + (f", {self.cpu_s:.3g} CPU s, {self.peak_mb:.0f} MB" if self.peak_mb else "")


def compile_bytecode() -> None:
    """As installing does. Under PYTHONDONTWRITEBYTECODE, a checkout would be compiled again by every command."""
    for package in ("velox_assets", "ml", "expectations"):
        compileall.compile_dir(ROOT / package, quiet=1)


def environment(**own: str) -> dict[str, str]:
    """Without the user's VELOX_ settings, so that no database, bucket or broker of theirs is touched."""
    return {name: value for name, value in os.environ.items() if not name.startswith("VELOX_")} | own


def measured(command: Sequence[object], env: Mapping[str, str]) -> tuple[Cost, str]:
    """The cost of a process that succeeds, and the end of its output."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as messages:
        started = time.perf_counter()
        words = [str(word) for word in command]
        with subprocess.Popen(words, env=env, stdout=output, stderr=messages, start_new_session=True) as process:
            try:
                _, status, usage = os.wait4(process.pid, 0)
            except KeyboardInterrupt:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        seconds = time.perf_counter() - started
        said = messages if status else output
        said.seek(max(said.seek(0, os.SEEK_END) - 3000, 0))
        tail = said.read().decode(errors="replace")
    if status:
        raise RuntimeError(f"{' '.join(map(str, command))} gave {os.waitstatus_to_exitcode(status)}:\n{tail}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_UNIT_BYTES / 1e6), tail


def apart(function: str, *arguments: object, python: str = sys.executable) -> Cost:
    """Call "module.function" of this package. Where it uses `stopwatch.timed`, the times are of that part alone."""
    paths = os.pathsep.join(str(ROOT / folder) for folder in (".", "ml", "tests"))
    given = json.dumps(arguments, default=str)
    cost, said = measured([python, "-m", "benchmarks.table.stopwatch", function, given], environment(PYTHONPATH=paths))
    return replace(cost, **json.loads(said.splitlines()[-1]))
