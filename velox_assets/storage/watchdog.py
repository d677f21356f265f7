"""The process that `velox up` leaves behind to start a killed service, or the embedded database, again."""

import logging
import time

from velox_assets.settings import Settings, load_settings
from velox_assets.storage import services
from velox_assets.storage.home import Home

_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 1, 30


def watch(settings: Settings) -> None:
    """Until `velox down`, or until the home is deleted."""
    pause_s, troubled_at = _SHORTEST_PAUSE_S, -float("inf")
    while (settings.home / "services").exists():
        try:
            troubled = _look(Home(settings))
        except Exception:
            # A full disk, say. It may have been cured by the next look.
            logging.exception("Could not start it.")
            troubled = True
        # What keeps dying is started less and less often.
        lately = time.monotonic() - troubled_at < 2 * _LONGEST_PAUSE_S
        if troubled:
            troubled_at = time.monotonic()
        if not lately:
            pause_s = _SHORTEST_PAUSE_S
        elif troubled:
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
        time.sleep(pause_s)
    services.stop(Home(settings))


def _look(home: Home) -> bool:
    """Start what is down, and say whether anything was."""
    database_died = not home.settings.database_url and not home.server.is_running()
    if database_died:
        home.server.url()
        logging.info("Started the database again.")
    revived = services.revive(home)
    for name in revived:
        logging.info("Started the %s service again.", name)
    return database_died or bool(revived)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    watch(load_settings())
