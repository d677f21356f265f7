"""The checks and stages of the ratings."""

from velox_assets.defs.calendar import as_of_date, wanted_date
from velox_assets.defs.ratings import provider
from velox_assets.defs.ratings.identity import horses, lot_links
from velox_assets.defs.ratings.pedigrees import pedigrees
from velox_assets.defs.ratings.rating import country_weights, ratings, season_coverage, season_indices
from velox_assets.defs.stages import Stage, files_in
from velox_assets.storage.home import Home
from velox_assets.storage.ratings_matches import read_decisions
from velox_assets.storage.ratings_provider import KIND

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


def _rating_rules(home: Home) -> object:
    return wanted_date(home), home.settings.ratings, home.settings.labels.target, read_decisions(home.db)


CHECKS = [provider.ratings_are_plausible]
STAGES = [
    Stage("ask_provider", "Asking the ratings provider", [provider.provider_answers], waiting=provider.round_due),
    Stage(
        "land_ratings",
        "Reading a provider's ratings",
        [provider.landed_ratings],
        waiting=files_in(KIND, "waiting", "landed"),
    ),
    Stage(
        "publish_ratings",
        "Recording a provider's ratings",
        [provider.provider_ratings],
        waiting=files_in(KIND, "accepted"),
    ),
    Stage(
        "rate",
        "Rating horses",
        [as_of_date, horses, lot_links, season_indices, season_coverage, country_weights, ratings, pedigrees],
        rules=_rating_rules,
    ),
]
