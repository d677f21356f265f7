"""The right to change a home, which one command or run has at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from velox_assets.progress import say
from velox_assets.storage.attempts import CHANGING
from velox_assets.storage.database import WAITING
from velox_assets.storage.dbt import end_dbt
from velox_assets.storage.home import Home
from velox_assets.storage.records import requeue_lost_results
from velox_assets.storage.store_choice import claim_bucket


@contextmanager
def take_turn(home: Home) -> Iterator[None]:
    """Wait for the home, and clear away what a kill or a crash left under its last holder."""
    # The database's lock holds across machines, but is lost in a restart that its holder may survive.
    on_this_machine = FileLock(home.folder("services") / "turn.lock")
    with ExitStack() as held:
        try:
            held.enter_context(on_this_machine.acquire(blocking=False))
        except Timeout:
            say(WAITING)
            held.enter_context(on_this_machine.acquire(poll_interval=0.2))
        held.enter_context(home.db.lock(CHANGING))
        claim_bucket(home)
        end_dbt(home, "build")
        requeue_lost_results(home.db)
        yield
