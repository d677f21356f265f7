"""`velox pose label`."""

import click


@click.command()
def label() -> None:
    """Mark points on a few frames of your clips, to train a pose model."""
