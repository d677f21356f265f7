"""What went wrong in a run, in the user's terms."""

from collections.abc import Sequence

import dagster as dg

from velox_assets.defs.gatekeeping import SUITE_CHECK
from velox_assets.errors import VeloxError
from velox_assets.storage.attempts import STOPPED

_INTERRUPTIONS = ("KeyboardInterrupt", "DagsterExecutionInterruptedError")


def _names_of(kind: type) -> set[str]:
    """An event keeps only the name of an error's class."""
    return {kind.__name__}.union(*map(_names_of, kind.__subclasses__()))


def problems_of(events: Sequence[dg.DagsterEvent]) -> list[str]:
    """None for a run that succeeded, or in which a suite only set files aside: `velox rejects` tells of those."""
    failures = [event for event in events if event.is_failure or event.event_type == dg.DagsterEventType.RUN_CANCELED]
    if not failures:
        return []
    checks = [
        event.asset_check_evaluation_data
        for event in events
        if event.event_type == dg.DagsterEventType.ASSET_CHECK_EVALUATION
    ]
    failed = [check for check in checks if not check.passed and check.severity == dg.AssetCheckSeverity.ERROR]
    if failed and all(check.check_name == SUITE_CHECK for check in failed):
        return []
    problems = [f"The check {check.check_name} of {check.asset_key.to_user_string()} failed." for check in failed]
    ours = _names_of(VeloxError)
    for event in failures:
        error = getattr(event.event_specific_data, "error", None)
        if error is None or (event.is_run_failure and problems):
            continue
        while error.cause and error.cls_name not in ours:
            error = error.cause
        if error.cls_name in _INTERRUPTIONS:
            return [STOPPED]
        problems.append(error.message.split(": ", 1)[-1].strip() if error.cls_name in ours else error.to_string())
    return list(dict.fromkeys(problems)) or ["Dagster's UI has the run's events: `velox up`."]
