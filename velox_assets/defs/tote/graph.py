"""The assets that bring in dividends and pools, by stage, and their checks."""

from velox_assets.defs.tote import figures

ASSETS = {
    "land_dividends": [figures.landed_dividends],
    "publish_dividends": [figures.dividends],
    "land_pools": [figures.landed_pools],
    "publish_pools": [figures.pools],
}
CHECKS = [figures.dividends_are_plausible, figures.pools_are_plausible]
