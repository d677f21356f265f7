"""Dagster's PostgreSQL storage, with one pool of connections for a process.

Dagster's own logs in afresh for every query. With sensors that look every few seconds, that is a quarter of a core.
"""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import sqlalchemy
from dagster_postgres import PostgresEventLogStorage, PostgresRunStorage, PostgresScheduleStorage


@cache
def _engine(url: str, _pid: int) -> sqlalchemy.Engine:
    # The ping finds the connections that a restart of the server has ended.
    return sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", pool_size=2, max_overflow=40, pool_pre_ping=True)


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
