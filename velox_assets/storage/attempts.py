"""The record of every run of a stage: what it was given, and how it ended."""

from collections.abc import Collection
from typing import Any

from velox_assets.storage.database import Database

CHANGING = "command"
"""The lock that is held by whoever changes the home: a command, or a run that Dagster launched."""
STOPPED = "It was stopped before it finished."

_ATTEMPTS = """select *, ended_at is not null and problem is null as succeeded, now() - ended_at as since
               from velox.attempts"""


def begin(db: Database, stage: str, inputs: str, run_id: str) -> int:
    insert = "insert into velox.attempts (stage, inputs, run_id) values (%s, %s, %s) returning attempt_id"
    return int(db.value(insert, [stage, inputs, run_id]))


def end(db: Database, attempt_id: int, problem: str | None, *, still_due: bool = False) -> None:
    db.execute(
        "update velox.attempts set (ended_at, problem, still_due) = (now(), %s, %s) where attempt_id = %s",
        [problem, still_due, attempt_id],
    )


def latest(db: Database, stage: str) -> Any:
    rows = db.rows(f"{_ATTEMPTS} where stage = %s order by attempt_id desc limit 1", [stage])
    return rows[0] if rows else None


def latest_at(db: Database, stage: str, inputs: str, most: int) -> list[Any]:
    """The attempts at one piece of work, newest first."""
    return db.rows(
        f"{_ATTEMPTS} where (stage, inputs) = (%s, %s) order by attempt_id desc limit %s", [stage, inputs, most]
    )


def has_run(db: Database, run_id: str) -> bool:
    return bool(db.value("select exists (select from velox.attempts where run_id = %s)", [run_id]))


def unfinished(db: Database) -> list[Any]:
    """Those that are running, if another holds the lock; and otherwise those that were killed."""
    return db.rows(f"{_ATTEMPTS} where ended_at is null order by attempt_id")


def close_killed(db: Database, killed: Collection[Any]) -> None:
    db.execute(
        "update velox.attempts set (ended_at, problem) = (now(), %s) where attempt_id = any(%s) and ended_at is null",
        [STOPPED, [attempt.attempt_id for attempt in killed]],
    )
