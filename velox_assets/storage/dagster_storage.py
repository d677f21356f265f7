"""Dagster's PostgreSQL storage, with one pool of connections for a process.

Dagster's own logs in afresh for every query. With sensors that look every few seconds, that is a quarter of a core.
"""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import psycopg2.errors
import sqlalchemy
from dagster_postgres import PostgresEventLogStorage, PostgresRunStorage, PostgresScheduleStorage

from velox_assets.errors import VeloxError
from velox_assets.storage.database import check_locks


@cache
def _engine(url: str, _pid: int) -> sqlalchemy.Engine:
    # The ping finds the connections that a restart of the server has ended.
    pool = {"pool_size": 2, "max_overflow": 40, "pool_pre_ping": True}
    engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", **pool)
    # A run that has lost its lock is over. Dagster would try each of its last events for ten seconds.
    sqlalchemy.event.listen(engine, "do_connect", lambda *_: check_locks())
    sqlalchemy.event.listen(engine, "handle_error", _word_plainly)
    return engine


def _word_plainly(failure: sqlalchemy.engine.ExceptionContext) -> None:
    """Dagster prints the error of an event that it could not store, which SQLAlchemy fills with the statement."""
    check_locks()
    if isinstance(failure.original_exception, psycopg2.errors.DiskFull):
        raise VeloxError(failure.original_exception.diag.message_primary)


class _Pooled:
    @classmethod
    def from_config_value(cls: Any, inst_data: Any, config_value: Mapping[str, Any]) -> Any:
        storage = cls(**config_value, inst_data=inst_data)
        storage._engine = _engine(config_value["postgres_url"], os.getpid())
        return storage


class Runs(_Pooled, PostgresRunStorage):
    pass


class Events(_Pooled, PostgresEventLogStorage):
    pass


class Schedules(_Pooled, PostgresScheduleStorage):
    pass
