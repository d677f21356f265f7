"""Where each predictor stands, read from the registry's summary. Light enough for any command."""

from typing import Any

from velox_assets.storage.database import Database
from velox_ml.cardio import features as cardio
from velox_ml.models.predictors import PREDICTORS, SHORTLIST_ORDER
from velox_ml.pedigree import features as pedigree
from velox_ml.photo import features as photo
from velox_ml.video import features as walk

EXTRACTORS = {
    "walk": walk.EXTRACTOR,
    "photo": photo.EXTRACTOR,
    "cardio": cardio.EXTRACTOR,
    "pedigree": pedigree.EXTRACTOR,
}


def champion_of(db: Database, predictor: str) -> Any:
    """The champion's row of models.versions, or None."""
    rows = db.rows("select * from models.versions where predictor = %s and alias = 'champion'", [predictor])
    return rows[0] if rows else None


def latest_of(db: Database, predictor: str) -> Any:
    rows = db.rows("select * from models.versions where predictor = %s order by version desc limit 1", [predictor])
    return rows[0] if rows else None


def version_of(db: Database, predictor: str, version: int) -> Any:
    rows = db.rows("select * from models.versions where (predictor, version) = (%s, %s)", [predictor, version])
    return rows[0] if rows else None


def can_be_fed(version: Any) -> bool:
    """Whether this release still makes the features that a yearling model was trained on."""
    return set(version.extractor.split()) <= set(EXTRACTORS.values())


def working_champions(db: Database) -> dict[str, Any]:
    """The yearling predictors' champions that can score, by predictor."""
    champions = {name: champion_of(db, name) for name in PREDICTORS}
    return {name: row for name, row in champions.items() if row and can_be_fed(row)}


def leading_champion(db: Database) -> Any:
    """The one whose probabilities a shortlist shows, or None."""
    champions = working_champions(db)
    return next((champions[name] for name in SHORTLIST_ORDER if name in champions), None)


def reign(db: Database, predictor: str) -> list[int]:
    """The versions that have been champion and were not rolled back, oldest first."""
    versions: list[int] = []
    moves = "select version, moved_by from models.promotions where predictor = %s order by promoted_at"
    for version, moved_by in db.rows(moves, [predictor]):
        if moved_by == "rollback":
            while versions and versions[-1] != version:
                versions.pop()
        elif versions[-1:] != [version]:
            versions.append(version)
    return versions


def moved_aliases(db: Database) -> dict[str, int | None]:
    """Where `champion` now is in MLflow, for each predictor whose alias was moved or removed there."""
    if not db.exists("mlflow.registered_model_aliases"):
        return {}
    moved = db.rows(
        """select predictor, theirs.version
           from (select predictor, version from models.versions where alias = 'champion') as ours
           full join (
               select name as predictor, version from mlflow.registered_model_aliases
               where alias = 'champion' and name in (select predictor from models.versions)
           ) as theirs using (predictor)
           where theirs.version is distinct from ours.version order by predictor"""
    )
    return dict(moved)


def metrics_of(db: Database, version: Any) -> dict[str, float]:
    """Everything that a version's run logged."""
    return dict(db.rows("select key, value from mlflow.latest_metrics where run_uuid = %s", [version.run_id]))
