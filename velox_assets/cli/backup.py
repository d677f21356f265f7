"""`velox backup` and `velox restore`."""

from pathlib import Path

import click

from velox_assets.cli.session import open_home
from velox_assets.progress import say


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save everything that cannot be rebuilt in one file.

    That is the database, with Dagster's and MLflow's history, the store and velox.toml. The daemon may stay up.
    """
    from velox_assets.storage.backup import back_up

    home = open_home()
    back_up(home, file)
    say(f"Saved {home.settings.home} in {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty home from a backup.

    With VELOX_DATABASE_URL or VELOX_STORE_URL set, this moves a home to that server or bucket.
    """
    from velox_assets.storage import backup

    home = open_home()
    contents = backup.restore(home, file)
    say(f"Restored the backup of {contents.made_at} into {home.settings.home}.")
