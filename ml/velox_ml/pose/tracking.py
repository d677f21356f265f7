"""Keypoints for a whole video in one pass: find the horses, follow them, and keep the lot."""

import itertools
import shutil
import tempfile
import weakref
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from velox_ml.gait.tracks import Walk, clean_walk, find_walk
from velox_ml.pose.choosing import Passage, best_for_a_walk, find_cuts, passages_of_the_lot
from velox_ml.pose.following import STEP_FRAMES, Follower, Trail
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.model import PoseModel
from velox_ml.pose.search import search
from velox_ml.pose.sightings import Spotter
from velox_ml.pose.skeleton import FAR_LEG_POINTS, NEAR_LEG_POINTS, columns_of_points
from velox_ml.video.clips import WORKING_FPS, Numbers, Video
from velox_ml.video.colour import Image
from velox_ml.video.features import UnusableWalk
from velox_ml.video.frames import Frame

Cleaner = Callable[[Keypoints, Floats | None], Walk]

_CURE = "train a model on footage like this: `velox pose label`."
# On footage like its own, a model is sure of nine in ten leg points. Well below that, those that
# it is sure of are often on the wrong leg, or the handler's.
MIN_LEGS_PLACED = 0.7
_MAX_STRETCHES = 12
# The smallest horse that is searched for has detail to spare at this size, and 4K frames are large to hold.
_DETAIL_PIXELS = 2048 * 1152


@dataclass(frozen=True)
class Tracking:
    keypoints: Keypoints
    """The lot's points in the upright video's pixels. NaN in rows where it was not seen."""
    times_s: Floats
    stretches: list[slice]
    """The rows of each unbroken sight of the lot, the likeliest to hold its walk first."""
    stretch: tuple[float, float]

    def walk(self, clean: Cleaner = clean_walk) -> Walk:
        """The side-on walking of the first stretch that has any, in square pixels. Raises `UnusableWalk`."""
        refusals = []
        for rows in self.stretches[:_MAX_STRETCHES]:
            try:
                return self._walk_in(rows, clean)
            except UnusableWalk as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def mended(self) -> Keypoints:
        """The keypoints, with near and far legs traded back wherever the stride shows that they were swapped."""
        try:
            walk = self.walk(find_walk)
        except UnusableWalk:
            return self.keypoints
        points, columns = self.keypoints, np.array(columns_of_points(self.keypoints.names))
        order = np.tile(np.arange(len(points.names)), (len(points.frames), 1))
        for near, far, swapped in zip(columns[NEAR_LEG_POINTS], columns[FAR_LEG_POINTS], walk.swapped.T, strict=True):
            if min(near, far) >= 0:
                order[walk.rows[swapped], near], order[walk.rows[swapped], far] = far, near
        rows = np.arange(len(order))[:, None]
        return replace(points, xy=points.xy[rows, order], likelihood=points.likelihood[rows, order])

    def _walk_in(self, rows: slice, clean: Cleaner) -> Walk:
        likelihood = np.zeros_like(self.keypoints.likelihood)
        likelihood[rows] = self.keypoints.likelihood[rows]
        try:
            walk = clean(replace(self.keypoints, likelihood=likelihood).stretched(self.stretch), self.times_s)
        except UnusableWalk:
            self._check_followed(rows)
            raise
        self._check_followed(walk.rows)
        return walk

    def _check_followed(self, rows: slice | Numbers) -> None:
        points = self.keypoints.rows(rows)
        legs = np.isfinite(points.confident_points()[:, NEAR_LEG_POINTS + FAR_LEG_POINTS, 0])
        placed = legs.sum() / len(legs) / points.leg_points
        if placed < MIN_LEGS_PLACED:
            raise UnusableWalk(
                f"The pose model could not follow this horse: it placed only {placed:.0%} of the leg points. "
                f"If the horse is side-on with its legs in view, {_CURE}"
            )


class PoseTracker:
    """A pose model, loaded. One tracker may serve several threads.

    `cache` is the folder for the model's converted copy. With none, the copy lasts as long as the tracker.
    """

    def __init__(self, model: PoseModel, cache: Path | None = None) -> None:
        self.settings, self.name = model.settings, model.name
        if cache is None:
            cache = Path(tempfile.mkdtemp())
            weakref.finalize(self, shutil.rmtree, cache, ignore_errors=True)
        self._spotter = Spotter(model, cache)

    def track(self, video: Video, every_frame: bool = False) -> Tracking:
        """A row for each working frame, or for every frame. Raises `UnusableWalk` where it finds no horse."""
        numbers = np.arange(len(video.times_s)) if every_frame else video.at_rate(WORKING_FPS)
        follower, changes, last_glance = Follower(self._spotter), np.zeros(len(numbers)), None
        # Closed in any event, so that no thread is decoding when the video is.
        with closing(_in_steps(video.frames(numbers, keep=True))) as steps:
            for frames in steps:
                follower.step(frames, is_last=frames[-1].number == numbers[-1])
                for frame in frames:
                    glance = frame.glance()
                    if last_glance is not None and last_glance.shape == glance.shape:
                        changes[np.searchsorted(numbers, frame.number)] = np.abs(glance - last_glance).mean()
                    last_glance = glance
        if not follower.trails:
            raise UnusableWalk(f"The pose model found no side-on horse. If there is one, {_CURE}")

        times_s = video.times_s[numbers]
        cuts = find_cuts(changes, times_s)
        passages = passages_of_the_lot(
            [passage for trail in follower.trails for passage in self._passages(trail, numbers, times_s, cuts)]
        )
        keypoints = Keypoints.unplaced(self.settings.names, numbers)
        for passage in reversed(passages):
            keypoints.xy[passage.rows] = passage.keypoints.xy / video.stretch
            keypoints.likelihood[passage.rows] = passage.keypoints.likelihood
        return Tracking(keypoints, times_s, [passage.rows for passage in best_for_a_walk(passages)], video.stretch)

    def place(self, image: Image) -> Keypoints | None:
        """One row of points on the nearest horse of a still picture, if there is one."""
        found = search(self._spotter, Frame.of_still(image))
        if not found:
            return None
        pose = max(found, key=lambda sighting: sighting.place.height * sighting.sureness).pose
        return Keypoints(self.settings.names, np.zeros(1, int), pose[None, :, :2], pose[None, :, 2])

    def _passages(self, trail: Trail, numbers: Numbers, times_s: Floats, cuts: Numbers) -> Iterator[Passage]:
        every = np.searchsorted(numbers, sorted(trail.sightings))
        for seen in filter(len, np.split(every, np.searchsorted(every, cuts))):
            rows = slice(int(seen[0]), int(seen[-1]) + 1)
            sightings = [trail.sightings[number] for number in numbers[seen]]
            poses = np.full((rows.stop - rows.start, len(self.settings.names), 3), (np.nan, np.nan, 0.0))
            poses[seen - rows.start] = [sighting.pose for sighting in sightings]
            keypoints = Keypoints(self.settings.names, numbers[rows], poses[..., :2], poses[..., 2])
            yield Passage(rows, keypoints, times_s[rows], float(np.median([s.place.height for s in sightings])))


def _in_steps(frames: Iterator[Frame]) -> Generator[list[Frame], None, None]:
    """A few frames at a time, with the next few decoded meanwhile."""

    def take() -> list[Frame]:
        return [frame.reduced(_DETAIL_PIXELS) for frame in itertools.islice(frames, STEP_FRAMES)]

    with ThreadPoolExecutor(1) as decoder:
        step = take()
        while step:
            coming = decoder.submit(take)
            yield step
            step = coming.result()
