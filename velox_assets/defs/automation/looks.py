"""One look at the home, which the sensors of a round share."""

import threading
import time
from contextlib import closing
from dataclasses import dataclass

import dagster as dg

from velox_assets.defs.dead_runs import silent_runs
from velox_assets.defs.executor import AUTOMATIC
from velox_assets.defs.media.batches import SALES
from velox_assets.settings import load_settings
from velox_assets.storage import attempts
from velox_assets.storage.home import Home
from velox_assets.upkeep.notices import tell_of_failure
from velox_assets.upkeep.turns import Turn, next_turn

# The daemon goes round the sensors every 5 seconds.
_LOOK_LASTS_S = 2.5
_ONE_AT_A_TIME = threading.Lock()
_STATUS = dg.DagsterRunStatus
_UNFINISHED = [_STATUS.QUEUED, _STATUS.NOT_STARTED, _STATUS.STARTING, _STATUS.STARTED, _STATUS.CANCELING]
# Dagster looks for new backfills twice a minute.
_BACKFILL_START_S = 120


@dataclass(frozen=True)
class Look:
    turn: Turn | None = None
    backfill: bool = False
    """Whether the turn is a backfill's: months of results, a new sale, or several sales."""
    reason: str = "It is not this sensor's turn."


class Lookout:
    def __init__(self) -> None:
        self._last, self._until = Look(), 0.0

    def look(self, instance: dg.DagsterInstance) -> Look:
        with _ONE_AT_A_TIME:
            if time.monotonic() > self._until:
                home = Home(load_settings())
                with closing(home.db):
                    self._last = _look(home, instance)
                self._until = time.monotonic() + _LOOK_LASTS_S
            return self._last


LOOKOUT = Lookout()


def _look(home: Home, instance: dg.DagsterInstance) -> Look:
    # Both are read before the lock is, so that a run which takes it meanwhile is not among them.
    unfinished, silent = attempts.unfinished(home.db), silent_runs(instance)
    if home.db.is_locked(attempts.CHANGING):
        return Look(reason="A command or a run is at work.")
    if unfinished:
        attempts.close_killed(home.db, unfinished)
    for run in silent:
        instance.report_run_failed(run, "The process of this run was killed.")
    if instance.get_run_ids(dg.RunsFilter(statuses=_UNFINISHED), limit=1) or _backfill_is_starting(instance):
        return Look(reason="A run is on its way.")
    turn = next_turn(home)
    if turn is None:
        return Look(reason="Nothing can run now. `velox status` says whether anything waits.")
    first = turn.works[0]
    if _note_failure_to_start(home, instance, turn):
        return Look(reason="The last run did not start.")
    is_new_sale = turn.stage.name.startswith("extract_") and not instance.has_dynamic_partition(
        str(SALES.name), str(first.partition)
    )
    return Look(turn, backfill=bool(first.last_partition) or len(turn.works) > 1 or is_new_sale)


def _note_failure_to_start(home: Home, instance: dg.DagsterInstance, turn: Turn) -> bool:
    """A run that fails before it keeps its own record would be launched again and again, with nobody told."""
    for run in instance.get_runs(limit=1):
        was_ours = AUTOMATIC.items() <= run.tags.items() or "dagster/backfill" in run.tags
        if was_ours and run.status == _STATUS.FAILURE and not attempts.has_run(home.db, run.run_id):
            problem = f"Its run did not start. Dagster's UI says why, under the run {run.run_id[:8]}."
            for work in turn.works:
                attempts.end(home.db, attempts.begin(home.db, turn.stage.name, work.inputs, run.run_id), problem)
            tell_of_failure(home, turn.stage, turn.works[0], problem)
            return True
    return False


def _backfill_is_starting(instance: dg.DagsterInstance) -> bool:
    return any(
        time.time() - backfill.backfill_timestamp < _BACKFILL_START_S
        and not instance.get_run_ids(dg.RunsFilter.for_backfill(backfill.backfill_id), limit=1)
        for backfill in instance.get_backfills(limit=1)
        if backfill.backfill_end_timestamp is None
    )
