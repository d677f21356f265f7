"""`velox up`, `status` and `down`."""

import json
from typing import TYPE_CHECKING, Any

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import open_home, open_runner
from velox_assets.progress import say

if TYPE_CHECKING:
    from velox_assets.storage.home import Home


@click.command()
def up() -> None:
    """Start Dagster's UI and daemon and MLflow's UI, and print their addresses."""
    bring_up(open_home())


def bring_up(home: "Home") -> None:
    from velox_assets.storage import services
    from velox_assets.storage.registry import Registry

    say("Starting Dagster and MLflow...")
    # Their tables and dbt's manifest are made here, once, so that the services do not race to make them.
    with open_runner(home):
        Registry(home).client.search_experiments(max_results=1)
    started = services.start(home)
    click.echo(f"Dagster  {started[services.DAGSTER].url}\nMLflow   {started[services.MLFLOW].url}")


@click.command()
@format_option
def status(output_format: str) -> None:
    """Show what is running, what the home holds, and whether there is a champion. Starts nothing."""
    from velox_assets.storage import services
    from velox_assets.storage.overview import overview

    home = open_home()
    up_now = services.running(home)
    embedded = "running" if home.server.is_running() else "stopped"
    state: dict[str, Any] = {
        "home": str(home.settings.home),
        "database": "external" if home.settings.database_url else embedded,
        "daemon": "running" if services.DAEMON in up_now else "stopped",
        **{f"{name}_url": up_now[name].url if name in up_now else None for name in (services.DAGSTER, services.MLFLOW)},
    }
    if state["database"] != "stopped":
        state |= overview(home)
    if output_format == "json":
        click.echo(json.dumps(state, ensure_ascii=False, default=str))
    else:
        shown = [(name, None if value is None else str(value)) for name, value in state.items()]
        print_table(["item", "value"], shown, output_format)


@click.command()
def down() -> None:
    """Stop the UIs, the daemon and the embedded database; the demo's too."""
    from velox_assets.settings import Settings, home_folder
    from velox_assets.storage import services
    from velox_assets.storage.home import Home

    # No rules are read, so that a mistake in velox.toml cannot keep anything running.
    for demo in {True, click.get_current_context().find_root().params["demo"]}:
        home = Home(Settings(home_folder(demo=demo)))
        services.stop(home)
        home.server.stop()
    say("Stopped.")
