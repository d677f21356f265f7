"""Trained pose models: their files in the store, and which one is in use."""

from pathlib import Path

from velox_assets.storage.home import Home
from velox_ml.pose.model import PoseModel, PoseSettings


def save_pose_model(home: Home, model: PoseModel, trained_on: Path, frames: int, epochs: int) -> None:
    """Keep a model and make it the one in use. Earlier ones stay, since a champion may need its own."""
    home.store.write(f"pose/{model.name}/weights.safetensors", model.weights)
    home.store.write(f"pose/{model.name}/settings.json", model.settings.to_json())
    with home.db.transaction() as cursor:
        cursor.execute("update records.pose_models set in_use = false")
        cursor.execute(
            """insert into records.pose_models (pose_model, in_use, trained_on, frames, epochs)
               values (%s, true, %s, %s, %s) on conflict (pose_model) do update set in_use = true""",
            [model.name, str(trained_on), frames, epochs],
        )


def load_pose_model(home: Home, name: str) -> PoseModel:
    settings = PoseSettings.from_json(home.store.read(f"pose/{name}/settings.json"))
    return PoseModel(settings, home.store.read(f"pose/{name}/weights.safetensors"))
