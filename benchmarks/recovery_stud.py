"""The least simulated stud that reaches extraction, a promotion and scores, and what a home made of it holds."""

import datetime as dt
import json
from pathlib import Path

import numpy as np

from velox_assets.demo.breeding import breed
from velox_assets.demo.racing import race
from velox_assets.demo.walks import write_walk
from velox_assets.storage.home import Home
from velox_assets.storage.store import content_hash

# So few horses pass only a lax gate.
SETTINGS = """
[labels]
elite_rating = 1.5

[training]
gate_p = 0.4
gate_min_elite = 3
"""
RESULTS = ("import", "results", "results")
CATALOGUE = ("import", "catalogue", "lots.csv", "--sale", "autumn", "--date", "2021-09-10")
WALKS = ("import", "media", "walks", "--sale", "autumn")
UPDATE = ("update",)
COMMANDS = (RESULTS, CATALOGUE, WALKS, UPDATE)
"""To be run in the stud's folder."""

# Times and MLflow's ids differ from run to run, and a kill leaves gaps in serial numbers.
_VARYING = """
select format('%I.%I', table_schema, table_name), array_agg(column_name::text) filter (
    where data_type = 'timestamp with time zone' or column_name in ('run_id', 'bundle_key'))
from information_schema.columns
where table_schema in ('records', 'published', 'models') or (table_schema, table_name) = ('landing', 'files')
group by 1
"""
_SERIALS = {
    "file_id": "select file_id, path from landing.files",
    "scoring_id": "select scoring_id, rank() over (order by scoring_id desc) from models.scorings",
    "estimate_id": "select estimate_id, rank() over (order by estimate_id desc) from models.price_estimates",
}
_REGISTRY = """
select versions.name, version, alias, runs.status from mlflow.model_versions as versions
left join mlflow.registered_model_aliases using (name, version)
full join (select * from mlflow.runs where lifecycle_stage = 'active') as runs on run_uuid = run_id
"""


def write_stud(folder: Path) -> None:
    """Every career is over, so the day on which it is imported changes no label."""
    rng = np.random.default_rng(0)
    foals = breed({"GB": 150}, range(2014, 2021), 1.0, rng)
    races = race(foals[foals["birth_year"] < 2020], dt.date(2022, 12, 31), rng)
    (folder / "results").mkdir(parents=True)
    for late, half in races.groupby(races["date"].dt.year > 2019):
        half.to_csv(folder / "results" / f"{'late' if late else 'early'}.csv", index=False)
    lots = foals[foals["birth_year"] == 2020][:20].assign(hip=range(1, 21))
    lots[["hip", "sex", "sire", "dam", "birth_year"]].to_csv(folder / "lots.csv", index=False)
    (folder / "walks").mkdir()
    for hip in (1, 2):
        write_walk(folder / "walks" / f"Hip {hip}.mp4", trace=0.0, backdrop=0, seed=hip, keypoints="tracked")


def contents(home: Home) -> dict[str, list[str]]:
    """Every row of the record, the published tables and the registry, and every imported or extracted file."""
    serials = {column: dict(home.db.rows(sql)) for column, sql in _SERIALS.items()}

    def spelt(row: dict) -> str:
        return json.dumps({name: serials[name][value] if name in serials else value for name, value in row.items()})

    held = {
        table: [
            spelt(row) for (row,) in home.db.rows(f"select to_jsonb(t) - %s::text[] from {table} t", [varying or []])
        ]
        for table, varying in home.db.rows(_VARYING)
    }
    # A log, to which a step that is run again adds the same line again.
    held["models.publications"] = list(set(held["models.publications"]))
    held["mlflow"] = [json.dumps(row) for row in home.db.rows(_REGISTRY)]
    files = [file.key for folder in ("originals", "walks") for file in home.store.keys(folder)]
    held["store"] = [f"{key} {content_hash(home.store.local_path(key))}" for key in files]
    return {name: sorted(rows) for name, rows in held.items()}
