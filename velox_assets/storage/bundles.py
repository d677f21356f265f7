"""Bundles as the registry holds them."""

from collections.abc import Callable
from typing import Any, TypeVar

from velox_assets.errors import VeloxError
from velox_assets.storage.home import Home
from velox_assets.storage.registry import BUNDLE_FILE
from velox_assets.storage.versions import can_be_fed
from velox_ml.evaluation.gate import Verdict
from velox_ml.models.bundle import Bundle, Probe
from velox_ml.models.formats import NewerBundle, open_bundle
from velox_ml.models.packing import unpack

PROBE_FILE = "bundle/probe.safetensors"

Opened = TypeVar("Opened")


class DamagedBundle(VeloxError):
    """Its file is missing or cannot be read."""


def load_bundle(home: Home, version: Any) -> Bundle:
    return open_version(home, version, open_bundle)


def open_version(home: Home, version: Any, opener: Callable[[bytes], Opened]) -> Opened:
    from safetensors import SafetensorError

    title = f"{version.predictor} version {version.version}"
    try:
        return opener(home.store.read(version.bundle_key))
    except NewerBundle as error:
        raise VeloxError(f"{title}: {error}. Upgrade Velox.") from None
    except (OSError, SafetensorError):
        raise DamagedBundle(
            f"The file of {title} is missing or damaged: {home.store.where(version.bundle_key)}. "
            "Put back a copy, or choose another version with `velox models promote`."
        ) from None


def reproduces(home: Home, version: Any) -> Verdict:
    """Load a version back from the registry, and try it on the horses that it scored when it was made."""
    from safetensors import SafetensorError

    if not can_be_fed(version):
        return Verdict(False, "It was trained on features that Velox no longer makes.")
    try:
        probe = unpack(Probe, home.store.read(version.bundle_key.removesuffix(BUNDLE_FILE) + PROBE_FILE))
        same = probe.reproduced_by(load_bundle(home, version))
    except (OSError, SafetensorError, DamagedBundle):
        return Verdict(False, "Its files in the registry are missing or damaged.")
    return Verdict(same, f"Loaded back from the registry, it {'gives' if same else 'does not give'} the same scores.")
