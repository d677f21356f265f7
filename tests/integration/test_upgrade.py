"""Homes as earlier releases left them."""

from old_home import BACKUP, assert_says_the_same

from velox_assets.storage import schema

FIRST_RELEASE = """
insert into records.sales values ('autumn', '2024-09-09', 'USD');
insert into records.lots (sale, hip, sex, birth_year, sire, dam, file_id, file_row)
values ('autumn', '1', 'male', 2023, 'Sire', 'One', 1, 2), ('autumn', '2', 'female', 2023, 'Sire', 'Two', 1, 3);
insert into models.versions (
    predictor, version, alias, as_of, elite, settled_elite, provisional, simulated, auc, verdict, recipe,
    training_table, target, min_age_days, max_age_days, extractor, bundle_key, run_id
)
select 'biomechanics', version, alias, '2024-09-01', 40, 50, true, false, 0.7, 'Judged.', 'r', 't',
    'a rating of 3 with 3 starts', 200, 800, 'mobilenetv3-small-1', 'key', 'run'
from (values (1, 'champion'), (2, null)) as trained (version, alias);
insert into models.promotions values ('biomechanics', 1);
insert into models.scorings (sale, predictor, version, base_rate, inputs, scored_at)
values ('autumn', 'biomechanics', 1, 0.05, 'i', '2024-09-08');
insert into models.scores
values (1, '1', 'Sire', 'One', 'male', null, null, null, ''), (1, '2', 'Sire', 'Two', 'female', 0.1, 0.05, 0.2, 'w');
create table published.lot_outcomes (sale text, hip text, horse_id text);
"""
HISTORY = (
    "models.versions",
    "models.promotions",
    "models.scorings",
    "models.scores",
    "records.walk_features",
    "mlflow.model_versions",
    "mlflow.registered_model_aliases",
)


def test_a_home_of_0_2_0_opens_whole_and_its_update_trains_and_extracts_nothing(velox, monkeypatch):
    def history(db):
        return {table: sorted(map(repr, db.rows(f"table {table}"))) for table in HISTORY}

    released = {number: sql for number, sql in schema.migrations().items() if number <= 11}
    with monkeypatch.context() as release:
        release.setattr(schema, "migrations", lambda: released)
        velox("restore", BACKUP)
        db = velox.home.db
    assert schema.applied_versions(db) == released.keys()
    before, runs = history(db), set(db.rows("select run_id, status from dagster.runs"))
    assert all(before.values())

    assert_says_the_same(velox)
    assert schema.applied_versions(db) == schema.migrations().keys()
    said = velox("update").stderr
    assert "Training" not in said
    assert "Extracting" not in said
    assert_says_the_same(velox)
    assert history(db) == before
    assert runs < set(db.rows("select run_id, status from dagster.runs"))


def test_the_first_releases_versions_and_scores_read_as_before_and_it_updates(velox, monkeypatch):
    first = {number: sql for number, sql in schema.migrations().items() if number <= 5}
    with monkeypatch.context() as release:
        release.setattr(schema, "migrations", lambda: first)
        velox.home.db.execute(FIRST_RELEASE)

    def said(*options):
        rows = velox.table("shortlist", "autumn", *options)
        return [(row["hip"], row["probability"], row["lift"], row["missing"], row["model_version"]) for row in rows]

    then = [("2", 0.1, 2.0, "photo cardio", 1), ("1", None, None, "walk photo cardio", None)]
    assert said() == said("--as-of", "2024-09-10") == then
    assert "velox update" in velox("shortlist", "autumn").stderr
    assert [(row["version"], row["alias"]) for row in velox.table("models", "list")] == [(1, "champion"), (2, None)]
    assert velox.home.db.rows("select passed from models.versions order by version") == [(True,), (False,)]
    velox("update")
    assert said() == then
