"""Bundles in MLflow's registry, and the summary of it that commands read without MLflow."""

import datetime as dt
import logging
import math
import re
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from velox_assets.errors import VeloxError
from velox_assets.storage.home import Home
from velox_assets.storage.instance import sqlalchemy_url
from velox_assets.storage.schema import library_tables
from velox_assets.storage.versions import champion_of, latest_of

CHAMPION = "champion"
ARTIFACTS = "mlflow"
"""The folder of the store that MLflow's UI serves artefacts from."""
BUNDLE_FILE = "bundle/bundle.safetensors"
# MLflow records absolute locations for every other scheme, and a home could then not move.
_SERVED = "mlflow-artifacts:"
# The tag that a run has until its version is in the summary.
_UNFINISHED = "velox.unfinished"


@dataclass(frozen=True)
class Provenance:
    """What a version was trained on, and under which rules."""

    predictor: str
    as_of: str
    simulated: bool
    recipe: str
    """A fingerprint of the rules and extractors."""
    training_table: str
    """A fingerprint of the data."""
    target: str
    """What its probabilities are the chance of."""
    elite: int | None = None
    settled_elite: int | None = None
    provisional: bool = False
    extractor: str | None = None
    pose_model: str | None = None

    @property
    def month(self) -> dt.date:
        return dt.date.fromisoformat(self.as_of).replace(day=1)


def _upgrade_tables(url: str) -> None:
    """`mlflow db upgrade`. A newer MLflow refuses its older tables until then, and users do not have the address."""
    import mlflow.db
    from alembic.util import CommandError

    try:
        mlflow.db.upgrade.callback(url)
    except CommandError as error:
        raise VeloxError(
            f"This home's registry was written by a newer MLflow than {mlflow.__version__} ({error}). Upgrade mlflow."
        ) from None


