"""`velox prepare`."""

import click

from velox_assets.cli.session import open_home
from velox_assets.errors import VeloxError
from velox_assets.progress import say


def _fetch_weights() -> None:
    from velox_ml.detection.networks import DETECTOR_REPOSITORY, SEGMENTER_REPOSITORY, model_folder
    from velox_ml.pose.model import PoseSettings
    from velox_ml.video.backbone import EMBEDDING_BACKBONE, backbone_file

    for backbone in (EMBEDDING_BACKBONE, PoseSettings.backbone):
        backbone_file(backbone)
    for repository in (DETECTOR_REPOSITORY, SEGMENTER_REPOSITORY):
        model_folder(repository)


def fetch_for_later() -> None:
    """Download the weights that real footage will need, for a command that can do without them."""
    from velox_ml.video.backbone import WeightsUnavailable

    try:
        _fetch_weights()
    except WeightsUnavailable:
        say("Some weights could not be downloaded. Run `velox prepare` with a network before you use real footage.")


@click.command()
def prepare() -> None:
    """Fetch and convert all that Velox needs, so that it works offline and the first check is quick."""
    import numpy as np

    from velox_assets.storage.backup_database import dump_program
    from velox_ml.detection.networks import DETECTOR, SEGMENTER
    from velox_ml.video.backbone import WeightsUnavailable, embed_images

    home = open_home()
    say("Fetching the pretrained networks (570 MB, once)...")
    try:
        _fetch_weights()
    except WeightsUnavailable as error:
        raise VeloxError(str(error)) from None
    embed_images([np.zeros((96, 128, 3), np.uint8)])
    for network in (DETECTOR, SEGMENTER):
        network.compiled(network.shape)
    dump_program(home.db)  # which fetches PostgreSQL, for backups even of a server of the user's own
    say("Ready. Velox now needs no network.")
