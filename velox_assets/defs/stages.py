"""The one definition of stale.

The graph is cut into stages, each one Dagster job. A stage knows from the record what work it has
waiting, or is rebuilt whole whenever anything that it is built from has changed.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import dagster as dg

from velox_assets.storage.home import Home
from velox_assets.storage.intake import Status, queued_files

STAGE_TAG = "velox/stage"
INPUTS_TAG = "velox/inputs"


@dataclass(frozen=True)
class Work:
    """One run of a stage."""

    partition: str | None = None
    last_partition: str | None = None
    """Makes the run cover the range of partitions from `partition` to this one."""
    inputs: str = ""
    """Tells this work from the stage's other work. Equal work is not tried twice by one command."""


@dataclass(frozen=True)
class Stage:
    name: str
    title: str
    """What the user reads while it runs, such as "Rating horses"."""
    assets: Sequence[dg.AssetsDefinition]
    waiting: Callable[[Home], Sequence[Work]] | None = None
    """The work that the record shows to be waiting. Without it, the stage is rebuilt whole."""
    rules: Callable[[Home], object] = lambda _: None
    """For a stage rebuilt whole: what it depends on besides upstream assets, compared by repr."""

    @property
    def keys(self) -> set[dg.AssetKey]:
        return {key for asset in self.assets for key in asset.keys}

    def job(self) -> Any:
        return dg.define_asset_job(
            self.name,
            dg.AssetSelection.assets(*self.keys),
            description=self.title,
            tags={STAGE_TAG: self.name},
        )


def files_in(kind: str, *statuses: Status) -> Callable[[Home], Sequence[Work]]:
    """A `waiting` function: one run while any file of the kind has one of the statuses."""

    def waiting(home: Home) -> list[Work]:
        files = [(file.file_id, file.status) for file in queued_files(home.db, kind, *statuses)]
        return [Work(inputs=fingerprint(files))] if files else []

    return waiting


def on_request(_: Home) -> list[Work]:
    """A `waiting` function for a stage that runs only when a command asks for it."""
    return []


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def due_work(stage: Stage, home: Home, instance: dg.DagsterInstance) -> Sequence[Work]:
    """The runs that would bring a stage up to date; none if it is not stale."""
    if stage.waiting is not None:
        return stage.waiting(home)
    parents = {key for asset in stage.assets for key in asset.dependency_keys} - stage.keys
    inputs = fingerprint(
        version("velox-bloodstock"),
        sorted(spec.code_version or "" for asset in stage.assets for spec in asset.specs),
        [_data_version(instance, key) for key in sorted(parents)],
        stage.rules(home),
    )
    # The latest run decides: one that failed or was killed may have left the stage half built.
    runs = instance.get_runs(dg.RunsFilter(tags={STAGE_TAG: stage.name}), limit=1)
    fresh = runs and runs[0].is_success and runs[0].tags.get(INPUTS_TAG) == inputs
    return [] if fresh else [Work(inputs=inputs)]


def _data_version(instance: dg.DagsterInstance, key: dg.AssetKey) -> str | None:
    event = instance.get_latest_materialization_event(key)
    if event is None or event.asset_materialization is None:
        return None
    # An asset with no code version, and no data version of its own, gets a new one from every run.
    return (event.asset_materialization.tags or {}).get("dagster/data_version", event.run_id)
