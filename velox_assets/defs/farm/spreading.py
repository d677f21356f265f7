"""The way in for runs. Celery loads only where a broker is set."""

from collections.abc import Iterable, Mapping
from typing import Any

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run
from dagster._core.execution.retries import RetryMode
from dagster._core.executor.in_process import InProcessExecutor

from velox_assets.storage.addresses import needs_farm_extra
from velox_assets.storage.home import Home

BATCH_TAG = "velox/batch"
"""Marks an op whose steps any worker may do. Its value is what a progress bar calls them."""


def has_batches(steps_or_ops: Iterable[Any]) -> bool:
    return any(BATCH_TAG in (each.tags or {}) for each in steps_or_ops)


def spreads(home: Home, job: dg.JobDefinition) -> bool:
    return home.settings.broker_url is not None and has_batches(job.graph.iterate_op_defs())


def farm_executor(home: Home) -> dg.Executor:
    """For a job that `spreads`."""
    with needs_farm_extra("VELOX_BROKER_URL"):
        from velox_assets.defs.farm.executor import FarmExecutor

    return FarmExecutor(home, alone=InProcessExecutor(RetryMode.DISABLED))


def run_spread(
    home: Home,
    job: dg.JobDefinition,
    instance: dg.DagsterInstance,
    run_config: Mapping[str, Any],
    partition_key: str | None,
    tags: Mapping[str, str],
) -> dg.JobExecutionResult:
    """`job.execute_in_process`, which allows no other executor, for a job that `spreads`."""
    executor = farm_executor(home)
    job = job.with_executor_def(dg.ExecutorDefinition("celery", executor_creation_fn=lambda _: executor))
    tags = {**job.run_tags, **tags, **({"dagster/partition": partition_key} if partition_key else {})}
    return execute_run(InMemoryJob(job), instance.create_run_for_job(job, run_config=run_config, tags=tags), instance)
