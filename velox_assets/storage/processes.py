"""Finding and ending processes whose parent may have been killed."""

import contextlib
import time
from collections.abc import Callable, Iterable

import psutil


def find(wanted: Callable[[psutil.Process], bool]) -> list[psutil.Process]:
    """The living processes that pass a test, of those that may be looked at."""
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if wanted(process := psutil.Process(pid)) and is_alive(process):
                found.append(process)
    return found


def is_alive(process: psutil.Process) -> bool:
    """A zombie is not. In a container, nothing may ever collect it."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def end(processes: Iterable[psutil.Process], patience_s: float = 8) -> None:
    """Ask them to stop, kill those that have not in time, and return once they are gone."""
    left = list(processes)
    for signal, wait_s in ((psutil.Process.terminate, patience_s), (psutil.Process.kill, 10)):
        for process in left:
            with contextlib.suppress(psutil.NoSuchProcess):
                signal(process)
        deadline = time.monotonic() + wait_s
        while (left := list(filter(is_alive, left))) and time.monotonic() < deadline:
            time.sleep(0.05)
