"""The published marts and the walks' features, as the arrays that training takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velox_assets.storage.home import Home
from velox_assets.storage.media import load_walk_features
from velox_assets.storage.registry import Provenance
from velox_ml.models.population import Population, one_take_each
from velox_ml.video.features import WalkFeatures


@dataclass(frozen=True)
class TrainingData:
    provenance: Provenance
    horses: Population
    walk_ids: list[list[str]]
    views: dict[str, np.ndarray]


def load_takes(home: Home, pose_model: str | None, takes: Sequence[Sequence[str]]) -> WalkFeatures:
    """The features of every take of some horses."""
    return load_walk_features(home, pose_model, [walk_id for own in takes for walk_id in own])


def load_training_data(home: Home, provenance: Provenance) -> TrainingData:
    table = home.db.frame(
        """select coalesce(birth_year, 0) as crop, dense_rank() over (order by sale_day) as sale_day, price, settled,
                  made_starts::int::float8 as made_starts, filmed.elite::int::float8 as elite,
                  coalesce(weight, 0) as weight, may_train, held_out, walk_ids
           from published.filmed_horses as filmed
           left join published.training_table as training
               on training.horse_id = filmed.horse_id and predictor = %s
           order by filmed.horse_id""",
        [provenance.predictor],
    )
    takes = [ids.split() for ids in table.pop("walk_ids")]
    horses = Population(**{name: table[name].to_numpy() for name in table})
    return TrainingData(provenance, horses, takes, one_take_each(load_takes(home, provenance.pose_model, takes), takes))


def keep_snapshot(home: Home, provenance: Provenance) -> None:
    """Keep the month's training table, in place of any earlier one of the same month."""
    home.db.execute(
        """delete from models.training_snapshots where predictor = %(predictor)s and month = %(month)s;
           insert into models.training_snapshots
           select predictor, %(month)s, %(as_of)s::date, horse_id, elite, rating, weight
           from published.training_table where predictor = %(predictor)s""",
        {"predictor": provenance.predictor, "month": provenance.month, "as_of": provenance.as_of},
    )
