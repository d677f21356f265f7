"""Builds the Definitions from settings."""

from collections.abc import Sequence
from dataclasses import dataclass

import dagster as dg

from velox_assets.defs.media import graph as media
from velox_assets.defs.racing import graph as racing
from velox_assets.defs.ratings import graph as ratings
from velox_assets.defs.records import graph as records
from velox_assets.defs.resources import home_resource
from velox_assets.defs.stages import Stage
from velox_assets.defs.tote import graph as tote
from velox_assets.settings import load_settings
from velox_assets.storage.home import Home


@dataclass(frozen=True)
class Graph:
    definitions: dg.Definitions
    stages: Sequence[Stage]
    """In the order in which they run."""


def build_graph(home: Home, *, intake_only: bool = False) -> Graph:
    """The asset graph. `intake_only` leaves out dbt and the models, which take seconds to load."""
    domains = (records, tote, media, ratings)
    stages = [*(stage for domain in domains for stage in domain.STAGES), *racing.INTAKE_STAGES]
    checks = [*(check for domain in domains for check in domain.CHECKS), *racing.INTAKE_CHECKS]
    sensors = []
    if not intake_only:
        from velox_assets.defs.scoring import graph as scoring
        from velox_assets.defs.training import graph as training
        from velox_assets.defs.training_sets.graph import training_sets_stage
        from velox_assets.storage.dbt import prepare_project

        # A moved alias is followed first: features are kept for the champions' pose models, and training starts there.
        labelling = training_sets_stage(prepare_project(home))
        stages = [scoring.FOLLOWING, *stages, labelling, *training.STAGES, scoring.STAGE, *racing.STAGES]
        checks += [*scoring.CHECKS, *racing.CHECKS]
        sensors = scoring.SENSORS
    definitions = dg.Definitions(
        assets=[asset for stage in stages for asset in stage.assets],
        asset_checks=checks,
        jobs=[stage.job() for stage in stages],
        sensors=sensors,
        resources={"home": home_resource(home.settings)},
        executor=dg.in_process_executor,
    )
    return Graph(definitions, stages)


@dg.definitions
def defs() -> dg.Definitions:
    return build_graph(Home(load_settings())).definitions
