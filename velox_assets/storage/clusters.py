"""A champion's clusters: how many lots each holds, what those became, and the user's names for them."""

from typing import Any

from velox_assets.errors import VeloxError
from velox_assets.storage.bundles import load_bundle
from velox_assets.storage.home import Home
from velox_assets.storage.scores import LATEST_SCORINGS
from velox_assets.storage.versions import working_champions
from velox_ml.clustering.scenes import Clusters
from velox_ml.models.predictors import CARDIO

COLUMNS = ["cluster", "name", "lots", "labelled", "elite_rate", "avg_distance_m"]


def champions_clusters(home: Home, predictor: str) -> Clusters:
    champion = working_champions(home.db).get(predictor)
    if champion is None:
        raise VeloxError(f"{predictor} has no champion, and so no clusters. `velox models needs` says why.")
    return load_bundle(home, champion).parts[predictor].clusters


def cluster_names(home: Home, lineage: str) -> dict[int, str]:
    return dict(home.db.rows("select cluster, name from models.cluster_names where lineage = %s", [lineage]))


def name_cluster(home: Home, predictor: str, cluster: int, name: str) -> None:
    clusters = champions_clusters(home, predictor)
    if not 0 <= cluster < len(clusters.centres):
        raise VeloxError(f"{predictor} has no cluster {cluster}. `velox models clusters {predictor}` lists them.")
    home.db.execute(
        """insert into models.cluster_names values (%s, %s, %s)
           on conflict (lineage, cluster) do update set name = excluded.name""",
        [clusters.lineage, cluster, name],
    )


def describe_clusters(home: Home, predictor: str) -> list[Any]:
    clusters = champions_clusters(home, predictor)
    return home.db.rows(
        f"""with members as (
               select (details -> 'clusters' ->> %(predictor)s)::int as cluster, label, avg_distance_m
               from ({LATEST_SCORINGS}) as latest
               join models.scores using (scoring_id)
               left join published.lot_outcomes using (sale, hip)
               left join published.ratings using (horse_id)
           )
           select numbers.cluster, name, count(members.cluster) as lots, count(label) as labelled,
               avg((label = 'elite')::int)::float8, avg(avg_distance_m) filter (where label is not null) as distance
           from generate_series(0, %(count)s - 1) as numbers (cluster)
           left join members using (cluster)
           left join models.cluster_names as names on (lineage, names.cluster) = (%(lineage)s, numbers.cluster)
           group by numbers.cluster, name order by numbers.cluster""",
        {"predictor": predictor, "count": len(clusters.centres), "lineage": clusters.lineage},
    )


def cardio_types(home: Home) -> dict[int, str]:
    """Each type of the cardio champion by its name, or by its number until it has one."""
    if CARDIO not in working_champions(home.db):
        return {}
    clusters = champions_clusters(home, CARDIO)
    return {number: str(number) for number in range(len(clusters.centres))} | cluster_names(home, clusters.lineage)
