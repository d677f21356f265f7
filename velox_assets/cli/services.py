"""`velox up`, `status` and `down`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import open_home
from velox_assets.progress import say

if TYPE_CHECKING:
    from velox_assets.storage.home import Home


@click.command()
def up() -> None:
    """Start the daemon, which watches the inbox and keeps all up to date, and Dagster's and MLflow's UIs."""
    bring_up(open_home())


def bring_up(home: "Home") -> None:
    from velox_assets.storage import services
    from velox_assets.storage.dbt import prepare_project
    from velox_assets.storage.instance import open_instance
    from velox_assets.storage.registry import Registry
    from velox_assets.upkeep.inbox import make_folders
    from velox_assets.upkeep.turns import set_hold

    say("Starting Dagster and MLflow...")
    inbox = make_folders(home)
    set_hold(home, held=False)
    if not services.running(home):
        # Their tables and dbt's manifest are made here, once, so that the services do not race to make them.
        with open_instance(home):
            prepare_project(home)
            Registry(home).client.search_experiments(max_results=1)
    started = services.start(home)
    click.echo(f"Dagster  {started[services.DAGSTER].url}\nMLflow   {started[services.MLFLOW].url}")
    say(f"Files that you drop into the folders of {inbox} are now taken in, and all that follows is kept up to date.")


@click.command()
@format_option
def status(output_format: str) -> None:
    """Show what is running, failed, stale or waiting, what to do, and what the home holds. Starts nothing."""
    from velox_assets.storage import services
    from velox_assets.storage.overview import overview
    from velox_assets.upkeep.inbox import inbox_folder
    from velox_assets.upkeep.standing import standing

    home = open_home()
    up_now = services.running(home)
    embedded = "running" if home.server.is_running() else "stopped"
    state: dict[str, Any] = {
        "home": str(home.settings.home),
        "inbox": str(inbox_folder(home)),
        "database": "external" if home.settings.database_url else embedded,
        "daemon": "running" if services.DAEMON in up_now else "stopped",
        **{f"{name}_url": up_now[name].url if name in up_now else None for name in (services.DAGSTER, services.MLFLOW)},
    }
    if state["database"] == "stopped":
        state["advice"] = "Velox is down, so nothing more is known. Run `velox up`, or `velox update` for one update."
    else:
        state |= overview(home) | asdict(standing(home, daemon=services.DAEMON in up_now))
    if output_format == "json":
        click.echo(json.dumps(state, ensure_ascii=False, default=str))
    else:
        lines = ((name, value if isinstance(value, list) else [value]) for name, value in state.items())
        shown = [(name, None if value is None else str(value)) for name, values in lines for value in values]
        print_table(["item", "value"], shown, output_format)


@click.command()
def down() -> None:
    """Stop the UIs, the daemon and the embedded database; the demo's too."""
    from velox_assets.settings import Settings, demo_is_set, home_folder
    from velox_assets.storage import services
    from velox_assets.storage.home import Home

    # No rules are read, so that a mistake in velox.toml cannot keep anything running.
    for demo in {True, click.get_current_context().find_root().params["demo"] or demo_is_set()}:
        home = Home(Settings(home_folder(demo=demo)))
        services.stop(home)
        home.server.stop()
    say("Stopped.")
