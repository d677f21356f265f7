"""`velox demo`."""

import dataclasses
import datetime as dt

import click

from velox_assets.cli.media import take_media
from velox_assets.cli.pose import train_pose_model
from velox_assets.cli.prepare import fetch_for_later
from velox_assets.cli.records import take_catalogue, take_results
from velox_assets.cli.services import bring_up
from velox_assets.cli.shortlist import print_shortlist
from velox_assets.cli.update import bring_up_to_date
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_ml.pose.model import TrainingBudget

# Simulated horses are easy to follow.
_POSE_BUDGET = TrainingBudget(frames=600, epochs=6)


@click.command()
@click.option("--size", type=click.Choice(["small", "full"]), default="small", show_default=True)
@click.option(
    "--signal",
    type=click.FloatRange(0, 1),
    help="How much a walk says of ability, as a correlation. 0.8 when small and 0.5 when full, unless given.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option(
    "--months",
    type=click.IntRange(0, 24),
    default=0,
    help="Start so many months ago, and run the monthly cycle up to today.",
)
@click.option("--up", "then_up", is_flag=True, help="Start Dagster's and MLflow's UIs afterwards.")
def demo(size: str, signal: float | None, seed: int, months: int, then_up: bool) -> None:
    """Simulate a stud, run the whole graph on it, and print a shortlist.

    The same options again carry on where the last demo stopped. Other options start it afresh.
    """
    from velox_assets.demo.files import Recipe, StudFiles
    from velox_assets.demo.stud import CURRENT_SALE, SIZES
    from velox_assets.settings import load_settings
    from velox_assets.storage.demo_home import empty_demo_home, mark_simulated
    from velox_assets.storage.home import Home
    from velox_assets.storage.media import pose_model_in_use
    from velox_assets.storage.publishing import published_date
    from velox_assets.storage.shortlist import read_shortlist

    home = Home(load_settings(demo=True))
    fetch_for_later()
    recipe = Recipe(size, SIZES[size].signal if signal is None else signal, seed, months)
    files = StudFiles(home.settings.home / "stud")
    if files.recipe() != recipe:
        empty_demo_home(home)
        say(f"Simulating a stud in {files.folder}...")
        files.write(recipe, dt.date.today())

    mark_simulated(home, files.hashes())
    statuses = [take_results(home, [files.results])]
    if pose_model_in_use(home) is None:
        train_pose_model(home, files.pose_examples, _POSE_BUDGET)
    for sale in files.sales():
        say(f"\nThe sale {sale.name}:")
        statuses.append(take_catalogue(home, sale.catalogue, sale.name, sale.date, "USD"))
        statuses.append(take_media(home, sale.media, sale.name))
    if any(statuses):
        raise VeloxError("Some of the stud's files were set aside. `velox --demo rejects` says why.")
    today = dt.date.today()
    for months_ago in range(months, -1, -1):
        year, month = divmod(today.year * 12 + today.month - 1 - months_ago, 12)
        day = dt.date(year, month + 1, 1) if months_ago else today
        if day >= min(today, published_date(home.db) or day):
            say("")
            home.settings = dataclasses.replace(home.settings, as_of=day)
            bring_up_to_date(home)

    print_shortlist(read_shortlist(home, CURRENT_SALE), "table")
    stronger = " That is far stronger than in life." if recipe.signal > SIZES["full"].signal else ""
    say(f"These horses are simulated, with walks that correlate with ability at {recipe.signal:g}.{stronger}")
    say("Explore them with `velox --demo COMMAND`, such as `ratings`, `models list` or `up`; `velox down` stops all.")
    if then_up:
        bring_up(home)
