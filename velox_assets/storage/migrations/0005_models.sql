-- Every date that ratings and labels were published for.
create table models.publications (
    as_of date not null,
    published_at timestamptz not null default now()
);

-- Decided when a horse is first seen and never again, so that a held-out horse trains nothing, ever.
create table models.holdout (
    key text primary key,  -- 'horse ID' for a career, 'foal KEY' for a lot
    held_out boolean not null,
    first_seen timestamptz not null default now()
);

-- What each month's training saw.
create table models.training_snapshots (
    predictor text not null,
    month date not null,
    as_of date not null,
    horse_id text not null,
    elite boolean not null,
    rating double precision not null,
    weight double precision not null,
    primary key (predictor, month, horse_id)
);

create view models.walk_ages as
select walk_id, sale, hip, taken - coalesce(foaled, make_date(birth_year, 4, 1)) as age_days
from records.walks_in_use join records.lots using (sale, hip);

-- A summary of MLflow's registry, for commands that only read.
create table models.versions (
    predictor text not null,
    version integer not null,
    alias text,
    as_of date not null,
    elite integer not null,  -- in its training table
    settled_elite integer not null,  -- that it could be tested on
    provisional boolean not null,
    simulated boolean not null,
    auc double precision,
    precision_top5 double precision,
    lift_top5 double precision,
    p_value double precision,
    verdict text,  -- the gate's reasons; null until it has judged
    recipe text not null,  -- a fingerprint of the rules and extractors that it was trained under
    training_table text not null,  -- a fingerprint of the horses that it was trained on
    target text not null,  -- what elite meant
    min_age_days integer not null,  -- a walk filmed outside these ages counts as missing
    max_age_days integer not null,
    extractor text not null,
    pose_model text,
    bundle_key text not null,
    run_id text not null,
    created_at timestamptz not null default now(),
    primary key (predictor, version),
    unique (predictor, alias)
);

-- MLflow keeps no history of an alias.
create table models.promotions (
    predictor text not null,
    version integer not null,
    promoted_at timestamptz not null default now(),
    foreign key (predictor, version) references models.versions
);

-- Append-only. A scoring covers one sale, and is added only when what would be said of it has changed.
create table models.scorings (
    scoring_id bigint generated always as identity primary key,
    sale text not null,
    predictor text not null,
    version integer not null,
    base_rate double precision not null,
    inputs text not null,
    scored_at timestamptz not null default now(),
    foreign key (predictor, version) references models.versions
);
create index on models.scorings (sale, scored_at);

-- A row for every lot that was then still in the sale.
create table models.scores (
    scoring_id bigint not null references models.scorings,
    hip text not null,
    sire text,
    dam text,
    sex text,
    probability double precision,  -- null where the lot had no walk that could be used
    low double precision,
    high double precision,
    walk_ids text not null,
    primary key (scoring_id, hip)
);
