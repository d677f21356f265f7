"""From the published tables and the stored features to a trained predictor."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from velox_assets.storage.bundles import load_bundle
from velox_assets.storage.fingerprints import fingerprint
from velox_assets.storage.home import Home
from velox_assets.storage.inputs import load_takes
from velox_assets.storage.populations import Members, load_population
from velox_assets.storage.registry import Provenance
from velox_assets.storage.versions import working_champions
from velox_assets.upkeep.training import parts_of
from velox_ml.models.bundle import Bundle
from velox_ml.models.packing import pack, unpack
from velox_ml.models.part import PartFit, TooFewHorses, fit_part
from velox_ml.models.population import Population
from velox_ml.models.predictors import CLASS_PARTS, DISTANCE, DISTANCE_PARTS, PEDIGREE
from velox_ml.models.takes import Takes
from velox_ml.models.training import Trained, assemble

_WORKBENCH = "workbench"


@dataclass(frozen=True)
class Challenger:
    provenance: Provenance
    horses: Population
    fits: dict[str, PartFit]
    trained: Trained


class Trainer:
    """Trains one predictor for the month that is published."""

    def __init__(self, home: Home, provenance: Provenance) -> None:
        self._home, self._origin, self._rules = home, provenance, home.settings.training
        self._members: dict[str, Members] = {}

    def train(self) -> Challenger:
        """Raises `TooFewHorses`."""
        name, origin = self._origin.predictor, self._origin
        horses, start = self._members_of(name).horses, self._champion(name)
        parts, pedigree = parts_of(self._home, name), None
        if name == DISTANCE:
            horses, fits = horses.by_distance(), {}
            for part in parts:
                with suppress(TooFewHorses):
                    fits[part] = self._distance_fit(part, start)
            if not fits:
                raise TooFewHorses("No medium has both sprinters and stayers.")
        else:
            fits = {part: self._class_fit(part) for part in parts}
            if name != PEDIGREE and parts_of(self._home, PEDIGREE):
                with suppress(TooFewHorses):
                    pedigree = self._class_fit(PEDIGREE), self._members_of(PEDIGREE).horses
        trained = assemble(
            fits,
            horses,
            self._rules,
            extractor=str(origin.extractor),
            pose_model=origin.pose_model,
            for_distance=name == DISTANCE,
            start=start,
            pedigree=pedigree,
        )
        return Challenger(origin, horses, fits, trained)

    def takes_for(self, bundle: Bundle, numbers: np.ndarray) -> Mapping[str, Takes]:
        """Every take that a bundle reads, of the horses with these numbers."""
        takes = {}
        for name, part in bundle.parts.items():
            members = self._members_of(name)
            held = dict(zip(members.horses.number.tolist(), members.take_ids, strict=True))
            own = [held.get(number, []) for number in numbers.tolist()]
            takes[part.medium] = load_takes(self._home, part.medium, bundle.pose_model, own)
        return takes

    def _class_fit(self, name: str) -> PartFit:
        """Kept on the workbench, since `overall` and every comparison with pedigree need the same fit again."""
        design, store = CLASS_PARTS[name], self._home.store
        published_at = self._home.db.value("select max(published_at) from models.publications")
        pose_model = self._origin.pose_model if design.medium == "walk" else None
        folder = f"{_WORKBENCH}/{fingerprint(published_at, self._rules)}"
        key = f"{folder}/{name}-{pose_model}.safetensors"
        if store.exists(key):
            return unpack(PartFit, store.read(key))
        members, champion = self._members_of(name), self._champion(name)
        takes = load_takes(self._home, design.medium, pose_model, members.take_ids)
        fit = fit_part(design, members.horses, takes, self._rules, champion.parts[name] if champion else None)
        if not store.exists(folder):
            store.remove(_WORKBENCH)
        store.write(key, pack(fit))
        return fit

    def _distance_fit(self, name: str, start: Bundle | None) -> PartFit:
        design, members = DISTANCE_PARTS[name], self._members_of(name)
        takes = load_takes(self._home, design.medium, self._origin.pose_model, members.take_ids)
        horses = members.horses.by_distance(self._home.settings.labels.class_size)
        return fit_part(design, horses, takes, self._rules, start.parts.get(name) if start else None)

    def _champion(self, name: str) -> Bundle | None:
        """What training starts from: a champion of the same target."""
        holder = working_champions(self._home.db).get(name)
        return load_bundle(self._home, holder) if holder and holder.target == self._origin.target else None

    def _members_of(self, name: str) -> Members:
        if name not in self._members:
            self._members[name] = load_population(self._home.db, name, self._rules)
        return self._members[name]
