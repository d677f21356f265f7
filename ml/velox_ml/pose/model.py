"""A pose model as plain data: JSON settings and safetensors weights."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

SETTINGS_FILE, WEIGHTS_FILE = "settings.json", "weights.safetensors"
SUPERANIMAL = "superanimal-quadruped"


@dataclass(frozen=True)
class TrainingBudget:
    frames: int = 600
    """How many labelled frames are drawn from the footage, at most."""
    epochs: int = 16
    """Passes over `frames` pictures. With fewer labelled frames, each is seen more often."""


@dataclass(frozen=True)
class PoseSettings:
    names: tuple[str, ...]
    """The points, as the training labels name them."""
    height_px: int
    """The withers height at which the network sees every horse."""
    picture_heights: float
    """How many withers heights tall the training pictures were. The search goes down to horses that small."""
    backbone: str = "mobilenetv3_large_100.ra_in1k"
    mirrors_every_pair: bool | None = None
    """Whether every left and right point traded names in a mirrored picture, or only those of the legs."""
    network: dict[str, Any] | None = None
    """DeepLabCut's description of a network that Velox did not train. The last two fields are for those too."""
    crop_px: tuple[int, int] | None = None
    faces_left: bool | None = None
    """Whether the network knows horses best when they face left."""

    def to_json(self) -> bytes:
        # Unset fields are left out, so adding one renames no stored model.
        return json.dumps({name: value for name, value in asdict(self).items() if value is not None}, indent=1).encode()

    @classmethod
    def from_json(cls, content: bytes) -> "PoseSettings":
        fields: dict[str, Any] = json.loads(content)
        fields.update({name: tuple(fields[name]) for name in ("names", "crop_px") if name in fields})
        return cls(**fields)


@dataclass(frozen=True)
class PoseModel:
    settings: PoseSettings
    weights: bytes

    @cached_property
    def name(self) -> str:
        return hashlib.sha256(self.settings.to_json() + self.weights).hexdigest()[:12]
