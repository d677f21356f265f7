"""Runs due stages as Dagster jobs, in a command's own process. Dagster loads only once there is work."""

import time
import uuid
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.storage import attempts
from velox_assets.storage.home import Home
from velox_assets.upkeep.attempting import attempting
from velox_assets.upkeep.stages import BY_NAME, STAGES, due_work
from velox_assets.upkeep.work import Work

if TYPE_CHECKING:
    import dagster as dg

# Failures are reported by the runner, in the user's terms; Dagster's UI has every event.
_SILENT = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Runner(ExitStack):
    """Its user holds the home's lock. `define` gives the Definitions, with dbt's assets or, sooner, without."""

    def __init__(self, home: Home, define: Callable[[bool], "dg.Definitions"]) -> None:
        super().__init__()
        self.home, self.runs = home, 0
        self._define = cache(define)

    @cached_property
    def instance(self) -> "dg.DagsterInstance":
        from velox_assets.defs.dead_runs import close_runs_of_dead_commands
        from velox_assets.storage.instance import open_instance

        instance = self.enter_context(open_instance(self.home))
        close_runs_of_dead_commands(instance)
        return instance

    def run_due(self, names: Collection[str] | None = None) -> None:
        """Bring the named stages, or all, up to date. A failure stops the stages that follow."""
        for stage in STAGES:
            if names is not None and stage.name not in names:
                continue
            tried: set[Work] = set()
            while fresh := [work for work in due_work(stage, self.home) if work not in tried]:
                tried.update(fresh)
                for work in fresh:
                    self.run(stage.name, work)

    def run(
        self, name: str, work: Work | None = None, config: Mapping[str, Any] | None = None, title: str | None = None
    ) -> None:
        """Run one stage, due or not. `config` is the Config of its assets, by asset name."""
        title, span = title or BY_NAME[name].title, work.span if work else ""
        say(f"{title}{f' ({span})' if span else ''}...")
        started, run_id = time.monotonic(), str(uuid.uuid4())
        with attempting(self.home, run_id, {name: work}) as problems:
            problems += self._execute(name, work or Work(), config or {}, run_id)
        self.runs += 1
        if attempts.STOPPED in problems:
            raise KeyboardInterrupt
        if problems:
            raise VeloxError("\n".join([f"{title} failed, so the steps after it did not run.", *problems]))
        if (seconds := time.monotonic() - started) >= 10:
            say(f"  took {seconds:.0f} s")

    def _execute(self, name: str, work: Work, config: Mapping[str, Any], run_id: str) -> list[str]:
        import dagster as dg

        from velox_assets.defs.farm.spreading import run_spread, spreads
        from velox_assets.defs.problems import problems_of

        job, tags = self._define(name == "label").resolve_job_def(name), {}
        if isinstance(job.partitions_def, dg.DynamicPartitionsDefinition):
            self.instance.add_dynamic_partitions(str(job.partitions_def.name), [str(work.partition)])
        if work.partition and work.last_partition:
            tags["dagster/asset_partition_range_start"] = work.partition
            tags["dagster/asset_partition_range_end"] = work.last_partition
        execute: Callable[..., Any] = partial(job.execute_in_process, raise_on_error=False)
        if spreads(self.home.settings, job):
            execute = partial(run_spread, self.home.settings, job)
        result = execute(
            run_config={**_SILENT, "ops": {op: {"config": values} for op, values in config.items()}},
            instance=self.instance,
            partition_key=None if work.last_partition else work.partition,
            tags=tags,
            run_id=run_id,
        )
        return problems_of(result.all_events)
