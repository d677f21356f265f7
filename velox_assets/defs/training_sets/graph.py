"""The dbt models as assets, and the asset that publishes them behind their tests."""

import contextlib
import io
import shutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DagsterDbtTranslatorSettings, DbtCliResource, dbt_assets
from packaging.version import Version

from velox_assets.defs.calendar import built_date
from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.ratings.graph import PUBLISHED
from velox_assets.defs.resources import HomeResource
from velox_assets.defs.training_sets.holdout import holdout
from velox_assets.errors import VeloxError
from velox_assets.settings import installed_program
from velox_assets.storage.publishing import publish

_MARTS = ("labels", "lot_outcomes", "training_table", "populations", "predictor_counts")


class _Translator(DagsterDbtTranslator):
    def get_group_name(self, dbt_resource_props: Mapping[str, Any]) -> str:
        return "training_sets"


class _OfflineDbt(DbtCliResource):
    @cached_property
    def _cli_version(self) -> Version:
        # The original runs `dbt --version`, which asks a package registry for news before every build.
        return Version(version("dbt-core"))


def training_sets(project: Path) -> list[dg.AssetsDefinition]:
    """The assets of the stage `label`, for a prepared dbt project."""
    settings = DagsterDbtTranslatorSettings(enable_duplicate_source_asset_keys=True)

    @dbt_assets(manifest=project / "target" / "manifest.json", dagster_dbt_translator=_Translator(settings))
    def dbt_models(context: dg.AssetExecutionContext, home: HomeResource) -> Iterator[Any]:
        dbt = _OfflineDbt(project_dir=str(project), profiles_dir=str(project), dbt_executable=installed_program("dbt"))
        target = project / "last_build"
        shutil.rmtree(target, ignore_errors=True)
        # Unit tests check the SQL, not the data, so they belong to the test suite.
        arguments = ["build", "--exclude-resource-type", "unit_test"]
        build = dbt.cli(arguments, context=context, target_path=target, raise_on_error=False)
        # dagster-dbt echoes dbt's log to standard output, which is kept for data.
        with contextlib.redirect_stdout(io.StringIO()):
            events = list(build.stream())
        for event in events:
            if isinstance(event, dg.Output):
                table = f"build.{context.asset_key_for_output(event.output_name).path[-1]}"
                event = event.with_metadata({**event.metadata, **table_metadata(home.db, table)})
            yield event
        if not build.is_successful():
            raise VeloxError(f"dbt failed, and the published labels stay as they were. Its log: {target / 'dbt.log'}")

    @dg.asset(group_name="training_sets", kinds={"postgres"}, deps=[*_MARTS, "country_weights"])
    def published_labels(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
        """Ratings, labels and training tables as commands read them, swapped in whole once every test passes."""
        # Dagster blocks this within one run; from the UI it could also be launched alone.
        checks = list(dbt_models.check_keys)
        latest = context.instance.event_log_storage.get_latest_asset_check_execution_by_key(checks)
        if any(key not in latest or latest[key].status.value != "SUCCEEDED" for key in checks):
            raise VeloxError("Not every dbt test has passed, so nothing is published. Run `velox update`.")
        tables = {name: name for name in ("as_of", *PUBLISHED, *_MARTS)} | {"labels": "ratings"}
        publish(home.db, tables, built_date(home))
        counts = home.db.rows("select coalesce(label, 'unlabelled'), count(*) from published.ratings group by 1")
        table = table_metadata(home.db, "published.ratings", rows=sum(count for _, count in counts))
        return dg.MaterializeResult(metadata={"as of": built_date(home).isoformat(), **dict(counts), **table})

    return [holdout, dbt_models, published_labels]
