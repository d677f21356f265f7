"""The assets, checks and stages that bring in dividends and pools."""

from velox_assets.defs.stages import Stage, files_in
from velox_assets.defs.tote import figures

STAGES_OF = {
    kind: [
        Stage(f"land_{kind}", f"Reading {kind}", [landed], files_in(kind, "waiting", "landed")),
        Stage(f"publish_{kind}", f"Recording {kind}", [published], files_in(kind, "accepted")),
    ]
    for kind, landed, published in [
        ("dividends", figures.landed_dividends, figures.dividends),
        ("pools", figures.landed_pools, figures.pools),
    ]
}

CHECKS = [figures.dividends_are_plausible, figures.pools_are_plausible]
STAGES = [stage for stages in STAGES_OF.values() for stage in stages]
