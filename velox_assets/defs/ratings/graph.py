"""The ratings' assets, by stage, and their check."""

from velox_assets.defs.calendar import as_of_date
from velox_assets.defs.ratings import provider
from velox_assets.defs.ratings.identity import horses, lot_links
from velox_assets.defs.ratings.pedigrees import pedigrees
from velox_assets.defs.ratings.rating import country_weights, ratings, season_coverage, season_indices

PUBLISHED = (
    "sightings",
    "horse_matches",
    "season_indices",
    "season_coverage",
    "country_weights",
    "lot_links",
    "lot_matches",
    "rating_rules",
    "pedigrees",
)
"""The tables of `build` that commands read, once they are copied to `published`."""


ASSETS = {
    "ask_provider": [provider.provider_answers],
    "land_ratings": [provider.landed_ratings],
    "publish_ratings": [provider.provider_ratings],
    "rate": [as_of_date, horses, lot_links, season_indices, season_coverage, country_weights, ratings, pedigrees],
}
CHECKS = [provider.ratings_are_plausible]
