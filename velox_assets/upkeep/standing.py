"""What is running, failed, stale or waiting, and what the user should do about it."""

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from velox_assets.storage import attempts
from velox_assets.storage.home import Home
from velox_assets.storage.media_records import is_gone
from velox_assets.storage.records import standing_rejects
from velox_assets.upkeep import inbox, notices
from velox_assets.upkeep.ages import old_champions, old_results
from velox_assets.upkeep.stages import STAGES, due_work
from velox_assets.upkeep.turns import is_held, is_left, retry_in, stopped_sensors

_SALES_NAMED = 3


@dataclass
class Standing:
    running: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    old: list[str] = field(default_factory=list)
    advice: str = ""


def standing(home: Home, *, daemon: bool) -> Standing:
    today = dt.date.today()
    now = Standing(waiting=_waiting_files(home), old=old_results(home, today) + old_champions(home, today))
    if daemon and not inbox.inbox_folder(home).is_dir():
        now.waiting.append("The inbox is not there. Connect its drive, or run `velox up` to make it.")
    now.failed = _by_reason(inbox.refused(home).items())
    busy = home.db.is_locked(attempts.CHANGING)
    running = {attempt.stage for attempt in attempts.unfinished(home.db)} if busy else set()
    retry, only_left = None, True
    for stage in {stage.name: stage for stage in STAGES}.values():
        if stage.name in running:
            now.running.append(stage.title)
        elif due := due_work(stage, home):
            spans = [work.span for work in due if work.span]
            named = ", ".join(spans[:_SALES_NAMED] + ["..."] * (len(spans) > _SALES_NAMED))
            now.stale.append(f"{stage.title} ({named})" if named else stage.title)
            for work in due:
                only_left &= is_left(home, stage, work)
                last = attempts.latest_at(home.db, stage.name, work.inputs, 1)
                if last and not last[0].succeeded:
                    now.failed.append(f"{stage.title}: {_gist(last[0].problem or attempts.STOPPED)}")
                    retry = retry or retry_in(home, stage, work)
    now.failed += _last_of(_set_aside(home))
    if problem := notices.trouble(home):
        now.failed.append(f"The webhook has notices waiting. {problem} Check VELOX_WEBHOOK_URL.")
    now.advice = _advice(home, now, retry, daemon=daemon, only_left=only_left)
    return now


def left_in_inbox(home: Home) -> list[str]:
    """A line for each reason that files of the inbox are not in the record."""
    dropped = [(file, reason) for file, reason in _set_aside(home) if inbox.is_in_inbox(home, file)]
    return _by_reason(inbox.refused(home).items()) + _last_of(dropped) + _waiting_files(home)


def _advice(home: Home, now: Standing, retry: dt.timedelta | None, *, daemon: bool, only_left: bool) -> str:
    if now.running:
        return "Wait: Velox is at work."
    if retry is not None:
        when = f"in {math.ceil(retry.total_seconds() / 60)} min" if retry else "at once"
        again = f" The daemon tries again {when}." if daemon else ""
        return f"The last good tables and scores stand. Mend the cause, and run `velox update`.{again}"
    if not now.stale:
        return "All is up to date, but for the files named." if now.failed or now.waiting else "All is up to date."
    if is_held(home):
        return "The tables are those of a past date. `velox update` returns to today."
    if not daemon:
        return "Run `velox update`, or `velox up` to keep it so."
    if stopped := [name for name in stopped_sensors(home) if name != "webhook"]:
        return f"Start the sensor {' and '.join(stopped)} in Dagster's UI, or run `velox update`."
    if only_left:
        return "The last try left this undone, and the daemon tries hourly. `velox update` tries now, and says why."
    return "Wait: the daemon is about to do it."


def _gist(problem: str) -> str:
    """A traceback is for Dagster's UI."""
    return " ".join(problem.partition("\nStack Trace:")[0].split())


def _set_aside(home: Home) -> list[tuple[str, str]]:
    """Deleting a bad file from the inbox is one way of seeing to it."""
    refused = ((file, reason) for file, row, reason in standing_rejects(home.db, everything=False) if row is None)
    return [(file, reason) for file, reason in refused if not (inbox.is_in_inbox(home, file) and is_gone(file))]


def _last_of(refused: list[tuple[str, str]]) -> list[str]:
    if not refused:
        return []
    file, reason = refused[-1]
    more = f" `velox rejects` lists it and {len(refused) - 1:,} more." if len(refused) > 1 else ""
    return [f"Set aside: {file}: {reason}{more}"]


def _waiting_files(home: Home) -> list[str]:
    waits = [(each.name, each.waits) for kind in inbox.FOLDERS for each in inbox.arrivals(home, kind) if each.waits]
    cure = f"Move it into one of the inbox's folders: {', '.join(inbox.FOLDERS.values())}."
    return _by_reason([*waits, *((name, cure) for name in inbox.strays(home))])


def _by_reason(files: Iterable[tuple[str, str]]) -> list[str]:
    names = defaultdict(list)
    for name, reason in files:
        names[reason].append(name)
    return [
        f"{first}{f' and {len(others):,} more' if others else ''}: {reason}"
        for reason, (first, *others) in names.items()
    ]
