-- What a tote declared, per unit and with the stake. A pool over several races stands with its last.
create table records.dividends (
    date date not null,
    country text not null,
    race_key text not null,  -- as in records.results
    pool text not null,
    combination text not null,  -- as 2-4-3; empty where the whole pool was refunded
    dividend double precision not null,
    file_id bigint not null,
    file_row integer not null,
    loaded_at timestamptz not null default now()
);
create index on records.dividends (date, country, race_key, pool);

-- The money in a pool.
create table records.pools (
    date date not null,
    country text not null,
    race_key text not null,
    pool text not null,
    time timestamp,  -- of the snapshot; null for the final figures
    combination text not null,  -- empty for the pool's total
    amount double precision not null,
    file_id bigint not null,
    file_row integer not null,
    loaded_at timestamptz not null default now()
);
create index on records.pools (date, country, race_key, pool);

-- Earlier versions of corrected figures.
create table records.replaced_dividends (like records.dividends, replaced_by bigint not null, replaced_at timestamptz not null);
create table records.replaced_pools (like records.pools, replaced_by bigint not null, replaced_at timestamptz not null);

create table landing.dividends (like records.dividends);
alter table landing.dividends drop loaded_at;
create index on landing.dividends (file_id);
create table landing.pools (like records.pools);
alter table landing.pools drop loaded_at;
create index on landing.pools (file_id);
