"""Following each horse of the foreground through a video, a few frames at a time."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from velox_ml.pose.placing import Place
from velox_ml.pose.search import WELL_AIMED, is_among, is_behind, search
from velox_ml.pose.sightings import Sighting, Spotter
from velox_ml.video.frames import Frame

STEP_FRAMES = 5

_SEARCH_EVERY_S = 1.0
# While a horse is followed, a search looks only for another as near.
_SEARCH_BESIDE_EVERY_S = 2.5
# A horse that is found is followed backwards too, through the frames since the search before.
_MEMORY_S, _MEMORY_FRAMES = 3.0, 200
_MOMENTUM_S = 0.6
_LOST_AFTER_S = 0.5
_MIN_PLACED_SHARE = 0.4
# In withers heights from where it was expected. Anything further is another horse.
_MAX_LEAP = 0.7
_MAX_HORSES = 3
# In levels of 255. A picture that has changed less than this, such as a title card, is not searched again.
_UNCHANGED = 1.0


@dataclass
class Trail:
    """One horse, for as long as it stays in view and faces one way."""

    sightings: dict[int, Sighting] = field(default_factory=dict)
    """By frame number."""
    recent: deque[tuple[float, Place]] = field(default_factory=lambda: deque(maxlen=40))
    """Times and places, in the order that they were followed."""

    @property
    def place(self) -> Place:
        return self.recent[-1][1]

    def add(self, frame: Frame, sighting: Sighting) -> None:
        self.sightings[frame.number] = sighting
        self.recent.append((frame.time_s, sighting.place))

    def expected(self, frames: Sequence[Frame]) -> list[Place]:
        """Where the horse will be if it carries on as it has lately."""
        last_s = self.recent[-1][0]
        lately = np.array([(t, p.x, p.y, p.height) for t, p in self.recent if abs(t - last_s) <= _MOMENTUM_S])
        time_s, x, y, height = lately.mean(axis=0)
        lag_s = lately[:, 0] - time_s
        speed = lag_s @ lately[:, 1] / (lag_s @ lag_s + 0.002)
        return [Place(x + speed * (frame.time_s - time_s), y, height, self.place.facing) for frame in frames]


class Follower:
    """Takes a video's frames in steps, and holds only the last few seconds of them."""

    def __init__(self, spotter: Spotter) -> None:
        self.trails: list[Trail] = []
        self._spotter = spotter
        self._live: list[Trail] = []
        self._memory: deque[Frame] = deque(maxlen=_MEMORY_FRAMES)
        self._searched_s = -np.inf
        self._empty_glance: np.ndarray | None = None

    def step(self, frames: Sequence[Frame], is_last: bool) -> None:
        now = frames[-1]
        had_horse = bool(self._live)
        still_live: list[Trail] = []
        for trail in self._live:
            self._extend(trail, frames)
            others = [other.place for other in self._live if other is not trail]
            merged = is_among(trail.place, [older.place for older in still_live])
            if now.time_s - trail.recent[-1][0] < _LOST_AFTER_S and not merged and not is_behind(trail.place, others):
                still_live.append(trail)
        self._live = still_live

        wait_s = _SEARCH_BESIDE_EVERY_S if self._live else 0 if had_horse or is_last else _SEARCH_EVERY_S
        if now.time_s - self._searched_s >= wait_s and len(self._live) < _MAX_HORSES:
            self._search(now, [*self._memory, *frames[:-1]])
        self._memory.extend(frame.reduced() for frame in frames)
        while now.time_s - self._memory[0].time_s > _MEMORY_S:
            self._memory.popleft()

    def _search(self, frame: Frame, earlier: list[Frame]) -> None:
        glance, empty = frame.glance(), self._empty_glance
        if empty is not None and empty.shape == glance.shape and np.abs(glance - empty).mean() < _UNCHANGED:
            return
        self._searched_s = frame.time_s
        for sighting in search(self._spotter, frame, [trail.expected([frame])[0] for trail in self._live]):
            trail = Trail()
            trail.add(frame, sighting)
            self._trace_back(trail, [*earlier, frame])
            self.trails.append(trail)
            self._live.append(trail)
        self._empty_glance = None if self._live else glance

    def _trace_back(self, trail: Trail, memory: list[Frame]) -> None:
        for end in range(len(memory) - 1, 0, -STEP_FRAMES):
            frames = memory[max(end - STEP_FRAMES, 0) : end][::-1]
            self._extend(trail, frames)
            if trail.recent[-1][0] - frames[-1].time_s >= _LOST_AFTER_S or self._is_known(trail, frames[-1]):
                break
        trail.recent.clear()
        trail.recent.extend((f.time_s, trail.sightings[f.number].place) for f in memory if f.number in trail.sightings)

    def _is_known(self, trail: Trail, frame: Frame) -> bool:
        there = [other.sightings[frame.number].place for other in self.trails if frame.number in other.sightings]
        return is_among(trail.place, there)

    def _extend(self, trail: Trail, frames: Sequence[Frame]) -> None:
        """Look where the horse is expected, and once more wherever that was off the mark."""
        aims = trail.expected(frames)
        found = self._look(frames, aims)
        seen = [index for index, sighting in enumerate(found) if sighting]
        again = {}
        for index in range(len(frames)) if seen else ():
            nearest = found[min(seen, key=lambda other: abs(other - index))]
            if nearest and nearest.place.distance(aims[index]) > WELL_AIMED:
                again[index] = replace(nearest.place, height=(nearest.place.height + aims[index].height) / 2)
        for index, sighting in zip(again, self._look([frames[i] for i in again], list(again.values())), strict=True):
            found[index] = max(found[index], sighting, key=lambda seen: seen.sureness if seen else 0)
        for frame, sighting in zip(frames, found, strict=True):
            if sighting:
                trail.add(frame, sighting)

    def _look(self, frames: Sequence[Frame], aims: Sequence[Place]) -> list[Sighting | None]:
        return [
            seen
            if seen
            and seen.placed_share >= _MIN_PLACED_SHARE
            and seen.place.facing == aim.facing
            and seen.place.distance(aim) < _MAX_LEAP
            else None
            for seen, aim in zip(self._spotter.look(frames, aims), aims, strict=True)
        ]
