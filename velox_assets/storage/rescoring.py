"""What a promotion changed: the lots that moved most, and the horses on the edges of the training table."""

from typing import Any

from velox_assets.storage.home import Home
from velox_assets.storage.scores import LATEST_SCORINGS

MOVERS = ["sale", "hip", "sire", "dam", "before", "probability", "change", "version_before", "model_version"]
EDGES = ["edge", "sale", "hip", "horse", "rating", "probability", "lift"]


def biggest_movers(home: Home, top: int, sale: str | None = None) -> list[Any]:
    """Each sale's latest scores against its last from another version."""
    return home.db.rows(
        f"""select latest.sale, now.hip, now.sire, now.dam, was.probability as before, now.probability,
                now.probability - was.probability as change,
                earlier.predictor || ' ' || earlier.version as version_before,
                latest.predictor || ' ' || latest.version as model_version
            from ({LATEST_SCORINGS}) as latest
            cross join lateral (
                select * from models.scorings
                where sale = latest.sale and (predictor, version) <> (latest.predictor, latest.version)
                order by scoring_id desc limit 1
            ) as earlier
            join models.scores as now on now.scoring_id = latest.scoring_id
            join models.scores as was on (was.scoring_id, was.hip) = (earlier.scoring_id, now.hip)
            where latest.sale = coalesce(%s, latest.sale) and now.probability <> was.probability
            order by abs(now.probability - was.probability) desc, latest.sale, now.hip limit %s""",
        [sale, top],
    )


def edge_cases(home: Home) -> list[Any]:
    """Horses just short of elite, and as many just above the table's bottom group. Neither kind is in the table."""
    if not home.db.exists("published.predictor_counts"):
        return []
    return home.db.rows(
        f"""with scored as (
                select distinct on (horse_id) latest.predictor, sale, hip, horse, rating, probability,
                    probability / base_rate as lift
                from ({LATEST_SCORINGS}) as latest
                join models.scores using (scoring_id)
                join published.lot_outcomes as lots using (sale, hip)
                join published.ratings using (horse_id)
                where label = 'non_elite' and probability is not null order by horse_id, sale_date, sale, hip
            ),
            bottom as (
                select predictor, max(rating) as best from published.training_table where not elite group by predictor
            ),
            outside as (select scored.* from scored join bottom using (predictor) where rating > best),
            nearly as (select * from outside where rating >= %(nearly)s),
            barely as (
                select * from outside where rating < %(nearly)s
                order by rating, sale, hip limit (select count(*) from nearly)
            )
            select edge, sale, hip, horse, rating, probability, lift
            from (select 'nearly elite' as edge, * from nearly union all select 'nearly bottom', * from barely) as edges
            order by rating desc, sale, hip""",
        {"nearly": home.settings.labels.elite_rating * 5 / 6},
    )