class Registry:
    def __init__(self, home: Home) -> None:
        self._home = home

    @cached_property
    def client(self) -> Any:
        import mlflow

        logging.getLogger("mlflow").setLevel(logging.WARNING)
        logging.getLogger("alembic").setLevel(logging.WARNING)
        url = sqlalchemy_url(self._home, "mlflow")
        # On first use MLflow creates its tables, and a default experiment that needs a location.
        with library_tables(self._home.db, "mlflow") as first_use:
            from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

            if first_use:
                SqlAlchemyStore(url, f"{_SERVED}/")
            else:
                _upgrade_tables(url)
            return mlflow.MlflowClient(tracking_uri=url, registry_uri=url)

    def register(
        self,
        provenance: Provenance,
        settings: Mapping[str, Any],
        metrics: Mapping[str, float],
        artifacts: Mapping[str, bytes],
        description: str,
    ) -> int:
        """Log a run with the bundle among its artefacts, and give its new version number."""
        from mlflow.entities import Metric, Param

        client, name = self.client, provenance.predictor
        experiment = client.get_experiment_by_name(name)
        if experiment and experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        experiment_id = (
            experiment.experiment_id
            if experiment
            else client.create_experiment(
                name, f"{_SERVED}/{name}", tags={"mlflow.experimentKind": "custom_model_development"}
            )
        )
        self._discard_unfinished(name, experiment_id)
        title = f"{name} {provenance.as_of}{' (simulated horses)' if provenance.simulated else ''}"
        marks = {"mlflow.note.content": description, _UNFINISHED: "true"}
        run = client.create_run(experiment_id, run_name=title, tags=marks).info
        known = {key: value for key, value in metrics.items() if not math.isnan(value)}
        client.log_batch(
            run.run_id,
            metrics=[Metric(key, value, int(time.time() * 1000), 0) for key, value in known.items()],
            params=[Param(key, str(value)) for key, value in {**asdict(provenance), **settings}.items()],
        )
        folder = re.sub(f"^{_SERVED}", ARTIFACTS, run.artifact_uri)
        for path, data in artifacts.items():
            self._home.store.write(f"{folder}/{path}", data)
        client.set_terminated(run.run_id)

        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name, description=f"The chance of {provenance.target}.")
        headline = {key: known.get(key) for key in ("auc", "precision_top5", "lift_top5", "p_value")}
        tags = {key: f"{value:.3g}" for key, value in headline.items() if value is not None}
        tags["horses"] = "simulated" if provenance.simulated else "real"
        plots = (path for path in artifacts if path.endswith(".png"))
        description += "".join(f"\n\n![{path}](get-artifact?path={path}&run_uuid={run.run_id})" for path in plots)
        source, last = f"{run.artifact_uri}/bundle", latest_of(self._home.db, name)
        while True:
            version = client.create_model_version(name, source, run.run_id, tags, description=description).version
            if last is None or int(version) > last.version:
                break
            # A model that was deleted in MLflow starts again at 1, and stored scores carry the old numbers.
            client.delete_model_version(name, version)
        row = {**asdict(provenance), **headline, "version": version, "run_id": run.run_id}
        row["bundle_key"] = f"{folder}/{BUNDLE_FILE}"
        self._home.db.execute(
            f"""insert into models.versions ({", ".join(row)}) values %s;
                delete from mlflow.tags where (run_uuid, key) = (%s, %s)""",
            [tuple(row.values()), run.run_id, _UNFINISHED],
        )
        return int(version)

    def _discard_unfinished(self, predictor: str, experiment_id: str) -> None:
        """Remove what a killed training left unjudged, so that the next gets its number. A promoted one stays."""
        db = self._home.db
        unfinished = db.rows(
            """select run_uuid, artifact_uri from mlflow.runs
               where experiment_id = %s and (
                   run_uuid in (select run_uuid from mlflow.tags where key = %s)
                   or run_uuid in (
                       select run_id from models.versions left join models.promotions using (predictor, version)
                       where verdict is null and promoted_at is null))""",
            [experiment_id, _UNFINISHED],
        )
        for run in unfinished:
            self._home.store.remove(re.sub(f"^{_SERVED}", ARTIFACTS, run.artifact_uri))
            # MLflow's own deletion keeps a version's row, and with it the number.
            db.execute(
                """delete from mlflow.model_version_tags where (name, version) in (
                       select name, version from mlflow.model_versions where (name, run_id) = (%(name)s, %(run)s));
                   delete from mlflow.model_versions where (name, run_id) = (%(name)s, %(run)s);
                   delete from models.versions where run_id = %(run)s;
                   delete from mlflow.tags where (run_uuid, key) = (%(run)s, %(tag)s);
                   update mlflow.runs set (status, lifecycle_stage) = ('KILLED', 'deleted') where run_uuid = %(run)s""",
                {"name": predictor, "run": run.run_uuid, "tag": _UNFINISHED},
            )

    def record_verdict(self, predictor: str, version: int, *, promote: bool, reason: str) -> None:
        """Keep the gate's reasons with a version, and move the alias to it if it passed."""
        self.client.set_model_version_tag(predictor, str(version), "gate", "passed" if promote else "refused")
        described = self.client.get_model_version(predictor, str(version)).description
        self.client.update_model_version(predictor, str(version), f"**The gate:** {reason}\n\n{described}")
        # Together, since a version with no verdict is trained again.
        with self._home.db.transaction() as cursor:
            cursor.execute(
                "update models.versions set (verdict, passed) = (%s, %s) where (predictor, version) = (%s, %s)",
                [reason, promote, predictor, version],
            )
            if promote:
                _move_alias(cursor, predictor, version, "gate")

    def holds(self, predictor: str, version: int) -> bool:
        """False for a version that was deleted in MLflow."""
        found = self.client.search_model_versions(f"name = '{predictor}' and version_number = {version}")
        return bool(found)

    def crown(self, predictor: str, version: int, moved_by: str) -> None:
        """Move the alias, in MLflow and in the summary."""
        with self._home.db.transaction() as cursor:
            _move_alias(cursor, predictor, version, moved_by)

    def depose(self, predictor: str) -> None:
        """Follow the removal of an alias in MLflow."""
        self._home.db.execute("update models.versions set alias = null where predictor = %s", [predictor])

    def undo_move(self, predictor: str, version: int, reason: str) -> None:
        """Put MLflow's alias back where the summary has it, and say why on the version that it was moved to."""
        self.client.set_model_version_tag(predictor, str(version), "cannot be champion", reason)
        if champion := champion_of(self._home.db, predictor):
            self.client.set_registered_model_alias(predictor, CHAMPION, str(champion.version))
        else:
            self.client.delete_registered_model_alias(predictor, CHAMPION)


def _move_alias(cursor: Any, predictor: str, version: int, moved_by: str) -> None:
    """MLflow's table is written directly: its client would commit apart, and a kill between would look like a user."""
    cursor.execute(
        """update models.versions set alias = null where predictor = %(predictor)s;
           update models.versions set alias = %(alias)s where (predictor, version) = (%(predictor)s, %(version)s);
           insert into models.promotions (predictor, version, moved_by) values (%(predictor)s, %(version)s, %(by)s);
           delete from mlflow.registered_model_aliases where (name, alias) = (%(predictor)s, %(alias)s);
           insert into mlflow.registered_model_aliases (name, alias, version)
           values (%(predictor)s, %(alias)s, %(version)s)""",
        {"predictor": predictor, "version": version, "alias": CHAMPION, "by": moved_by},
    )
