alter table landing.media
    add column medium text not null default 'walk',
    add column shorter_side_px integer;  -- of a photo

alter table records.media_files
    add column medium text not null default 'walk' check (medium in ('walk', 'photo', 'cardio'));

-- A row per distinct photo or scan of a lot. A walk may be two files, and is in records.walks.
create table records.takes (
    take_id text primary key,  -- a hash of the lot and of all that its features are made from
    medium text not null check (medium in ('photo', 'cardio')),
    sale text not null,
    hip text not null,
    taken date,  -- null where it is the sale's, which a later catalogue may correct
    file text not null,
    sha256 text not null,
    stated_fps double precision
);
create index on records.takes (sale, hip);

-- A new extractor's row replaces the old one's.
create table records.take_features (
    take_id text primary key references records.takes on delete cascade,
    extractor text not null,
    usable boolean not null,
    reason text check ((reason is null) = usable),
    key text not null,  -- its folder in the store
    measures jsonb not null  -- body proportions or heart rate, by name; one that is not known is absent
);

create view records.takes_in_use as
select
    'walk' as medium, walk_id as take_id, sale, hip, taken, file, usable, reason, key,
    coalesce(video_sha256, keypoints_sha256) as sha256
from records.walks_in_use
union all
select
    takes.medium,
    takes.take_id,
    takes.sale,
    takes.hip,
    coalesce(takes.taken, sales.date),
    takes.file,
    coalesce(features.usable, false),
    case
        when features.take_id is null then 'It has not been processed yet: run `velox update`.'
        else features.reason
    end,
    features.key,
    takes.sha256
from records.takes
join records.sales on sales.sale = takes.sale
left join records.take_features as features on features.take_id = takes.take_id;
