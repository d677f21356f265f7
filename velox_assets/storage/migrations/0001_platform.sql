create schema velox;
create schema landing;    -- files that are being audited
create schema records;    -- the facts
create schema build;      -- derived tables, rebuilt whole; dbt works here
create schema published;  -- the last build that passed its tests; commands read here
create schema models;     -- versions, promotions and scores
create schema dagster;    -- these two are managed by their libraries
create schema mlflow;

create table velox.migrations (
    version integer primary key,
    applied_at timestamptz not null default now()
);

-- Every file that a user has asked to import, and how far it has come.
create table landing.files (
    file_id bigint generated always as identity primary key,
    kind text not null,
    path text not null,
    sha256 text not null,
    options jsonb not null,
    status text not null default 'waiting'
        check (status in ('waiting', 'landed', 'accepted', 'published', 'set_aside')),
    queued_at timestamptz not null default now(),
    unique (kind, sha256, options)
);
create index on landing.files (kind, status);

create table landing.rejects (
    file_id bigint not null references landing.files on delete cascade,
    "row" bigint,  -- null where the whole file was set aside
    reason text not null
);
create index on landing.rejects (file_id);
