-- The country whose weight is 1, fixed at the first rating so that later imports rescale no label.
create table records.reference_country (
    only_row boolean primary key default true check (only_row),
    country text not null,
    chosen_at timestamptz not null default now()
);

-- The user's word on whether two descriptions are one horse. An undone decision is kept.
create table records.match_decisions (
    decision_id bigint generated always as identity primary key,
    match_id text not null,
    left_key text not null,
    right_key text not null,
    same boolean not null,
    decided_at timestamptz not null default now(),
    undone_at timestamptz
);
create unique index on records.match_decisions (match_id) where undone_at is null;

-- Every answer that a ratings provider has given. The latest up to the as-of date is the one used.
create table records.provider_ratings (
    foal_key text not null,
    answered_on date not null,
    sire text,
    dam text,
    birth_year integer,
    sex text,
    horse text,
    raw_rating double precision,
    starts integer not null,
    last_start date,
    avg_distance_m double precision,
    country text,
    file_id bigint not null,
    file_row bigint not null,
    loaded_at timestamptz not null default now(),
    primary key (foal_key, answered_on, file_id)
);
create table landing.provider_ratings (like records.provider_ratings);
alter table landing.provider_ratings drop loaded_at;

-- Who has been asked about and when, so that an interrupted round resumes.
create table landing.provider_questions (
    asked_on date not null,
    foal_key text not null,
    answer jsonb,  -- held until it is queued as a file; null too where the provider knows nothing
    primary key (asked_on, foal_key)
);
