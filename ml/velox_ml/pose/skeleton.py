"""One set of point names, and how other skeletons' names map to it.

Legs are "near" (the camera's side) and "far", so that a walk looks the same in both directions.
"""

import re
from collections.abc import Sequence
from functools import cache

_LEG_JOINTS = {"fore": ("knee", "fetlock", "hoof"), "hind": ("hock", "fetlock", "hoof")}
LEGS = {
    f"{side}_{limb}": tuple(f"{side}_{limb}_{joint}" for joint in joints)
    for side in ("near", "far")
    for limb, joints in _LEG_JOINTS.items()
}
POINTS = ("nose", "poll", "withers", "hip", *(point for leg in LEGS.values() for point in leg))
WITHERS, HIP = POINTS.index("withers"), POINTS.index("hip")
HOOVES = [POINTS.index(leg[-1]) for leg in LEGS.values()]
NEAR_LEG_POINTS = [index for index, point in enumerate(POINTS) if point.startswith("near")]
FAR_LEG_POINTS = [index for index, point in enumerate(POINTS) if point.startswith("far")]

# In order of preference: a skeleton without the point itself lends its nearest landmark.
_BODY_NAMES = {
    "nose": ("nose", "nostril", "muzzle", "snout"),
    "poll": ("poll", "ear", "eye", "rightearbase"),
    "withers": ("withers", "wither", "backbase"),
    "hip": ("hip", "croup", "tubercoxae", "backend", "tailbase"),
}
_LEG_NAME = re.compile(
    r"(?P<side>left|right|near|off|far|l|r)(?P<limb>front|fore|f|hind|rear|back|h)?"
    r"(?P<joint>knee|carp(?:i|us)|hock|tarsus|fetlock|hoof|foot|paw)(?:tip)?"
)
_SIDES = {"l": "left", "r": "right", "off": "far"}
_JOINTS = {"carpi": "knee", "carpus": "knee", "tarsus": "hock", "foot": "hoof", "paw": "hoof"}


def _letters(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def _leg_point(name: str) -> tuple[str, str] | None:
    """A leg point's side and the rest of its name, such as ("left", "fore_hoof")."""
    limb_first = re.sub(r"^(front|fore|hind|rear|back)(left|right)", r"\2\1", _letters(name))
    match = _LEG_NAME.fullmatch(limb_first)
    if match is None:
        return None
    joint = _JOINTS.get(match["joint"], match["joint"])
    if match["limb"]:
        limb = "fore" if match["limb"].startswith("f") else "hind"
    else:
        limb = {"knee": "fore", "hock": "hind"}.get(joint, "")
    if (limb, joint) == ("hind", "knee"):
        joint = "hock"  # skeletons made for all quadrupeds call the middle joint of every leg a knee
    return _SIDES.get(match["side"], match["side"]), f"{limb}_{joint}"


@cache
def columns_of_points(names: tuple[str, ...], facing_right: bool = True) -> tuple[int, ...]:
    """For each of `POINTS`, its position in `names`, or -1. Facing right shows the right legs."""
    sides = {"right": "near", "left": "far"} if facing_right else {"right": "far", "left": "near"}
    letters = [_letters(name) for name in names]
    found = {}
    for point, spellings in _BODY_NAMES.items():
        found[point] = next((letters.index(s) for s in spellings if s in letters), -1)
    for column, name in enumerate(names):
        if leg := _leg_point(name):
            found.setdefault(f"{sides.get(leg[0], leg[0])}_{leg[1]}", column)
    return tuple(found.get(point, -1) for point in POINTS)


def missing_points(names: Sequence[str]) -> list[str]:
    """Which of the points that no walk can do without (withers, hip, hooves) a skeleton lacks."""
    columns = columns_of_points(tuple(names))
    return [POINTS[point] for point in (WITHERS, HIP, *HOOVES) if columns[point] < 0]


def mirrored_columns(names: Sequence[str], legs_only: bool = False) -> list[int]:
    """The order that relabels points after a mirror flip: left and right trade names."""
    order = list(range(len(names)))
    if not legs_only:
        plain = [re.sub(r"[^a-z0-9]", "", name.lower()) for name in names]
        for column, name in enumerate(plain):
            if (twin := _twin(name)) in plain and _twin(twin) == name:
                order[column] = plain.index(twin)
    pairs = (columns_of_points(tuple(names), facing) for facing in (True, False))
    for one, other in zip(*pairs, strict=True):
        if one >= 0 and other >= 0 and one != other:
            order[one] = other
    return order


def _twin(name: str) -> str:
    return re.sub("left|right", lambda side: "right" if side[0] == "left" else "left", name)
