"""The pose model."""

from pathlib import Path

import dagster as dg

from velox_assets.defs.resources import HomeResource
from velox_assets.errors import VeloxError
from velox_assets.progress import progress
from velox_assets.storage.pose import save_pose_model
from velox_ml.pose.model import TrainingBudget


class PoseTraining(dg.Config):
    path: str
    """A DeepLabCut project, or a folder of videos each beside a keypoint file."""
    frames: int = TrainingBudget.frames
    epochs: int = TrainingBudget.epochs


@dg.asset(group_name="media", kinds={"deeplabcut", "pytorch"})
def pose_model(home: HomeResource, config: PoseTraining) -> dg.MaterializeResult:
    """A DeepLabCut network trained on the user's labelled footage. It becomes the one in use."""
    from velox_assets.readers.footage import find_footage, read_examples

    examples = read_examples(find_footage(Path(config.path)), config.frames)

    # Imported only now, so that footage which cannot be used is refused without the wait.
    from velox_ml.pose.training import train_pose, training_steps
    from velox_ml.video.backbone import WeightsUnavailable

    budget = TrainingBudget(config.frames, config.epochs)
    with progress(None, "Training the pose model", total=training_steps(budget), unit="step") as bar:
        try:
            model = train_pose(examples, budget, bar.update)
        except WeightsUnavailable as error:
            raise VeloxError(str(error)) from None
    save_pose_model(home, model, Path(config.path), len(examples), config.epochs)
    return dg.MaterializeResult(
        data_version=dg.DataVersion(model.name),
        metadata={"pose model": model.name, "frames": len(examples), "points": len(model.settings.names)},
    )
