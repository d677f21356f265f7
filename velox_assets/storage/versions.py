"""Where a predictor stands, read from the registry's summary. Light enough for any command."""

from typing import Any

from velox_assets.storage.database import Database
from velox_assets.storage.publishing import published_date

BIOMECHANICS = "biomechanics"
# With fewer there is nothing to deal into folds.
FEWEST_ELITE_TO_TRAIN = 3


def champion_of(db: Database, predictor: str) -> Any:
    """The champion's row of models.versions, or None."""
    rows = db.rows("select * from models.versions where predictor = %s and alias = 'champion'", [predictor])
    return rows[0] if rows else None


def latest_of(db: Database, predictor: str) -> Any:
    rows = db.rows("select * from models.versions where predictor = %s order by version desc limit 1", [predictor])
    return rows[0] if rows else None


def why_no_champion(db: Database, predictor: str, needed: int) -> str:
    """The first thing that stands between the user and a model, and what to do about it."""
    latest = latest_of(db, predictor)
    if latest and latest.verdict:
        return f"The gate refused {predictor} version {latest.version}. {latest.verdict}"
    if published_date(db) is None:
        return "Nothing has been built yet. Import results, past sales and their walks, then run `velox update`."
    counts = db.rows(
        """select (select count(label) from published.ratings) as labelled,
                  count(*) as filmed, count(*) filter (where elite) as elite
           from published.filmed_horses"""
    )[0]
    if not counts.labelled:
        return "No horse has a label yet. Import whole seasons of results; `velox countries` shows their coverage."
    return (
        f"A model needs walks of at least {needed} yearlings that went on to become elite. "
        f"Of {counts.filmed:,} with a usable walk, {counts.elite:,} have so far. "
        "Import past sales with their walks, then run `velox update`."
    )
