"""Runs due stages as Dagster jobs, in this process."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from velox_assets.defs.gatekeeping import SUITE_CHECK
from velox_assets.defs.stages import INPUTS_TAG, Stage, Work, due_work
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.storage.home import Home

# Failures are reported by the runner, in the user's terms; Dagster's UI has every event.
_SILENT = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_INTERRUPTIONS = ("KeyboardInterrupt", "DagsterExecutionInterruptedError")


@dataclass
class Runner:
    home: Home
    instance: dg.DagsterInstance
    definitions: dg.Definitions
    stages: Sequence[Stage]
    runs: int = field(default=0, init=False)

    def close_killed_runs(self) -> None:
        """Mark the runs of a command that died as failed. Dagster would show them as running for ever."""
        started = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED]
        for run in self.instance.get_runs(dg.RunsFilter(statuses=started)):
            # A run launched from the UI has an origin, and a process of its own.
            if run.remote_job_origin is None:
                self.instance.report_run_failed(run, "The command that started this run was stopped.")

    def run_due(self, names: Collection[str] | None = None) -> None:
        """Bring the named stages, or all, up to date. A failure stops the stages that follow."""
        for stage in self.stages:
            if names is not None and stage.name not in names:
                continue
            tried: set[Work] = set()
            while fresh := [work for work in due_work(stage, self.home, self.instance) if work not in tried]:
                tried.update(fresh)
                for work in fresh:
                    self.run(stage.name, work)

    def run(self, name: str, work: Work | None = None, config: Mapping[str, Any] | None = None) -> None:
        """Run one stage, due or not. `config` is the Config of its assets, by asset name."""
        stage, work = next(stage for stage in self.stages if stage.name == name), work or Work()
        job = self.definitions.resolve_job_def(name)
        tags = {INPUTS_TAG: work.inputs}
        if isinstance(job.partitions_def, dg.DynamicPartitionsDefinition):
            self.instance.add_dynamic_partitions(str(job.partitions_def.name), [str(work.partition)])
        if work.partition and work.last_partition:
            tags["dagster/asset_partition_range_start"] = work.partition
            tags["dagster/asset_partition_range_end"] = work.last_partition
        span = " to ".join(dict.fromkeys(filter(None, [work.partition, work.last_partition])))
        say(f"{stage.title}{f' ({span})' if span else ''}...")
        started = time.monotonic()
        result = job.execute_in_process(
            run_config={
                **_SILENT,
                "ops": {op: {"config": values} for op, values in (config or {}).items()},
            },
            instance=self.instance,
            partition_key=None if work.last_partition else work.partition,
            tags=tags,
            raise_on_error=False,
        )
        self.runs += 1
        if not result.success and (problems := _problems(result)):
            raise VeloxError("\n".join([f"{stage.title} failed, so the steps after it did not run.", *problems]))
        if (seconds := time.monotonic() - started) >= 10:
            say(f"  took {seconds:.0f} s")


def _problems(result: dg.ExecuteInProcessResult) -> list[str]:
    """What went wrong, apart from files that a suite set aside: `velox rejects` tells of those."""
    failed = [check for check in result.get_asset_check_evaluations() if not check.passed]
    if failed and all(check.check_name == SUITE_CHECK for check in failed):
        return []
    problems = [f"The check {check.check_name} of {check.asset_key.to_user_string()} failed." for check in failed]
    for event in result.all_events:
        error = getattr(event.event_specific_data, "error", None)
        if error is None or (event.is_run_failure and problems):
            continue
        while error.cause and error.cls_name != VeloxError.__name__:
            error = error.cause
        if error.cls_name in _INTERRUPTIONS:
            raise KeyboardInterrupt
        if error.cls_name == VeloxError.__name__:
            problems.append(error.message.split(": ", 1)[-1].strip())
        else:
            problems.append(error.to_string())
    return list(dict.fromkeys(problems)) or ["Dagster's UI has the run's events: `velox up`."]
