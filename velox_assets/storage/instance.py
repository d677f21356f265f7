"""Dagster's own storage, in the `dagster` schema of the home's database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, urlencode

import yaml

from velox_assets.storage.home import Home

if TYPE_CHECKING:
    import dagster as dg

# Dagster shows its settings in the UI, so they name this variable and never hold the password.
URL_VARIABLE = "VELOX_DAGSTER_STORAGE"

_SETTINGS = {
    "storage": {"postgres": {"postgres_url": {"env": URL_VARIABLE}}},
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

    # On first use Dagster creates its tables, which two commands must not do at once.
    with home.db.lock("migration"):
        instance = dg.DagsterInstance.from_config(str(dagster_folder(home)))
    # Otherwise each event opens a connection of its own, which takes longer than storing it.
    instance.optimize_for_webserver(statement_timeout=0, pool_recycle=3600, max_overflow=20)
    with instance:
        yield instance
