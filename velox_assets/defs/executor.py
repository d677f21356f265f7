"""The executor of runs that the daemon or Dagster's UI launches. It does for them what the runner does for commands."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

import dagster as dg

from velox_assets.defs.farm.spreading import farm_executor, spreads
from velox_assets.defs.problems import problems_of
from velox_assets.settings import Settings
from velox_assets.storage.home import Home
from velox_assets.storage.turn import take_turn
from velox_assets.upkeep.attempting import PARTIAL, attempting
from velox_assets.upkeep.stages import BY_NAME, due_work
from velox_assets.upkeep.turns import may_run
from velox_assets.upkeep.work import Work

AUTOMATIC = {"velox/automatic": "true"}
"""The tags of a run that a sensor asks for, which is dropped if its work is done by the time that it has its turn."""

KeysByStage = Mapping[str, set[dg.AssetKey]]


class _InTurn(dg.Executor):
    def __init__(self, inner: dg.Executor, settings: Settings, keys: KeysByStage) -> None:
        self._inner, self._settings, self._keys = inner, settings, keys

    @property
    def retries(self) -> Any:
        return self._inner.retries

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        run, home = plan_context.dagster_run, Home(self._settings)
        if run.remote_job_origin is None:
            # A command launched it, and holds the lock and keeps the record itself.
            yield from self._inner.execute(plan_context, execution_plan)
            return
        with closing(home.db), take_turn(home):
            works = self._works(home, run, _planned_assets(execution_plan))
            if AUTOMATIC.items() <= run.tags.items() and not run.parent_run_id and not _is_wanted(home, works):
                yield dg.DagsterEvent.engine_event(plan_context, "It is no longer this work's turn, so nothing runs.")
                return
            with attempting(home, run.run_id, works) as problems:
                events = []
                for event in self._inner.execute(plan_context, execution_plan):
                    events.append(event)
                    yield event
                problems += problems_of(events)

    def _works(self, home: Home, run: dg.DagsterRun, selected: set[dg.AssetKey]) -> dict[str, Work | None]:
        """The stages that a run touches, in order, each with the due work that it does."""
        partition = run.tags.get("dagster/partition") or run.tags.get("dagster/asset_partition_range_start")
        works: dict[str, Work | None] = {}
        for name, stage in BY_NAME.items():
            if self._keys[name] <= selected:
                works[name] = next(
                    (work for work in due_work(stage, home) if work.partition in (None, partition)), None
                )
            elif self._keys[name] & selected:
                works[name] = PARTIAL
        return works


def _is_wanted(home: Home, works: Mapping[str, Work | None]) -> bool:
    return any(work not in (None, PARTIAL) and may_run(home, name) for name, work in works.items())


def _planned_assets(plan: Any) -> set[dg.AssetKey]:
    steps = (plan.step_dict[handle] for handle in plan.step_handles_to_execute)
    return {output.properties.asset_key for step in steps for output in step.step_outputs} - {None}


def executor_for(settings: Settings, keys: KeysByStage) -> dg.ExecutorDefinition:
    @dg.executor(name="velox", config_schema=dg.in_process_executor.config_schema.as_field())
    def velox(context: dg.InitExecutorContext) -> dg.Executor:
        create: Any = dg.in_process_executor.executor_creation_fn
        inner = farm_executor(settings) if spreads(settings, context.job.get_definition()) else create(context)
        return _InTurn(inner, settings, keys)

    return velox
