-- The current version of every race: a row for each starter and non-starter.
-- It has no key or b-tree, which would double the time of a large import; records.races holds the key.
create table records.results (
    date date not null,
    country text not null,  -- racing code
    course text not null,
    race text not null,  -- its number or its off time
    race_key text not null,  -- course and race without spelling; with date and country, the race's key
    horse text,  -- as given, less its country suffix; null only where there is a source_id
    horse_suffix text,
    source_id text,
    source text not null,  -- whose ids source_id is one of
    sex text,  -- male or female
    birth_year integer,
    age integer,
    foaled date,
    sire text,
    dam text,
    position integer,  -- null unless finished; horses in a dead heat share one
    outcome text not null,  -- finished, non_finisher, disqualified or non_starter
    is_flat boolean not null,
    purse double precision,  -- the whole race's
    currency text,
    field_size integer not null,  -- starters in the whole race, which may be more than its rows
    race_class text,
    distance_m double precision,
    surface text,
    rail text,
    going text,
    number text,
    draw integer,
    jockey text,
    trainer text,
    weight_lb double precision,
    body_weight_lb double precision,
    official_rating double precision,
    gear text,
    running_positions text,
    time_s double precision,
    beaten_lengths double precision,  -- behind the winner
    speed_figure double precision,
    odds double precision,  -- decimal, stake included
    file_id bigint not null,
    file_row integer not null,
    loaded_at timestamptz not null default now()
);
create index on records.results using brin (date) with (autosummarize = on);

-- Earlier versions of corrected races.
create table records.replaced_results (
    like records.results,
    replaced_by bigint not null,  -- a file_id
    replaced_at timestamptz not null
);

-- A row for each race, void ones too, by which a later file's version is recognised.
create table records.races (
    date date not null,
    country text not null,
    race_key text collate "C" not null,
    source text not null,
    winner_key text,  -- tells the same race from another source, which names it differently
    digest bigint not null,  -- of its rows, in any order
    runners integer not null,  -- its rows in records.results; 0 for a void race
    starters integer not null,  -- of those rows
    field_size integer not null,
    purse double precision,
    currency text,
    file_id bigint not null,
    primary key (date, country, race_key)
);

create table records.sales (
    sale text primary key,
    date date not null,
    currency text  -- null where neither the catalogue nor the user says
);

create table records.lots (
    sale text not null references records.sales,
    hip text not null,  -- without leading zeros
    horse text,  -- as given, with any country suffix
    sex text check (sex in ('male', 'female')),
    birth_year integer not null,
    foaled date,
    sire text,
    dam text,
    status text check (status in ('sold', 'not_sold', 'out')),
    price double precision check (price is null or status = 'sold'),
    currency text,
    session text,
    consignor text,
    buyer text,
    file_id bigint not null,
    file_row integer not null,
    loaded_at timestamptz not null default now(),
    primary key (sale, hip)
);

-- Earlier versions of corrected lots.
create table records.replaced_lots (
    like records.lots,
    replaced_by bigint not null,
    replaced_at timestamptz not null
);

-- Rows on their way in. A crash empties the unlogged table; landing.races then shows what is missing.
create unlogged table landing.results (like records.results);
alter table landing.results drop loaded_at;
create table landing.races (like records.races);
-- What the suite of expectations judges a results file by.
create table landing.result_profiles (
    file_id bigint primary key,
    profile text not null  -- a JSON object
);
create table landing.lots (like records.lots);
alter table landing.lots drop loaded_at;
create index on landing.lots (file_id, hip);
