"""Points placed on the frames of one video, under their own skeleton's names."""

import csv
import io
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from velox_ml.pose.skeleton import FAR_LEG_POINTS, NEAR_LEG_POINTS, columns_of_points

Floats = NDArray[np.float64]

MIN_LIKELIHOOD = 0.4


@dataclass(frozen=True)
class Keypoints:
    names: tuple[str, ...]
    frames: NDArray[np.intp]
    """The frame number of each row, rising."""
    xy: Floats
    """(row, point, 2), in the upright video's pixels; NaN where a point was not placed."""
    likelihood: Floats
    """(row, point); 1 for a point that a person placed."""

    @classmethod
    def unplaced(cls, names: tuple[str, ...], frames: NDArray[np.intp]) -> "Keypoints":
        shape = (len(frames), len(names))
        return cls(names, frames, np.full((*shape, 2), np.nan), np.zeros(shape))

    def confident_points(self, facing_right: bool = True) -> Floats:
        """Positions in the order of `POINTS`, NaN where unsure or not in this skeleton."""
        columns = np.array(columns_of_points(self.names, facing_right))
        sure = (self.likelihood[:, columns] >= MIN_LIKELIHOOD) & (columns >= 0)
        return np.where(sure[..., None], self.xy[:, columns], np.nan)

    @property
    def leg_points(self) -> int:
        """How many of the legs' points this skeleton has."""
        columns = columns_of_points(self.names)
        return sum(columns[point] >= 0 for point in NEAR_LEG_POINTS + FAR_LEG_POINTS)

    def rows(self, rows: slice | NDArray[np.intp]) -> "Keypoints":
        return Keypoints(self.names, self.frames[rows], self.xy[rows], self.likelihood[rows])

    def stretched(self, stretch: tuple[float, float]) -> "Keypoints":
        return replace(self, xy=self.xy * stretch)

    def frames_in_video(self, video_frames: int) -> NDArray[np.intp]:
        """Each row's frame. A row for every frame needs no numbers, which may start from 1."""
        return np.arange(video_frames) if len(self.frames) == video_frames else self.frames

    def to_csv(self, scorer: str) -> str:
        """The layout that DeepLabCut's `analyze_videos` writes."""
        values = np.dstack([self.xy, self.likelihood]).reshape(len(self.frames), -1).round(3)
        header = [
            ["scorer", *[scorer] * values.shape[1]],
            ["bodyparts", *(name for name in self.names for _ in range(3))],
            ["coords", *["x", "y", "likelihood"] * len(self.names)],
        ]
        cells = np.ma.masked_invalid(values).tolist()
        table = io.StringIO()
        rows = [[frame, *row] for frame, row in zip(self.frames.tolist(), cells, strict=True)]
        csv.writer(table, lineterminator="\n").writerows(header + rows)
        return table.getvalue()
