"""The way in for runs. Celery loads only where a broker is set."""

from collections.abc import Mapping
from typing import Any

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run
from dagster._core.execution.retries import RetryMode
from dagster._core.executor.in_process import InProcessExecutor

from velox_assets.settings import Settings
from velox_assets.storage.addresses import needs_farm_extra

BATCH_TAG = "velox/batch"
"""Marks an op whose steps any worker may do. Its value is what a progress bar calls them."""


def spreads(settings: Settings, job: dg.JobDefinition) -> bool:
    return settings.broker_url is not None and any(BATCH_TAG in op.tags for op in job.graph.iterate_op_defs())


def farm_executor(settings: Settings) -> dg.Executor:
    """For a job that `spreads`."""
    with needs_farm_extra("VELOX_BROKER_URL"):
        from velox_assets.defs.farm.executor import FarmExecutor

    return FarmExecutor(settings, alone=InProcessExecutor(RetryMode.DISABLED))


def run_spread(
    settings: Settings,
    job: dg.JobDefinition,
    *,
    instance: dg.DagsterInstance,
    run_config: Mapping[str, Any],
    partition_key: str | None,
    tags: Mapping[str, str],
    run_id: str,
) -> dg.JobExecutionResult:
    """`job.execute_in_process`, which allows no other executor, for a job that `spreads`."""
    executor = farm_executor(settings)
    job = job.with_executor_def(dg.ExecutorDefinition("celery", executor_creation_fn=lambda _: executor))
    tags = {**job.run_tags, **tags, **({"dagster/partition": partition_key} if partition_key else {})}
    run = instance.create_run_for_job(job, run_id=run_id, run_config=run_config, tags=tags)
    return execute_run(InMemoryJob(job), run, instance)
