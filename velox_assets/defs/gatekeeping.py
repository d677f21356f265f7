"""The blocking check that every kind of imported file passes through."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import dagster as dg

from velox_assets.defs.resources import HomeResource
from velox_assets.storage.home import Home
from velox_assets.storage.intake import queued_files, set_aside, set_status
from velox_expectations.audit import audit_files

if TYPE_CHECKING:
    import pandas as pd

SUITE_CHECK = "great_expectations"


def suite_check(
    landed: dg.AssetsDefinition,
    kind: str,
    profile: Callable[[Home], "pd.DataFrame"],
    suite: Callable[[], Sequence[Any]],
) -> dg.AssetChecksDefinition:
    """A check that runs `suite` on `profile`, which has a row for each landed file of the kind.

    Files that fail are set aside and fail the check. The others stay landed, so the stage is still due,
    and are accepted when the check next passes. Only accepted files may be published.
    """

    @dg.asset_check(
        asset=landed,
        name=SUITE_CHECK,
        blocking=True,
        compute_kind="greatexpectations",
        description=f"Each landed {kind} file is plausible, or is set aside and blocks no other.",
    )
    def check(home: HomeResource) -> dg.AssetCheckResult:
        paths = {file.file_id: file.path for file in queued_files(home.db, kind, "landed")}
        if not paths:
            return dg.AssetCheckResult(passed=True, metadata={"files": 0})
        table = profile(home)
        table = table[table["file_id"].isin(paths)]
        failures = dict.fromkeys(
            paths.keys() - set(table["file_id"]),
            "No row could be used. Correct the rows, and import it again.",
        )
        metadata: dict[str, Any] = {"files": len(paths)}
        if len(table):
            audit = audit_files(table, suite())
            failures |= audit.failures
            metadata["expectations"] = audit.expectations
        if failures:
            set_aside(home.db, failures)
            metadata["set aside"] = {paths[file_id]: why for file_id, why in list(failures.items())[:50]}
        else:
            set_status(home.db, paths, "accepted")
        return dg.AssetCheckResult(passed=not failures, metadata=metadata)

    return check
