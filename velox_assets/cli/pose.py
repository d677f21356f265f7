"""`velox pose`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from velox_assets.cli.media import report_walks
from velox_assets.cli.session import open_home, open_runner
from velox_assets.progress import say
from velox_ml.pose.model import TrainingBudget

if TYPE_CHECKING:
    from velox_assets.storage.home import Home


def train_pose_model(home: "Home", path: Path, budget: TrainingBudget) -> None:
    """Train a pose model, make it the one in use, and track the walks that have no keypoints."""
    from velox_assets.storage.media import pose_model_in_use

    config = {"path": str(path.resolve()), "frames": budget.frames, "epochs": budget.epochs}
    with open_runner(home, intake_only=True) as runner:
        runner.run("train_pose", config={"pose_model": config})
        say(f"Pose model {pose_model_in_use(home)} is now in use.")
        runner.run_due(["extract_walks"])
    report_walks(home)


@click.group()
def pose() -> None:
    """The DeepLabCut network that places keypoints on walk videos."""


@pose.command()
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--frames",
    type=click.IntRange(10, 10_000),
    default=TrainingBudget.frames,
    show_default=True,
    help="The most labelled frames to use, and the length of an epoch.",
)
@click.option(
    "--epochs",
    type=click.IntRange(1, 10_000),
    default=TrainingBudget.epochs,
    show_default=True,
    help="Training time is in proportion to frames times epochs.",
)
def train(path: Path, frames: int, epochs: int) -> None:
    """Train on a DeepLabCut project, or on videos each beside a keypoint file of the same stem."""
    train_pose_model(open_home(), path, TrainingBudget(frames, epochs))
