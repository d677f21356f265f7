"""Moves of the alias `champion` that the gate did not make: by a command, or in MLflow's UI."""

import dagster as dg

from velox_assets.defs.metadata import VERSION_PAGE, mlflow_links, table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.defs.training.lineage import gate_of
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.storage.bundles import DamagedBundle, reproduces
from velox_assets.storage.home import Home
from velox_assets.storage.media import due_extractions, pose_model_in_use
from velox_assets.storage.race_models import load_models
from velox_assets.storage.registry import Registry
from velox_assets.storage.versions import moved_aliases, version_of, working_champions
from velox_ml.models.predictors import PREDICTORS
from velox_ml.racing.rules import FEATURES


class Move(dg.Config):
    predictor: str = ""
    version: int = 0
    moved_by: str = "user"


@dg.asset(group_name="scoring", kinds={"mlflow"}, deps=[gate_of(name) for name in PREDICTORS])
def champions(home: HomeResource, config: Move) -> dg.MaterializeResult:
    """The version that holds each predictor's alias. One that cannot reproduce its scores is not let in."""
    for predictor, version in moved_aliases(home.db).items():
        _follow(home, predictor, version)
    if config.predictor:
        if fault := _fault(home, config.predictor, config.version):
            raise VeloxError(f"{config.predictor} version {config.version} cannot be the champion. {fault}")
        Registry(home).crown(config.predictor, config.version, config.moved_by)
    held = home.db.rows("select predictor, version from models.versions where alias = 'champion'")
    links = {predictor: mlflow_links(home, predictor, version)[VERSION_PAGE] for predictor, version in held}
    return dg.MaterializeResult(metadata=links | table_metadata(home.db, "models.versions where alias = 'champion'"))


def _follow(home: Home, predictor: str, version: int | None) -> None:
    registry = Registry(home)
    if version is None:
        registry.depose(predictor)
        say(f"  {predictor} has no champion: its alias was removed in MLflow.")
    elif fault := _fault(home, predictor, version):
        registry.undo_move(predictor, version, fault)
        say(f"  The alias of {predictor} was moved to version {version} in MLflow, and is now put back. {fault}")
    else:
        registry.crown(predictor, version, "user")
        say(f"  {predictor} version {version} is the champion: its alias was moved in MLflow.")


def _fault(home: Home, predictor: str, version: int) -> str | None:
    row = version_of(home.db, predictor, version)
    if row is None:
        return "Velox trained no such version. `velox models list` shows those that it did."
    if not Registry(home).holds(predictor, version):
        return "It was deleted in MLflow. `velox models promote` can choose another."
    if predictor in PREDICTORS:
        return None if (verdict := reproduces(home, row)).passed else verdict.reason
    if row.extractor != FEATURES:
        return "It was trained on features that Velox no longer makes."
    try:
        load_models(home, row)
    except DamagedBundle as error:
        return str(error)
    return None


def unready_sales(home: Home) -> set[str]:
    """Sales that a moved champion would score wrongly before the next update.

    Their pedigree figures are those of lots since corrected, or its own pose model has yet to track their walks.
    """
    corrected = home.db.rows(
        """select distinct sale from records.replaced_lots as was join records.lots using (sale, hip)
           where replaced_at > (select max(published_at) from models.publications)
               and (was.sire, was.dam, was.sex, was.birth_year, was.foaled)
                   is distinct from (lots.sire, lots.dam, lots.sex, lots.birth_year, lots.foaled)"""
    )
    own = {row.pose_model for row in working_champions(home.db).values()} - {pose_model_in_use(home)}
    return {row.sale for row in corrected} | {work.sale for work in due_extractions(home) if work.pose_model in own}
