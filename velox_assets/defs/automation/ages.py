"""Checks on the age of the data. A freshness policy knows only when an asset was last built."""

import dagster as dg

from velox_assets.defs.calendar import built_date
from velox_assets.defs.resources import HomeResource
from velox_assets.upkeep.ages import old_champions, old_results


def _warning(lines: list[str]) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(passed=not lines, severity=dg.AssetCheckSeverity.WARN, metadata={"old": lines})


@dg.asset_check(asset="ratings", description="Every country whose results are followed has recent ones.")
def results_are_recent(home: HomeResource) -> dg.AssetCheckResult:
    return _warning(old_results(home, built_date(home)))


@dg.asset_check(asset="scores", description="Every champion has been challenged within a year.")
def champions_are_recent(home: HomeResource) -> dg.AssetCheckResult:
    return _warning(old_champions(home, built_date(home)))


CHECKS = [results_are_recent, champions_are_recent]
