"""`velox pose`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.pose_label import label
from velox_assets.cli.session import SOME_SET_ASIDE, open_home, open_runner
from velox_assets.errors import VeloxError
from velox_assets.progress import progress, say
from velox_ml.pose.model import SUPERANIMAL, TrainingBudget

if TYPE_CHECKING:
    from velox_assets.storage.home import Home


def _change_pose_model(home: "Home", config: dict[str, object]) -> None:
    """Make a model the one in use, and track the walks that have no keypoints."""
    from velox_assets.cli.media import report_walks
    from velox_assets.storage.media import pose_model_in_use

    with open_runner(home) as runner:
        title = "Changing the pose model" if "use" in config else None
        runner.run("train_pose", config={"pose_model": config}, title=title)
        say(f"Pose model {pose_model_in_use(home)} is now in use.")
        runner.run_due(["extract_walks"])
    report_walks(home)


def train_pose_model(home: "Home", path: Path, budget: TrainingBudget) -> None:
    _change_pose_model(home, {"path": str(path.resolve()), "frames": budget.frames, "epochs": budget.epochs})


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


@pose.command()
@click.argument("model", metavar="NAME|PATH")
def use(model: str) -> None:
    """Use a stored model, a DeepLabCut project's trained network, or superanimal-quadruped."""
    path, name = Path(model), model.strip().lower()
    if path.exists():
        name = str(path.resolve())
    elif name.replace("_", "-") in (SUPERANIMAL, "superanimal"):
        say("SuperAnimal-Quadruped's weights are licensed for non-commercial use only.")
        name = SUPERANIMAL
    elif not name.isalnum():
        raise VeloxError(f"{model} is not a folder, a model of `velox pose list`, or {SUPERANIMAL}.")
    _change_pose_model(open_home(), {"use": name})


@pose.command("list")
@format_option
def list_(output_format: str) -> None:
    """List the stored pose models."""
    from velox_assets.storage.pose import pose_models

    print_table(
        ("pose_model", "in_use", "added", "source", "frames", "epochs"), pose_models(open_home()), output_format
    )


@pose.command()
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", metavar="NAME", help="A stored model, instead of the one in use.")
@format_option
def evaluate(path: Path, model: str | None, output_format: str) -> None:
    """Compare the model's points with those of labelled footage. Use horses that it was not trained on.

    A point is matched within 5% of body length, which is twice withers to hip.
    """
    from velox_assets.readers.footage import find_footage
    from velox_assets.readers.pose_trials import Trial, try_model
    from velox_assets.storage.pose import load_tracker, tracker_in_use
    from velox_ml.pose.evaluation import PointErrors

    home = open_home()
    tracker = load_tracker(home, model.strip().lower()) if model else tracker_in_use(home)
    trials = [
        (click.format_filename(footage.video or footage.labels), try_model(tracker, footage))
        for footage in progress(find_footage(path), "Placing points", unit="clip")
    ]
    set_aside = [str(trial.reason) for _, trial in trials if trial.errors is None]
    if len(set_aside) == len(trials):
        raise VeloxError("\n".join(set_aside))
    pooled = PointErrors.pooled([trial.errors for _, trial in trials if trial.errors])
    trials.append(("all", Trial(sum(trial.frames or 0 for _, trial in trials), pooled)))
    print_table(
        ("file", "frames", "points", "matched", "median_error", "stride_s", "reference_stride_s", "reason"),
        ((file, *trial.cells) for file, trial in trials),
        output_format,
        {"matched": ".1%", "median_error": ".1%"},
    )
    if set_aside:
        sys.exit(SOME_SET_ASIDE)


pose.add_command(label)
