"""The entry point. A command's module loads only when it is asked for, so that start-up stays quick."""

import atexit
import gc
import importlib
import sys
from typing import Any

import click

from velox_assets.errors import VeloxError

_YOUNG_COLLECTIONS_A_FULL_ONE = 500


class LazyGroup(click.Group):
    """A group whose commands are named as "module:function" within this package."""

    def __init__(self, *arguments: Any, places: dict[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._places = places

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self._places, *super().list_commands(ctx)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._places:
            return super().get_command(ctx, cmd_name)
        module, function = self._places[cmd_name].split(":")
        return getattr(importlib.import_module(f"{__package__}.{module}"), function)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            from velox_assets.settings import home_folder
            from velox_assets.storage.outages import explain

            outage = explain(error, home_folder(demo=False))
            if outage or isinstance(error, VeloxError):
                raise click.ClickException(outage or str(error)) from error
            raise
        except KeyboardInterrupt:
            raise click.ClickException("Stopped. Nothing is lost: run the command again to carry on.") from None


@click.group(
    cls=LazyGroup,
    places={
        "demo": "demo:demo",
        "import": "main:import_",
        "rejects": "records:rejects",
        "update": "update:update",
        "shortlist": "shortlist:shortlist",
        "report": "report:report",
        "review": "report:review",
        "queue": "media_queue:queue",
        "assign": "media_queue:assign",
        "retakes": "media_queue:retakes",
        "check": "check:check",
        "gait": "gait:gait",
        "lots": "ratings:lots",
        "walks": "media_lists:walks",
        "photos": "media_lists:photos",
        "scans": "media_lists:scans",
        "ratings": "ratings:ratings",
        "horse": "ratings:horse",
        "countries": "ratings:countries",
        "matches": "matches:matches",
        "pose": "pose:pose",
        "models": "models:models",
        "race": "main:race",
        "prepare": "prepare:prepare",
        "up": "services:up",
        "status": "services:status",
        "down": "services:down",
        "worker": "farm:worker",
        "move-store": "farm:move_store",
        "backup": "backup:backup",
        "restore": "backup:restore",
    },
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.option("--demo", is_flag=True, help="Work on the demo's simulated horses, in a home of their own.")
@click.version_option(package_name="velox-bloodstock")
def velox(demo: bool) -> None:
    """Find the yearlings that become elite racehorses."""
    # On Windows a pipe or a file would get the local code page, which lacks most names and which Velox does not read.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # The libraries make a million objects that live to the end. Searching them all for garbage, again and again as
    # they load and once more on the way out, takes a quarter of a short command's time.
    gc.set_threshold(*gc.get_threshold()[:2], _YOUNG_COLLECTIONS_A_FULL_ONE)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    # Triton, which torch may load, prints a page about leaks unless its objects are collected.
    if "triton" not in sys.modules:
        gc.freeze()


@click.group(
    "import",
    cls=LazyGroup,
    places={
        "results": "records:import_results",
        "catalogue": "records:import_catalogue",
        "media": "media:import_media",
        "ratings": "ratings:import_ratings",
        "workouts": "race_imports:import_workouts",
        "dividends": "race_imports:import_dividends",
        "pools": "race_imports:import_pools",
    },
)
def import_() -> None:
    """Bring in race results, catalogues, media, a provider's ratings or a tote's figures."""


@click.group(
    cls=LazyGroup,
    places={
        "backtest": "race_models:backtest",
        "predict": "race_models:predict",
        "figures": "race_models:figures",
        "price": "tote:price",
        "stake": "tote:stake",
        "bets": "tote_history:bets",
        "fit": "tote_history:fit",
        "totes": "tote:totes",
    },
)
def race() -> None:
    """Price races, and size bets on a tote. Velox never places a bet."""
