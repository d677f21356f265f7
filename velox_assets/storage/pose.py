"""Pose models: their files in the store, and which one is in use."""

from typing import TYPE_CHECKING, Any

from velox_assets.errors import VeloxError
from velox_assets.storage.home import Home
from velox_ml.pose.model import SETTINGS_FILE, WEIGHTS_FILE, PoseModel, PoseSettings

if TYPE_CHECKING:
    from velox_ml.pose.tracking import PoseTracker

# A copy of the database's word, for the commands that need no database.
_IN_USE = "pose/in_use"


def save_pose_model(home: Home, model: PoseModel, source: str, frames: int = 0, epochs: int = 0) -> None:
    """Keep a model and make it the one in use. Earlier ones stay, since a champion may need its own.

    `frames` and `epochs` are 0 for a model that was trained elsewhere.
    """
    home.store.write(f"pose/{model.name}/{WEIGHTS_FILE}", model.weights)
    home.store.write(f"pose/{model.name}/{SETTINGS_FILE}", model.settings.to_json())
    with home.db.transaction() as cursor:
        cursor.execute(
            """insert into records.pose_models (pose_model, in_use, trained_on, frames, epochs)
               values (%s, false, %s, %s, %s) on conflict (pose_model) do nothing""",
            [model.name, source, frames, epochs],
        )
    use_pose_model(home, model.name)


def use_pose_model(home: Home, name: str) -> None:
    # Removed first, so that a run which is killed here leaves no copy that is wrong.
    home.store.remove(_IN_USE)
    with home.db.transaction() as cursor:
        cursor.execute("update records.pose_models set in_use = false")
        cursor.execute("update records.pose_models set in_use = true where pose_model = %s", [name])
    home.store.write(_IN_USE, name.encode())


def pose_models(home: Home) -> list[Any]:
    return home.db.rows(
        """select pose_model, in_use, trained_at::date as added, trained_on as source,
               nullif(frames, 0) as frames, nullif(epochs, 0) as epochs
           from records.pose_models order by trained_at"""
    )


def load_pose_model(home: Home, name: str) -> PoseModel:
    if not (name.isalnum() and home.store.exists(f"pose/{name}/{SETTINGS_FILE}")):
        raise VeloxError(f"There is no pose model {name}. `velox pose list` shows those that there are.")
    settings = PoseSettings.from_json(home.store.read(f"pose/{name}/{SETTINGS_FILE}"))
    return PoseModel(settings, home.store.read(f"pose/{name}/{WEIGHTS_FILE}"))


def load_tracker(home: Home, name: str) -> "PoseTracker":
    from velox_ml.pose.tracking import PoseTracker

    return PoseTracker(load_pose_model(home, name), home.folder("cache") / "networks")


def tracker_in_use(home: Home) -> "PoseTracker":
    """Asks the database only where there are models and no copy of its word."""
    if not home.store.exists(_IN_USE):
        in_use = [row.pose_model for row in pose_models(home) if row.in_use] if home.store.exists("pose") else []
        if not in_use:
            raise VeloxError(
                "There is no pose model to place keypoints on a video. Mark a few frames with `velox pose label`, "
                "then run `velox pose train`; or bring a model with `velox pose use`."
            )
        home.store.write(_IN_USE, in_use[0].encode())
    return load_tracker(home, home.store.read(_IN_USE).decode())
