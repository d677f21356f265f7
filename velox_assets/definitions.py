"""Builds the Definitions from settings."""

import dagster as dg

from velox_assets.defs.automation import ages, inbox
from velox_assets.defs.automation.sensors import condition_of, sensors_for
from velox_assets.defs.executor import executor_for
from velox_assets.defs.media import graph as media
from velox_assets.defs.racing import graph as racing
from velox_assets.defs.ratings import graph as ratings
from velox_assets.defs.records import graph as records
from velox_assets.defs.resources import home_resource
from velox_assets.defs.scoring import graph as scoring
from velox_assets.defs.tote import graph as tote
from velox_assets.defs.training import graph as training
from velox_assets.defs.value import graph as value
from velox_assets.settings import Settings, load_settings
from velox_assets.storage.dbt import prepare_project
from velox_assets.storage.home import Home
from velox_assets.upkeep.stages import BY_NAME, Stage


def build_definitions(home: Home, with_dbt: bool = True) -> dg.Definitions:
    """The asset graph, with a job for each stage. dbt takes seconds to load, and only the stage `label` needs it."""
    domains = (inbox, records, value, tote, media, ratings, training, scoring, racing)
    assets = {stage: own for domain in domains for stage, own in domain.ASSETS.items()}
    if with_dbt:
        from velox_assets.defs.training_sets.graph import training_sets

        assets["label"] = training_sets(prepare_project(home))
    keys = {stage: {key for asset in own for key in asset.keys} for stage, own in assets.items()}
    return dg.Definitions(
        assets=[_with_policies(each, BY_NAME[stage], home.settings) for stage, own in assets.items() for each in own],
        asset_checks=[
            check for domain in (records, tote, media, ratings, scoring, racing, ages) for check in domain.CHECKS
        ],
        jobs=[
            dg.define_asset_job(stage, dg.AssetSelection.assets(*own), description=BY_NAME[stage].title)
            for stage, own in keys.items()
        ],
        sensors=sensors_for(keys) if with_dbt else [],
        resources={"home": home_resource(home.settings)},
        executor=executor_for(home.settings, keys),
    )


def _with_policies(asset: dg.AssetsDefinition, stage: Stage, settings: Settings) -> dg.AssetsDefinition:
    def governed(spec: dg.AssetSpec) -> dg.AssetSpec:
        relied_on = spec.key.to_user_string() == stage.kept_fresh
        return spec.replace_attributes(
            automation_condition=condition_of(stage.name),
            freshness_policy=dg.FreshnessPolicy.time_window(settings.upkeep.fresh_for) if relied_on else None,
        )

    return asset.map_asset_specs(governed)


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(Home(load_settings()))
