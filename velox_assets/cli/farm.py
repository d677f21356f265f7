"""`velox worker` and `velox move-store`."""

import click

from velox_assets.cli.session import open_home
from velox_assets.errors import VeloxError
from velox_assets.progress import say


@click.command()
def worker() -> None:
    """Extract features for another machine's Velox, until stopped."""
    from velox_assets.storage.addresses import needs_farm_extra

    settings = open_home().settings
    if settings.demo:
        raise VeloxError("The demo runs on one machine, and has no workers.")
    with needs_farm_extra("A worker"):
        from velox_assets.defs.farm.worker import serve

    serve(settings)


@click.command("move-store")
def move_store() -> None:
    """Copy this home's media and models to the bucket in VELOX_STORE_URL."""
    from velox_assets.storage.store_choice import move_to_bucket
    from velox_assets.storage.turn import take_turn

    home = open_home()
    with take_turn(home):
        files, old_folder = move_to_bucket(home)
    if old_folder is None:
        say("This home has no files to move.")
    else:
        say(f"{files:,} files are in the bucket. Velox no longer reads {old_folder}, and you may delete it.")
