"""A trained pose model as plain data: JSON settings and safetensors weights."""

import hashlib
import json
from dataclasses import asdict, dataclass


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
    """How many withers heights tall the training pictures were: where the search for a horse starts."""
    backbone: str = "mobilenetv3_large_100.ra_in1k"

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode()

    @classmethod
    def from_json(cls, content: bytes) -> "PoseSettings":
        fields = json.loads(content)
        return cls(**{**fields, "names": tuple(fields["names"])})


@dataclass(frozen=True)
class PoseModel:
    settings: PoseSettings
    weights: bytes

    @property
    def name(self) -> str:
        return hashlib.sha256(self.settings.to_json() + self.weights).hexdigest()[:12]
