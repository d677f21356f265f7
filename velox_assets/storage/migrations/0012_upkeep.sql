-- Every run of a stage of the graph, whoever launched it.
create table velox.attempts (
    attempt_id bigint generated always as identity primary key,
    stage text not null,
    inputs text not null,  -- a fingerprint of the work
    run_id text not null,  -- Dagster's
    started_at timestamptz not null default now(),
    ended_at timestamptz,
    problem text,  -- null where it succeeded
    still_due boolean not null default false  -- it succeeded, and the same work was left
);
create index on velox.attempts (stage, attempt_id);
create index on velox.attempts (attempt_id) where ended_at is null;

-- The files of the inbox that have been taken, as they then were.
create table landing.inbox (
    name text primary key,  -- relative to the inbox
    stamp text not null,
    problem text,  -- why it could not be queued
    taken_on date not null
);

-- Has a row on the day of an update for a past date, which the daemon must not undo.
create table velox.hold (made_on date not null);

-- What the webhook has yet to be told.
create table velox.notices (
    notice_id bigint generated always as identity primary key,
    body jsonb not null,
    made_at timestamptz not null default now(),
    tried_at timestamptz,
    problem text
);
