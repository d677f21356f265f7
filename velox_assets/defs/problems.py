"""What went wrong in a run, in the user's terms."""

from collections.abc import Sequence

import dagster as dg

from velox_assets.defs.gatekeeping import SUITE_CHECK
from velox_assets.errors import VeloxError
from velox_assets.storage.attempts import STOPPED

_INTERRUPTIONS = ("KeyboardInterrupt", "DagsterExecutionInterruptedError")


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
    for event in failures:
        error = getattr(event.event_specific_data, "error", None)
        if error is None or (event.is_run_failure and problems):
            continue
        while error.cause and error.cls_name != VeloxError.__name__:
            error = error.cause
        if error.cls_name in _INTERRUPTIONS:
            return [STOPPED]
        is_ours = error.cls_name == VeloxError.__name__
        problems.append(error.message.split(": ", 1)[-1].strip() if is_ours else error.to_string())
    return list(dict.fromkeys(problems)) or ["Dagster's UI has the run's events: `velox up`."]
