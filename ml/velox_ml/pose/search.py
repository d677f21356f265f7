"""Finding horses in a whole frame with the pose network itself, which needs no second model."""

from collections.abc import Iterator, Sequence

import numpy as np

from velox_ml.pose.framing import TRUNK_IN_CROP
from velox_ml.pose.placing import Place
from velox_ml.pose.sightings import Sighting, Spotter
from velox_ml.video.frames import Frame

# A horse this many times smaller than another in the picture is in the background.
BACKGROUND_RATIO = 1.4
# In withers heights. Nearer than these, a crop is well aimed, and two sightings are of one horse.
WELL_AIMED = 0.16
SAME_HORSE = 0.5

# The network knows horses within about a quarter of its own size, so sizes are tried in these steps.
_SIZE_STEP = 1.55
# As shares of the picture's height, or of two thirds of its width where that is less.
_TALLEST, _SHORTEST = 0.72, 0.18
# In withers heights, so that most of any horse lies within one tile.
_TILE_OVERLAP = (0.9, 0.8)
_MIN_PLACED_SHARE = 0.65
_MAX_CANDIDATES = 4


def _tiles(spotter: Spotter, frame: Frame, height: float) -> list[Place]:
    """Crops that cover the picture for horses of one height, facing both ways."""
    span = np.divide(spotter.crop_px, spotter.settings.height_px)
    spare = np.divide(frame.size, height) - span
    counts = np.maximum(np.ceil(spare / (span - _TILE_OVERLAP) - 0.25), 0).astype(int) + 1
    across, down = (np.linspace(0, s, n) if n > 1 else [s / 2] for s, n in zip(spare, counts, strict=True))
    return [
        Place(
            (x + span[0] * (0.5 + facing * (TRUNK_IN_CROP[0] - 0.5))) * height,
            (y + span[1] * TRUNK_IN_CROP[1]) * height,
            height,
            facing,
        )
        for x in across
        for y in down
        for facing in (1, -1)
    ]


def _heights(spotter: Spotter, frame: Frame) -> Iterator[float]:
    room = min(frame.size[1], frame.size[0] / 1.5)
    shortest = max(min(_SHORTEST, 0.6 / spotter.settings.picture_heights), 0.07) * room
    height = _TALLEST * room
    while height > max(shortest, 20):
        yield height
        height /= _SIZE_STEP


def _confirmed(spotter: Spotter, frame: Frame, glimpse: Sighting) -> Sighting | None:
    """Aim at what a tile showed a part of, until the aim holds."""
    aim = glimpse.place
    for _ in range(3):
        sighting = spotter.look([frame], [aim])[0]
        if sighting is None:
            return None
        if sighting.place.distance(aim) < WELL_AIMED and sighting.place.facing == aim.facing:
            return sighting if sighting.placed_share >= _MIN_PLACED_SHARE else None
        aim = sighting.place
    return None


def is_among(place: Place, known: Sequence[Place]) -> bool:
    return any(place.facing == other.facing and place.distance(other) < SAME_HORSE for other in known)


def is_behind(place: Place, known: Sequence[Place]) -> bool:
    return any(other.height > BACKGROUND_RATIO * place.height for other in known)


def search(spotter: Spotter, frame: Frame, known: Sequence[Place] = ()) -> list[Sighting]:
    """The horses of the foreground that are not yet known. Sizes are tried from the largest down."""
    found: list[Sighting] = []
    places = list(known)
    for height in _heights(spotter, frame):
        if any(place.height > 1.25 * height for place in places):
            break
        tiles = _tiles(spotter, frame, height)
        glimpses = [glimpse for glimpse in spotter.look([frame] * len(tiles), tiles) if glimpse]
        for glimpse in sorted(glimpses, key=lambda glimpse: -glimpse.sureness)[:_MAX_CANDIDATES]:
            if is_among(glimpse.place, places) or glimpse.placed_share < _MIN_PLACED_SHARE / 2:
                continue
            sighting = _confirmed(spotter, frame, glimpse)
            if sighting and not is_among(sighting.place, places) and not is_behind(sighting.place, places):
                found.append(sighting)
                places.append(sighting.place)
    return found
