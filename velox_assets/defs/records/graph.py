"""The assets that bring in results and catalogues, by stage, and their checks."""

from velox_assets.defs.records.catalogues import catalogues, catalogues_are_plausible, landed_catalogues
from velox_assets.defs.records.results import landed_results, results, results_are_plausible

ASSETS = {
    "land_results": [landed_results],
    "publish_results": [results],
    "land_catalogue": [landed_catalogues],
    "publish_catalogue": [catalogues],
}
CHECKS = [results_are_plausible, catalogues_are_plausible]
