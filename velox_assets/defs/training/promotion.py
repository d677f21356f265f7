"""A challenger goes into the registry, and the gate decides whether it becomes the champion."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from velox_assets.defs.training.fitting import Challenger, Trainer
from velox_assets.reports.model_card import model_card
from velox_assets.reports.model_plots import cluster_sheet, review_plots
from velox_assets.storage.bundles import PROBE_FILE, load_bundle, reproduces
from velox_assets.storage.clusters import cluster_names
from velox_assets.storage.home import Home
from velox_assets.storage.inputs import load_pictures, load_takes
from velox_assets.storage.registry import BUNDLE_FILE, Registry
from velox_assets.storage.versions import reign, version_of, working_champions
from velox_ml.evaluation.gate import Verdict, all_of, beats_chance, follows_as_many
from velox_ml.evaluation.importance import importance
from velox_ml.models.bundle import Bundle, Probe
from velox_ml.models.challenge import Rival, challenge
from velox_ml.models.packing import pack
from velox_ml.models.predictors import BIOMECHANICS

_HORSES_PROBED = 24


def register(home: Home, trainer: Trainer, challenger: Challenger) -> tuple[int, str]:
    """The new version's number and its card."""
    origin, trained, numbers = challenger.provenance, challenger.trained, challenger.horses.number
    simulated = origin.simulated
    probed = numbers[:: -(-len(numbers) // _HORSES_PROBED)]
    card = model_card(
        trained.record,
        origin.predictor,
        origin.target,
        elite=origin.elite or 0,
        provisional=origin.provisional,
        simulated=simulated,
    )
    artifacts = {
        BUNDLE_FILE: pack(trained.bundle),
        PROBE_FILE: pack(Probe.of(trained.bundle, trainer.takes_for(trained.bundle, probed))),
        "model_card.md": card.encode(),
        **review_plots(trained.record, importance(trained.bundle, trained.influence), simulated=simulated),
    }
    for name, fit in challenger.fits.items():
        if fit.typical:
            pictures = load_pictures(home, [take_id for own in fit.typical for take_id in own])
            artifacts[f"clusters_{name}.png"] = cluster_sheet(
                np.bincount(fit.cluster, minlength=len(fit.typical)).tolist(),
                [[pictures[take_id] for take_id in own] for own in fit.typical],
                cluster_names(home, fit.part.clusters.lineage),
                simulated=simulated,
            )
    settings = dataclasses.asdict(home.settings.labels) | dataclasses.asdict(home.settings.training)
    return Registry(home).register(origin, settings, trained.record.metrics, artifacts, card), card


def judge(home: Home, trainer: Trainer, challenger: Challenger, version: int) -> Verdict:
    """Put a registered version through the gate, and move the alias to it if it passes."""
    verdict = all_of(_tests(home, trainer, challenger, version))
    Registry(home).record_verdict(
        challenger.provenance.predictor, version, promote=verdict.passed, reason=verdict.reason
    )
    return verdict


def _tests(home: Home, trainer: Trainer, challenger: Challenger, version: int) -> Iterator[Verdict]:
    rules, horses, bundle = home.settings.training, challenger.horses, challenger.trained.bundle
    yield beats_chance(challenger.trained.record, rules)
    yield reproduces(home, version_of(home.db, challenger.provenance.predictor, version))

    rivals = {title: load_bundle(home, row) for title, row in _rivals(home, challenger).items()}
    if not rivals:
        return
    champion = next(iter(rivals.values()))
    if BIOMECHANICS in bundle.parts.keys() & champion.parts and champion.pose_model not in (None, bundle.pose_model):
        yield follows_as_many(*(_videos_followed(home, each) for each in (bundle, champion)))
    held_out = horses.of(horses.judged & horses.held_out)
    ours = bundle.assess(trainer.takes_for(bundle, held_out.number)).scores
    for title, rival in rivals.items():
        theirs = rival.assess(trainer.takes_for(rival, held_out.number)).scores
        yield challenge(challenger.trained, challenger.fits, horses, ours, Rival(title, rival.parts, theirs), rules)


def _rivals(home: Home, challenger: Challenger) -> dict[str, Any]:
    """The champion, and the past one with the best record, so that small losses cannot add up month by month."""
    predictor, target = challenger.provenance.predictor, challenger.provenance.target
    champion = working_champions(home.db).get(predictor)
    if champion is None or champion.target != target:
        return {}
    past = [version_of(home.db, predictor, number) for number in reign(home.db, predictor)]
    past = [row for row in past if row.version != champion.version and row.target == target]
    past.sort(key=lambda row: row.auc or 0, reverse=True)
    best = next((row for row in past if reproduces(home, row).passed), None)
    return {"the champion": champion} | ({f"version {best.version}, the best before it": best} if best else {})


def _videos_followed(home: Home, bundle: Bundle) -> int:
    """The holdout may have keypoint files of its own, and then says nothing of a new pose model."""
    tracked = [
        [row.walk_id] for row in home.db.rows("select walk_id from records.walks where keypoints_sha256 is null")
    ]
    reading = bundle.parts[BIOMECHANICS].read(load_takes(home, "walk", bundle.pose_model, tracked))
    return int(np.sum(~np.isnan(reading.scores)))
