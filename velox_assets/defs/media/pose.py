"""The pose model."""

from pathlib import Path

import dagster as dg

from velox_assets.defs.resources import HomeResource
from velox_assets.errors import VeloxError
from velox_assets.progress import progress, say
from velox_assets.storage.home import Home
from velox_assets.storage.pose import load_pose_model, load_tracker, save_pose_model, use_pose_model
from velox_ml.pose.model import SUPERANIMAL, PoseModel, TrainingBudget


class PoseSource(dg.Config):
    path: str = ""
    """To train on: a DeepLabCut project, or a folder of videos each beside a keypoint file."""
    frames: int = TrainingBudget.frames
    epochs: int = TrainingBudget.epochs
    use: str = ""
    """Instead of training: a stored model's name, the absolute path of a trained one, or superanimal-quadruped."""


def _trained(home: Home, path: Path, budget: TrainingBudget) -> PoseModel:
    from velox_assets.readers.footage import find_footage, read_examples

    examples = read_examples(find_footage(path), budget.frames)

    # Imported only now, so that footage which cannot be used is refused without the wait.
    from velox_ml.pose.training import train_pose, training_steps

    with progress(None, "Training the pose model", total=training_steps(budget), unit="step") as bar:
        model = train_pose(examples, budget, bar.update)
    save_pose_model(home, model, str(path), len(examples), budget.epochs)
    return model


def _chosen(home: Home, choice: str) -> PoseModel:
    if choice == SUPERANIMAL:
        from velox_ml.pose.foreign import UnusableNetwork, superanimal

        try:
            model = superanimal()
        except UnusableNetwork as error:
            raise VeloxError(f"The download of {SUPERANIMAL} cannot be used. {error}") from None
        save_pose_model(home, model, f"{SUPERANIMAL} (non-commercial use only)")
    elif Path(choice).is_absolute():
        from velox_assets.readers.pose_models import read_pose_model

        model, source = read_pose_model(Path(choice))
        say(f"Read {source}.")
        save_pose_model(home, model, str(source))
    else:
        model = load_pose_model(home, choice)
        use_pose_model(home, choice)
    return model


@dg.asset(group_name="media", kinds={"deeplabcut", "pytorch"})
def pose_model(home: HomeResource, config: PoseSource) -> dg.MaterializeResult:
    """A DeepLabCut network, trained on the user's labelled footage or chosen by the user. It becomes the one in use."""
    import numpy as np

    from velox_ml.video.backbone import WeightsUnavailable

    if bool(config.path) == bool(config.use):
        raise VeloxError("Give either the path of footage to train on, or a model to use.")
    try:
        budget = TrainingBudget(config.frames, config.epochs)
        model = _chosen(home, config.use) if config.use else _trained(home, Path(config.path), budget)
    except WeightsUnavailable as error:
        raise VeloxError(str(error)) from None
    # Converted now, while DeepLabCut is in memory anyway, and not in the middle of a sale's import.
    load_tracker(home, model.name).place(np.zeros((96, 160, 3), np.uint8))
    return dg.MaterializeResult(
        data_version=dg.DataVersion(model.name),
        metadata={"pose model": model.name, "points": len(model.settings.names)},
    )
