"""`velox check`."""

import click


@click.command()
def check() -> None:
    """Say whether a walk, photo or scan must be taken again, and why."""
