"""`velox update`."""

import dataclasses
import datetime as dt

import click

from velox_assets.cli.session import DATE, open_home, open_runner
from velox_assets.progress import say


@click.command()
@click.option("--as-of", type=DATE, help="Build from the facts up to this date, in place of today.")
def update(as_of: dt.datetime | None) -> None:
    """Rebuild whatever is stale: ratings, labels, models and scores."""
    home = open_home()
    if as_of:
        if as_of.date() > dt.date.today():
            raise click.BadParameter(
                "it lies in the future. Give today or an earlier date.", param_hint="--as-of"
            )
        home.settings = dataclasses.replace(home.settings, as_of=as_of.date())
    with open_runner(home) as runner:
        runner.run_due()
    say("Up to date." if runner.runs else "Nothing to do: everything is up to date.")
