"""What the daemon does next: the first stale stage, as `velox update` would, but never in a loop."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from velox_assets.storage import attempts
from velox_assets.storage.home import Home
from velox_assets.upkeep.inbox import SENSORS
from velox_assets.upkeep.stages import BY_NAME, STAGES, Stage, due_work
from velox_assets.upkeep.work import Work

_RETRY_AFTER = [dt.timedelta(minutes=minutes) for minutes in (0, 1, 10, 60)]
"""The wait after one failure in a row, two, and so on. Work that a successful run left also gets the last."""
# A run is mostly stopped by `velox down` or a shut lid, but now and then by its own use of memory.
_STOPS_TO_A_FAILURE = 3


@dataclass(frozen=True)
class Turn:
    stage: Stage
    works: Sequence[Work]


def next_turn(home: Home) -> Turn | None:
    """None where nothing is stale, and while a stage that failed waits: nothing after it may run."""
    stages = _stages_open(home)
    turn = _first_turn(home, stages)
    if turn and turn.stage.name == "inbox_media" and _media_await_scores(home):
        # On a sale's day clips never stop coming, and those that were taken must not wait for the last.
        return _first_turn(home, stages[stages.index(turn.stage) + 1 :]) or turn
    return turn


def may_run(home: Home, name: str) -> bool:
    """Whether a stage that had its turn still has, after a command that came between."""
    # Labels would publish whatever ratings that failed have left half built.
    rated = attempts.latest(home.db, "rate") if "rate" in BY_NAME[name].after else None
    return BY_NAME[name] in _stages_open(home) and (rated is None or rated.succeeded)


def stopped_sensors(home: Home) -> list[str]:
    """Those that the user has stopped in Dagster's UI. Dagster remembers that over a restart."""
    stopped = """select distinct instigator_body::jsonb #>> '{origin,job_name}' as name from dagster.instigators
                 where status = 'STOPPED' order by name"""
    return [row.name for row in home.db.rows(stopped)] if home.db.exists("dagster.instigators") else []


def _stages_open(home: Home) -> list[Stage]:
    """A folder whose sensor is stopped holds up nothing else."""
    stopped, held = stopped_sensors(home), is_held(home)
    unwatched = {f"inbox_{kind}" for kind, sensor in SENSORS.items() if sensor in stopped}
    stages = takewhile(lambda stage: not (held and stage.name == "rate"), STAGES)
    return [stage for stage in stages if stage.name not in unwatched]


def _first_turn(home: Home, stages: Sequence[Stage]) -> Turn | None:
    for stage in stages:
        due = [work for work in due_work(stage, home) if not is_left(home, stage, work)]
        if due:
            works = [work for work in due if not retry_in(home, stage, work)]
            return Turn(stage, works) if works else None
    return None


def _media_await_scores(home: Home) -> bool:
    taken, scored = (attempts.latest(home.db, name) for name in ("inbox_media", "score"))
    return bool(taken and scored and taken.attempt_id > scored.attempt_id)


def retry_in(home: Home, stage: Stage, work: Work) -> dt.timedelta:
    """How long work that has failed still waits."""
    tried = attempts.latest_at(home.db, stage.name, work.inputs, len(_RETRY_AFTER) * _STOPS_TO_A_FAILURE)
    failed = list(takewhile(lambda attempt: attempt.problem is not None, tried))
    stops = sum(attempt.problem == attempts.STOPPED for attempt in failed)
    strikes = min(len(failed) - stops + stops // _STOPS_TO_A_FAILURE, len(_RETRY_AFTER))
    return max(_RETRY_AFTER[strikes - 1] - failed[0].since, dt.timedelta()) if strikes else dt.timedelta()


def is_left(home: Home, stage: Stage, work: Work) -> bool:
    """Such as a provider's round during an outage, which holds up nothing else."""
    last = attempts.latest_at(home.db, stage.name, work.inputs, 1)
    return bool(last and last[0].still_due and last[0].since < _RETRY_AFTER[-1])


def set_hold(home: Home, *, held: bool) -> None:
    """While a user reads the tables of a past date, the daemon takes files in and rebuilds nothing."""
    home.db.execute("delete from velox.hold; insert into velox.hold select %s where %s", [dt.date.today(), held])


def is_held(home: Home) -> bool:
    return bool(home.db.value("select exists (select from velox.hold where made_on = %s)", [dt.date.today()]))
