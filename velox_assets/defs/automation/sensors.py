"""The sensors. Each asks whose turn it is, so stages run in the order of `velox update`, one at a time."""

from contextlib import closing
from typing import Any

import dagster as dg

# Dagster has no public way for a sensor to backfill a single partition.
from dagster._core.definitions.assets.graph.asset_graph_subset import AssetGraphSubset
from dagster._core.definitions.events import AssetKeyPartitionKey

from velox_assets.defs.automation.looks import LOOKOUT
from velox_assets.defs.calendar import MONTHS
from velox_assets.defs.executor import AUTOMATIC, KeysByStage
from velox_assets.defs.media.batches import SALES
from velox_assets.settings import load_settings
from velox_assets.storage.home import Home
from velox_assets.upkeep import inbox, notices

# A buyer waits for the two that lead from a clip to its score, so these look in each of the daemon's rounds.
_EVERY_ROUND: dict[str, Any] = {"minimum_interval_seconds": 1, "default_status": dg.DefaultSensorStatus.RUNNING}
_NOW_AND_THEN = _EVERY_ROUND | {"minimum_interval_seconds": 12}


class StaleInTurn(dg.AutomationCondition):
    """True of a stage's assets when they are stale, and all stages before are up to date and passed their checks."""

    def __init__(self, stage: str) -> None:
        self._stage = stage

    @property
    def name(self) -> str:
        return "stale_in_turn"

    @property
    def description(self) -> str:
        return "It is stale by its inputs, its rules, the date or its freshness policy, and nothing before it is."

    def evaluate(self, context: dg.AutomationContext) -> dg.AutomationResult:
        look = LOOKOUT.look(context.asset_graph_view.instance)
        if look.turn is None or look.turn.stage.name != self._stage or look.backfill:
            return dg.AutomationResult(context, context.get_empty_subset())
        partition, due = look.turn.works[0].partition, context.candidate_subset
        return dg.AutomationResult(
            context, due.compute_intersection_with_partition_keys({partition}) if partition else due
        )


class _ConditionSensor(dg.AutomationConditionSensorDefinition):
    def evaluate_tick(self, context: dg.SensorEvaluationContext) -> Any:
        """With no turn every condition is false, and asking a hundred of them in each round would tire a battery."""
        look = LOOKOUT.look(context.instance)
        if look.turn is None:
            return dg.sensor(name=self.name)(lambda: dg.SkipReason(look.reason)).evaluate_tick(context)
        return super().evaluate_tick(context)


def _inbox_sensor(name: str, keys: KeysByStage) -> dg.SensorDefinition:
    kinds = [kind for kind, sensor in inbox.SENSORS.items() if sensor == name]

    def selection(kind: str) -> list[dg.AssetKey]:
        # Each run is a new process, and a buyer is waiting for a clip's score.
        stages = ["inbox", "land", "publish"] if kind == "media" else ["inbox", "land"]
        return [key for stage in stages for key in keys[f"{stage}_{kind}"]]

    @dg.sensor(
        name=name,
        asset_selection=[key for kind in kinds for key in selection(kind)],
        description=f"Takes in whole files from the inbox's {', '.join(inbox.FOLDERS[kind] for kind in kinds)}.",
        **(_EVERY_ROUND if "media" in kinds else _NOW_AND_THEN),
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        look = LOOKOUT.look(context.instance)
        for kind in kinds:
            if look.turn and look.turn.stage.name == f"inbox_{kind}":
                return dg.RunRequest(asset_selection=selection(kind), tags=AUTOMATIC)
        return dg.SkipReason(look.reason)

    return sensor


def _backfill_sensor(keys: KeysByStage) -> dg.SensorDefinition:
    stages = [name for name in keys if name == "publish_results" or name.startswith("extract_")]

    @dg.sensor(asset_selection=[key for name in stages for key in keys[name]], **_NOW_AND_THEN)
    def backfills(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Backfills late or corrected months, a new sale's media, and every sale that a new extractor affects."""
        look = LOOKOUT.look(context.instance)
        if look.turn is None or not look.backfill or context.repository_def is None:
            return dg.SkipReason(look.reason)
        first = look.turn.works[0]
        if first.last_partition:
            span = dg.PartitionKeyRange(str(first.partition), first.last_partition)
            partitions = list(MONTHS.get_partition_keys_in_range(span))
        else:
            partitions = [str(work.partition) for work in look.turn.works]
            context.instance.add_dynamic_partitions(str(SALES.name), partitions)
        wanted = {AssetKeyPartitionKey(key, each) for key in keys[look.turn.stage.name] for each in partitions}
        subset = AssetGraphSubset.from_asset_partition_set(wanted, context.repository_def.asset_graph)
        # Not tagged as automatic: a backfill would wait for ever on a run that was dropped.
        return dg.RunRequest.for_asset_graph_subset(subset, tags={})

    return backfills


@dg.sensor(**_NOW_AND_THEN)
def webhook() -> dg.SkipReason:
    """Sends failures and promotions to VELOX_WEBHOOK_URL, if that is set."""
    home = Home(load_settings())
    if not home.settings.webhook_url:
        return dg.SkipReason("No webhook is set.")
    with closing(home.db):
        notices.deliver(home)
    return dg.SkipReason("It launches no runs.")


def condition_of(stage: str) -> dg.AutomationCondition | None:
    """None for the stages that another sensor launches, or a command alone."""
    return None if stage.startswith("inbox_") or stage in ("publish_results", "train_pose") else StaleInTurn(stage)


def sensors_for(keys: KeysByStage) -> list[dg.SensorDefinition]:
    stale = _ConditionSensor(
        "stale_assets",
        target=dg.AssetSelection.all(),
        use_user_code_server=True,
        run_tags=AUTOMATIC,
        description="Rematerializes what is stale, in order. A stage that fails stops all that follow it.",
        **_EVERY_ROUND,
    )
    return [
        *(_inbox_sensor(name, keys) for name in dict.fromkeys(inbox.SENSORS.values())),
        _backfill_sensor(keys),
        stale,
        webhook,
    ]
