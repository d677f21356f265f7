"""Points offered on a frame before it is marked, by the pose model in use or by one learnt as marking goes on."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from velox_assets.errors import VeloxError
from velox_assets.labelling.deeplabcut_files import LABELS
from velox_assets.labelling.project import Project, ProjectFrame
from velox_assets.progress import say
from velox_assets.readers.footage import MIN_FRAMES, Footage, labelled_image, read_examples
from velox_ml.pose.examples import MIN_LABEL_LIKELIHOOD
from velox_ml.pose.framing import frame_horse
from velox_ml.pose.model import TrainingBudget
from velox_ml.video.backbone import WeightsUnavailable

if TYPE_CHECKING:
    from velox_ml.pose.tracking import PoseTracker

# Short enough to be done while a few more frames are marked.
QUICK_BUDGET = TrainingBudget(frames=100, epochs=40)
# With fewer frames left than this, a new model would come too late to help.
_WORTH_LEARNING = 4


class _Stopped(Exception):
    pass


class Hints:
    def __init__(self, project: Project, in_use: "PoseTracker | None", budget: TrainingBudget = QUICK_BUDGET) -> None:
        self._project, self._budget = project, budget
        self._trackers = [in_use] if in_use else []
        self._learn_at = MIN_FRAMES
        self._learner: threading.Thread | None = None
        self._starting, self._stopping = threading.Lock(), threading.Event()

    @property
    def models(self) -> int:
        """Rises with each new model, so that the page knows to ask again."""
        return len(self._trackers)

    @property
    def learning(self) -> bool:
        return self._learner is not None and self._learner.is_alive()

    def offer(self, frame: ProjectFrame) -> list[list[float] | None]:
        """The points that the newest model to find the horse is sure of, in the order of `POINTS`."""
        image = labelled_image(Footage(self._project.image_path(frame).with_name(LABELS), None), frame.image)
        for tracker in reversed(self._trackers):
            if placed := tracker.place(image):
                # A wrong guess costs more than none, since it may be accepted.
                sure = replace(placed, likelihood=placed.likelihood * (placed.likelihood >= MIN_LABEL_LIKELIHOOD))
                facing_right = bool(frame_horse(placed.confident_points()).facing[0] > 0)
                return [xy.tolist() if np.isfinite(xy).all() else None for xy in sure.confident_points(facing_right)[0]]
        return []

    def learn_if_due(self) -> None:
        """Start a quick model at ten finished frames, and again whenever they have doubled."""
        with self._starting:
            due = self._project.teaching >= self._learn_at and self._project.unfinished >= _WORTH_LEARNING
            if due and not self.learning and not self._stopping.is_set():
                self._learn_at = 2 * self._project.teaching
                self._learner = threading.Thread(target=self._learn)
                self._learner.start()

    def close(self) -> None:
        with self._starting:
            self._stopping.set()
        if self._learner:
            self._learner.join()

    def _carry_on(self) -> None:
        if self._stopping.is_set():
            raise _Stopped

    def _learn(self) -> None:
        try:
            with self._project.lock:
                examples = read_examples([Footage(table, None) for table in self._project.tables], self._budget.frames)
            from velox_ml.pose.tracking import PoseTracker
            from velox_ml.pose.training import train_pose

            tracker = PoseTracker(train_pose(examples, self._budget, self._carry_on))
            # The first picture compiles the network, which the page should not have to wait for.
            tracker.place(examples[0].image)
            self._trackers.append(tracker)
        except _Stopped:
            return
        except (VeloxError, WeightsUnavailable) as error:
            say(f"No points can be offered yet: {error}")
