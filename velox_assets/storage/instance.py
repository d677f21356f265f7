"""Dagster's own storage, in the `dagster` schema of the home's database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

import yaml

from velox_assets.storage.home import Home
from velox_assets.storage.schema import library_tables

if TYPE_CHECKING:
    import dagster as dg

# Dagster shows its settings in the UI, so they name this variable and never hold the password.
URL_VARIABLE = "VELOX_DAGSTER_STORAGE"


def _storage(*, create: bool) -> dict[str, Any]:
    config = {"postgres_url": {"env": URL_VARIABLE}, "should_autocreate_tables": create}
    classes = {"run_storage": "Runs", "event_log_storage": "Events", "schedule_storage": "Schedules"}
    return {
        setting: {"module": f"{__package__}.dagster_storage", "class": name, "config": dict(config)}
        for setting, name in classes.items()
    }


_SETTINGS = {
    # The services open the storage for every tick, long after a command has made its tables.
    **_storage(create=False),
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},
    # Commands show their output as it happens, and a run's events are in the database.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
    # Runs take the home in turn, so a second process would only wait.
    "run_coordinator": {
        "module": "dagster._core.run_coordinator",
        "class": "QueuedRunCoordinator",
        "config": {"max_concurrent_runs": 1, "dequeue_interval_seconds": 1},
    },
    "retention": {"sensor": {"purge_after_days": {"skipped": 1, "failure": 30}}},
    "code_servers": {"local_startup_timeout": 300},
}


def sqlalchemy_url(home: Home, schema: str) -> str:
    """An address that keeps a library's tables in one schema. Dagster fails under psycopg 3."""
    parts = home.db.parts()
    login = f"{quote(parts.pop('user', ''), safe='')}:{quote(parts.pop('password', ''), safe='')}"
    name = quote(parts.pop("dbname", ""), safe="")
    # Dagster stores times with no zone, and reads them back as UTC.
    parts["options"] = f"{parts.get('options', '')} -csearch_path={schema} -ctimezone=UTC".strip()
    return f"postgresql+psycopg2://{login}@/{name}?{urlencode(parts, quote_via=quote)}"


def dagster_folder(home: Home) -> Path:
    """DAGSTER_HOME, with its settings written and their variable set for this process and its children."""
    folder = home.folder("dagster")
    file, text = folder / "dagster.yaml", yaml.safe_dump(_SETTINGS)
    if not file.exists() or file.read_text() != text:
        file.write_text(text)
    os.environ[URL_VARIABLE] = sqlalchemy_url(home, "dagster")
    return folder


@contextmanager
def open_instance(home: Home) -> Iterator["dg.DagsterInstance"]:
    import dagster as dg
    from dagster._core.instance import InstanceRef

    with library_tables(home.db, "dagster") as first:
        settings = InstanceRef.from_dir(str(dagster_folder(home)), overrides=_storage(create=first))
        instance = dg.DagsterInstance.from_ref(settings)
    with instance:
        yield instance
