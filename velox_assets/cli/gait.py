"""`velox gait`."""

import click


@click.command()
def gait() -> None:
    """Measure the stride of each walk, from videos or DeepLabCut files."""
