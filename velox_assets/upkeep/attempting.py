"""Keeps the record of a run, and tells the webhook what came of it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from velox_assets.storage import attempts
from velox_assets.storage.home import Home
from velox_assets.upkeep import notices
from velox_assets.upkeep.stages import BY_NAME, due_work, whole_work
from velox_assets.upkeep.work import Work

PARTIAL = Work(inputs="partial")
"""The work of a run that has only some of a stage's assets. It leaves a whole stage stale."""


@contextmanager
def attempting(home: Home, run_id: str, works: Mapping[str, Work | None]) -> Iterator[list[str]]:
    """Around a run of some stages, in their order. The caller holds the lock, and adds what went wrong to the list."""
    attempts.close_killed(home.db, attempts.unfinished(home.db))
    begun = {}
    for name, given in works.items():
        stage = BY_NAME[name]
        work = given or (Work() if stage.waiting else whole_work(stage, home))
        begun[attempts.begin(home.db, name, work.inputs, run_id)] = (stage, work)
    problems: list[str] = []
    with notices.watching(home):
        try:
            yield problems
        except BaseException as error:
            problems.append(str(error) if isinstance(error, Exception) else attempts.STOPPED)
            raise
        finally:
            problem = "\n".join(problems) if problems else None
            for attempt_id, (stage, work) in begun.items():
                left = problem is None and stage.waiting is not None and work in due_work(stage, home)
                attempts.end(home.db, attempt_id, problem, still_due=left)
            if begun and problem and problem != attempts.STOPPED:
                notices.tell_of_failure(home, *next(iter(begun.values())), problem)
