"""What commands share: the home that they work on, and the way that they change it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from velox_assets.errors import VeloxError
from velox_assets.progress import say

if TYPE_CHECKING:
    import dagster as dg

    from velox_assets.defs.runner import Runner
    from velox_assets.storage.home import Home
    from velox_assets.storage.intake import Offer

DATE = click.DateTime(["%Y-%m-%d"])
SOME_SET_ASIDE = 3
_REJECTS_SHOWN = 10


def open_home() -> "Home":
    """The home that the command line chose."""
    from velox_assets.settings import load_settings
    from velox_assets.storage.home import Home

    settings = load_settings(demo=click.get_current_context().find_root().params["demo"])
    if settings.demo:
        say("The demo's horses are simulated: no figure here is about real ones.")
    return Home(settings)


@contextmanager
def open_runner(home: "Home") -> Iterator["Runner"]:
    """The way to change a home. One command or run holds it at a time; others wait their turn."""
    from velox_assets.defs.runner import Runner
    from velox_assets.storage.turn import take_turn
    from velox_assets.upkeep.notices import deliver

    def define(with_dbt: bool) -> "dg.Definitions":
        from velox_assets.definitions import build_definitions

        return build_definitions(home, with_dbt)

    with take_turn(home), Runner(home, define) as runner:
        try:
            yield runner
        except VeloxError:
            deliver(home)
            raise
        deliver(home)


def import_files(home: "Home", kind: str, offers: Sequence["Offer"], then: Collection[str] = ()) -> int:
    """Queue files and take them in, run any further stages, say what became of the files, and give the exit status."""
    from velox_assets.storage.intake import discard_set_aside, queue_files

    with open_runner(home) as runner:
        known = {row.file_id for row in home.db.rows("select file_id from landing.files where status = 'published'")}
        file_ids = queue_files(home, kind, offers)
        runner.run_due([f"land_{kind}", f"publish_{kind}", *then])
        discard_set_aside(home, file_ids)
    rejects = home.db.rows(
        """select path, "row", reason, count(*) over () as total
           from landing.rejects join landing.files using (file_id)
           where file_id = any(%s) order by "row" is not null, file_id, "row" limit %s""",
        [file_ids, _REJECTS_SHOWN],
    )
    for reject in rejects:
        say(f"Set aside: {reject.path}{f', row {reject.row}' if reject.row else ''}: {reject.reason}")
    if rejects and rejects[0].total > len(rejects):
        say(f"... and {rejects[0].total - len(rejects):,} more. `velox rejects` lists them all.")
    taken = home.db.rows(
        "select file_id from landing.files where file_id = any(%s) and status = 'published'", [file_ids]
    )
    new = sum(row.file_id not in known for row in taken)
    counts = {"imported": new, "already held": len(taken) - new + len(offers) - len(file_ids)}
    counts["set aside"] = len(file_ids) - len(taken)
    say(f"Files: {', '.join(f'{count:,} {what}' for what, count in counts.items() if count) or 'none'}.")
    if not taken:
        return 1
    return SOME_SET_ASIDE if rejects else 0
