"""The published marts, as the arrays that training takes."""

from dataclasses import dataclass

from velox_assets.storage.database import Database
from velox_assets.storage.registry import Provenance
from velox_ml.models.population import Population
from velox_ml.models.rules import TrainingRules
from velox_ml.ratings.rules import DISTANCE_CATEGORIES

# Folds are dealt once for all predictors, like cards, so that each has a fair share of every table's classes.
_POPULATION = """
with kinds as (
    select horse_id, bool_and(may_train) as free,
        concat(bool_or(elite), string_agg(concat(predictor, weight > 0), '' order by predictor)) as kind
    from published.populations group by horse_id
),
dealt as (
    select horse_id, row_number() over (order by horse_id) as number,
        row_number() over (order by free desc, kind, md5(%(seed)s || horse_id)) %% %(folds)s as fold
    from kinds
),
later_crops as (
    select coalesce(
        percentile_disc(0.8) within group (order by birth_year) filter (where predictor = 'overall'),
        percentile_disc(0.8) within group (order by birth_year)
    ) as born
    from published.populations where settled and elite is not null
)
select number, fold, coalesce(birth_year >= born, false) as later,
    dense_rank() over (order by sale_day) as sale_day, price, sale is not null as catalogued, settled,
    made_starts::int::float8 as made_starts, elite::int::float8 as elite, weight, may_train, held_out,
    extra_distance_m, (array_position(%(categories)s, distance_category) - 1)::float8 as distance_category, take_ids
from published.populations join dealt using (horse_id) cross join later_crops
where predictor = %(predictor)s order by number
"""


@dataclass(frozen=True)
class Members:
    horses: Population
    take_ids: list[list[str]]


def load_population(db: Database, predictor: str, rules: TrainingRules) -> Members:
    given = {"predictor": predictor, "seed": str(rules.seed), "folds": rules.folds}
    table = db.frame(_POPULATION, given | {"categories": list(DISTANCE_CATEGORIES)})
    take_ids = [ids.split() for ids in table.pop("take_ids")]
    return Members(Population(**{name: table[name].to_numpy() for name in table}), take_ids)


def keep_snapshot(db: Database, provenance: Provenance) -> None:
    """Keep the month's training table, in place of any earlier one of the same month."""
    db.execute(
        """delete from models.training_snapshots where predictor = %(predictor)s and month = %(month)s;
           insert into models.training_snapshots
           select predictor, %(month)s, %(as_of)s::date, horse_id, elite, rating, weight
           from published.training_table where predictor = %(predictor)s""",
        {"predictor": provenance.predictor, "month": provenance.month, "as_of": provenance.as_of},
    )
