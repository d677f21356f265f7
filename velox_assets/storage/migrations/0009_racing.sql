-- The countries whose cards have been priced. While there are none, no race model is trained.
create table models.race_countries (country text primary key);

-- Every version of every workout. Of a horse's over one distance on one day, the latest file's is used.
create table records.workouts (
    date date not null,
    horse text,
    source_id text,
    course text,
    surface text,
    going text,
    distance_m double precision not null,
    time_s double precision not null,
    file_id bigint not null,
    file_row bigint not null,
    loaded_at timestamptz not null default now()
);
create index on records.workouts (date);

create table landing.workouts (like records.workouts);
alter table landing.workouts drop loaded_at;

-- What the record held when each version of the race model was trained.
create table models.race_versions (
    version integer primary key,
    races integer not null,
    last_race date not null
);
