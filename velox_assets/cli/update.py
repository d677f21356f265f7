"""`velox update`."""

import dataclasses
import datetime as dt
from typing import TYPE_CHECKING

import click

from velox_assets.cli.session import DATE, open_home, open_runner
from velox_assets.progress import say

if TYPE_CHECKING:
    from velox_assets.storage.home import Home


@click.command()
@click.option("--as-of", type=DATE, help="Build from the facts up to this date, in place of today.")
def update(as_of: dt.datetime | None) -> None:
    """Take in the inbox, and rebuild whatever is stale: ratings, labels, models and scores."""
    home = open_home()
    if as_of:
        if as_of.date() > dt.date.today():
            raise click.BadParameter("it lies in the future. Give today or an earlier date.", param_hint="--as-of")
        home.settings = dataclasses.replace(home.settings, as_of=as_of.date())
    bring_up_to_date(home)


def bring_up_to_date(home: "Home") -> None:
    from velox_assets.storage.overview import overview
    from velox_assets.storage.publishing import is_current
    from velox_assets.upkeep.inbox import let_settle
    from velox_assets.upkeep.standing import left_in_inbox
    from velox_assets.upkeep.turns import set_hold
    from velox_assets.upkeep.work import wanted_date

    let_settle(home)
    with open_runner(home) as runner:
        set_hold(home, held=wanted_date(home) < dt.date.today())
        runner.run_due()
    for line in (left := left_in_inbox(home)):
        say(line)
    if not runner.runs:
        say("Nothing else to do." if left else "Nothing to do: everything is up to date.")
        return
    now = overview(home)
    say(f"As of {now['as_of']}: {now['horses']:,} horses, {now['labelled']:,} labelled, {now['elite']:,} elite.")
    if not is_current(home.db):
        say("That is before an earlier update, so nothing was trained or scored. `velox update` returns to today.")
    elif now["champion"] is None:
        say(f"No yearling predictor has a champion. {now['why_no_champion']}")
