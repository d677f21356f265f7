"""How good the page's first guesses are: those of the model that it learns from ten frames.

python benchmarks/pose_label_hints.py PROJECT, a finished project of `velox pose label`, which is left as it is.
"""

import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from velox_assets.labelling.hints import Hints
from velox_assets.labelling.project import Marks, Project
from velox_assets.readers.footage import MIN_FRAMES
from velox_ml.pose.evaluation import MATCH_DISTANCE
from velox_ml.pose.skeleton import HIP, POINTS, WITHERS


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(shutil.copytree(sys.argv[1], Path(scratch) / "project")))
        later = [(index, frame) for index, frame in enumerate(project.frames) if frame.marks.teaches][MIN_FRAMES:]
        for index, frame in later:
            project.mark(index, Marks(revision=frame.marks.revision))
        with closing(Hints(project, None)) as hints:
            started = time.process_time()
            hints.learn_if_due()
            while hints.learning:
                time.sleep(0.2)
            print(f"Learnt from {project.teaching} frames in {time.process_time() - started:.0f} CPU s.")
            offers = [hints.offer(frame) or [None] * len(POINTS) for _, frame in later]
    offered = np.array([[xy or (np.nan, np.nan) for xy in offer] for offer in offers])
    marked = np.array([frame.marks.xy for _, frame in later])
    body = 2 * np.linalg.norm(marked[:, WITHERS] - marked[:, HIP], axis=1, keepdims=True)
    body[np.isnan(body)] = np.nanmedian(body)
    errors = (np.linalg.norm(offered - marked, axis=2) / body)[np.isfinite(marked[..., 0])]
    print(
        f"{sum(map(any, offers))} of {len(later)} frames got guesses, for {np.isfinite(errors).mean():.0%} of points."
    )
    print(f"{np.mean(errors[np.isfinite(errors)] <= MATCH_DISTANCE):.0%} of the guesses are within 5% of body length.")


if __name__ == "__main__":
    main()
