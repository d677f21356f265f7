"""`velox up`, `status` and `down`."""

import click

from velox_assets.cli.session import open_home


@click.command()
def down() -> None:
    """Stop the UIs, the daemon and the embedded database."""
    open_home().server.stop()
