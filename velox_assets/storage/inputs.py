"""Horses' takes of any medium, as the models read them. A pedigree counts as a medium with one take."""

from collections.abc import Sequence

import numpy as np

from velox_assets.storage.home import Home
from velox_assets.storage.media import load_walk_features
from velox_assets.storage.takes import PICTURE, load_take_features
from velox_ml.models.takes import Takes
from velox_ml.pedigree.features import VIEWS
from velox_ml.ratings.seasons import SOUTHERN_CURRENCIES, foaling_date

# A model of simulated horses must make no use of a real one, however alike they look.
_DATES = """
select take_id, taken, foaled, birth_year, coalesce(lots.currency, sales.currency) in %s as southern
from records.takes_in_use join records.lots using (sale, hip) join records.sales using (sale)
where medium = %s and take_id = any(%s) and (not %s or sha256 in (select sha256 from records.simulated_media))
"""


def load_takes(home: Home, medium: str, pose_model: str | None, take_ids: Sequence[Sequence[str]]) -> Takes:
    """The usable ones among each horse's takes."""
    owners = {take_id: row for row, own in enumerate(take_ids) for take_id in own}
    if medium == "pedigree":
        table = home.db.frame(
            "select * from published.pedigrees where known and young and take_id = any(%s) order by take_id",
            [list(owners)],
        )
        # A pedigree reads the same at any young age.
        found, ages = table["take_id"].tolist(), dict.fromkeys(owners, 0)
        views = {view: table[list(names)].to_numpy(np.float32) for view, names in VIEWS.items()}
    else:
        ages = {
            take.take_id: (take.taken - foaling_date(take.foaled, take.birth_year, southern=take.southern)).days
            for take in home.db.rows(_DATES, [tuple(SOUTHERN_CURRENCIES), medium, list(owners), home.settings.demo])
        }
        wanted = [take_id for take_id in owners if take_id in ages]
        if medium == "walk":
            walks = load_walk_features(home, pose_model, wanted)
            found, views = walks.walk_ids, walks.views
        else:
            found, views = load_take_features(home, medium, wanted)
    horse, age_days = (np.array([each[take_id] for take_id in found], dtype=int) for each in (owners, ages))
    return Takes(found, horse, len(take_ids), age_days, views)


def load_pictures(home: Home, take_ids: Sequence[str]) -> dict[str, bytes]:
    """A small JPEG of each take."""
    keys = home.db.rows("select take_id, key from records.takes_in_use where take_id = any(%s)", [list(take_ids)])
    return dict(home.store.each(lambda take: (take.take_id, home.store.read(f"{take.key}/{PICTURE}")), keys))
