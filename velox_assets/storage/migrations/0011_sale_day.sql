-- Append-only, like scores, so that what a lot was expected to fetch on any day can be read again.
create table models.price_estimates (
    estimate_id bigint generated always as identity primary key,
    sale text not null,
    inputs text not null,
    sources text[] not null,  -- the earlier sales
    prices integer not null,  -- in those; 0 where too few are left to go by
    familiar boolean not null,  -- whether most lots' sessions have an earlier edition
    made_at timestamptz not null default now()
);
create index on models.price_estimates (sale, made_at);

create table models.expected_prices (
    estimate_id bigint not null references models.price_estimates,
    hip text not null,
    expected double precision not null,
    low double precision not null,
    high double precision not null,
    primary key (estimate_id, hip)
);

-- How a walk was filmed, where no pose model could say.
create table records.walk_verdicts (
    walk_id text primary key references records.walks on delete cascade,
    retake text,  -- why it must be filmed again; null if it need not be
    picture text  -- its key in the store
);
