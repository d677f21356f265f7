"""The child's side of `processes.apart`: calls a function, and prints how long its timed part took."""

import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_ENOUGH_S, _MOST_RUNS = 0.5, 25
_TIMES: dict[str, float] = {}


def timed(work: Callable[[], T]) -> T:
    """Quick work is repeated, and its median is taken."""
    seconds, cpu_s = [], []
    while sum(seconds) < _ENOUGH_S and len(seconds) < _MOST_RUNS:
        started, started_cpu = time.perf_counter(), time.process_time()
        result = work()
        seconds.append(time.perf_counter() - started)
        cpu_s.append(time.process_time() - started_cpu)
    _TIMES.update(seconds=statistics.median(seconds), cpu_s=statistics.median(cpu_s))
    return result


def main() -> None:
    module, function = sys.argv[1].rsplit(".", 1)
    getattr(importlib.import_module(f"{__package__}.{module}"), function)(*json.loads(sys.argv[2]))
    print(f"\n{json.dumps(_TIMES)}")


if __name__ == "__main__":
    # By its own name, since that is the copy of this module whose `timed` the function calls.
    importlib.import_module(__spec__.name).main()
