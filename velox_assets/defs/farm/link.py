"""What a run and its workers have in common: the broker, the Celery app and the way that a step is done."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import dagster as dg
from dagster._core.definitions.job_base import IJob
from dagster._core.execution.api import create_execution_plan, execute_plan_iterator
from dagster._core.execution.plan.state import KnownExecutionState
from dagster._core.execution.retries import RetryMode
from dagster_celery.executor import CeleryExecutor

from velox_assets.errors import VeloxError
from velox_assets.settings import Settings
from velox_assets.storage.addresses import broker_address, bucket_address
from velox_assets.storage.broker import Broker
from velox_assets.storage.fingerprints import fingerprint
from velox_assets.storage.home import Home
from velox_assets.storage.takes import EXTRACTORS
from velox_ml.video.features import EXTRACTOR

# dagster-celery's own task is sent the paths of the run's machine. This one uses the worker's installation.
TASK = "velox_batch"


def require_sharing(settings: Settings) -> None:
    needed = {"DATABASE": settings.database_url, "STORE": settings.store_url, "BROKER": settings.broker_url}
    if missing := [f"VELOX_{name}_URL" for name, url in needed.items() if url is None]:
        raise VeloxError(
            f"Workers share a database, a bucket and a broker with the main machine. Set {', '.join(missing)} "
            "as docs/farm.md shows."
        )


def open_broker(home: Home) -> Broker:
    require_sharing(home.settings)
    # Not the bucket's server, which machines may know by different names.
    store = bucket_address(str(home.settings.store_url))
    setup = (
        f"Velox {version('velox-bloodstock')} (extractors {fingerprint(EXTRACTOR, EXTRACTORS)[:6]}), "
        f"Dagster {dg.__version__}, bucket {store.bucket}/{store.folder}"
    )
    return Broker(broker_address(str(home.settings.broker_url)), home.db, setup)


def celery_executor(broker: Broker) -> CeleryExecutor:
    """Made here and not from run config, which Dagster stores and shows: the broker's address holds a password."""
    return CeleryExecutor(
        RetryMode.DISABLED, broker=broker.address.url, backend="disabled", config_source=broker.celery_settings()
    )


def do_step(
    job: IJob,
    run: dg.DagsterRun,
    instance: dg.DagsterInstance,
    step_key: str,
    known_state: KnownExecutionState,
    run_config: Mapping[str, Any],
) -> list[dg.DagsterEvent]:
    """Execute one step in this process. Its events are stored as they happen, and returned for the run's loop."""
    plan = create_execution_plan(job, run_config, step_keys_to_execute=[step_key], known_state=known_state)
    return list(execute_plan_iterator(plan, job, run, instance, run_config=run_config))
