"""Messages and progress bars. Both go to standard error, which leaves standard output to data."""

import sys
from collections.abc import Iterable
from typing import Any


def say(message: str) -> None:
    """Tell the user something, without breaking a progress bar that is showing."""
    from tqdm import tqdm

    tqdm.write(message, file=sys.stderr)


def progress(items: Iterable[Any] | None, what: str, *, total: int | None = None, unit: str = "it") -> Any:
    """A tqdm bar with the time left. Quick work shows none, and a log file gets a line now and then."""
    from tqdm import tqdm

    live = sys.stderr.isatty()
    return tqdm(
        items,
        desc=what,
        total=total,
        unit=unit,
        file=sys.stderr,
        delay=1 if live else 5,
        mininterval=0.2 if live else 15,
        maxinterval=60,
        smoothing=0.1,
        leave=not live,
    )
