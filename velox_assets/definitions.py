"""Builds the Definitions from settings."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass

import dagster as dg

from velox_assets.defs.resources import home_resource
from velox_assets.defs.stages import Stage
from velox_assets.settings import Settings, load_settings


@dataclass(frozen=True)
class Graph:
    definitions: dg.Definitions
    stages: Sequence[Stage]
    """In the order in which they run."""


def build_graph(settings: Settings) -> Graph:
    from velox_assets.defs import calendar

    assets, checks, stages = [calendar.as_of_date], [], []
    for name in ("records", "media", "ratings"):
        try:
            domain = importlib.import_module(f"velox_assets.defs.{name}.graph")
        except ModuleNotFoundError as error:
            if error.name not in (f"velox_assets.defs.{name}", f"velox_assets.defs.{name}.graph"):
                raise
            continue
        assets += [asset for asset in domain.ASSETS if asset is not calendar.as_of_date]
        checks += domain.CHECKS
        stages += domain.STAGES
    definitions = dg.Definitions(
        assets=assets,
        asset_checks=checks,
        jobs=[stage.job() for stage in stages],
        resources={"home": home_resource(settings)},
        executor=dg.in_process_executor,
    )
    return Graph(definitions, stages)


@dg.definitions
def defs() -> dg.Definitions:
    return build_graph(load_settings()).definitions
