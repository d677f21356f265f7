"""The assets, checks and stages that bring in results and catalogues."""

from velox_assets.defs.records.catalogues import catalogues, catalogues_are_plausible, landed_catalogues
from velox_assets.defs.records.results import landed_results, months_to_publish, results, results_are_plausible
from velox_assets.defs.stages import Stage, files_in
from velox_assets.defs.value.graph import EXPECTING_PRICES

RESULT_STAGES = [
    Stage("land_results", "Reading results", [landed_results], files_in("results", "waiting", "landed")),
    Stage("publish_results", "Recording results", [results], months_to_publish),
]
CATALOGUE_STAGES = [
    Stage("land_catalogues", "Reading catalogues", [landed_catalogues], files_in("catalogue", "waiting", "landed")),
    Stage("publish_catalogues", "Recording lots", [catalogues], files_in("catalogue", "accepted")),
    EXPECTING_PRICES,
]

CHECKS = [results_are_plausible, catalogues_are_plausible]
STAGES = [*RESULT_STAGES, *CATALOGUE_STAGES]
