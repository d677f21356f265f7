"""Scoring a sale, from the store's features to every champion's figures."""

from pathlib import Path

from benchmarks.table.stopwatch import timed
from velox_assets.defs.scoring.sale import score_sale
from velox_assets.settings import load_settings
from velox_assets.storage.bundles import load_bundle
from velox_assets.storage.home import Home
from velox_assets.storage.versions import working_champions


def score(demo: str, sale: str) -> None:
    home = Home(load_settings(demo=True, home=Path(demo)))
    bundles = {name: load_bundle(home, champion) for name, champion in working_champions(home.db).items()}
    score_sale(home, "demo", bundles, "overall")
    timed(lambda: score_sale(home, sale, bundles, "overall"))
