-- What reading a queued video or keypoint file showed.
create table landing.media (
    file_id bigint primary key references landing.files on delete cascade,
    is_video boolean not null,
    frames integer not null,
    fps double precision,  -- a video's own
    tagged date,  -- the date in a video's own tag
    placed_share double precision,  -- of a keypoint file's points
    top_likelihood double precision
);

create table records.media_files (
    file_id bigint primary key,
    sale text not null,
    hip text not null,
    path text not null,
    take text not null,  -- the stem that a video shares with its keypoint file
    sha256 text not null,
    is_video boolean not null,
    frames integer not null,
    fps double precision,
    tagged date,
    stated_fps double precision,  -- these two are the user's word, and outrank the file's
    stated_taken date,
    loaded_at timestamptz not null default now()
);
create index on records.media_files (sale, hip);

-- A row per take: a video, its keypoint file, or both.
create table records.walks (
    walk_id text primary key,  -- a hash of the lot and of all that its features are made from
    sale text not null,
    hip text not null,
    taken date,  -- null where it is the sale's, which a later catalogue may correct
    file text not null,
    video_sha256 text,
    keypoints_sha256 text,
    fps double precision,  -- null for a keypoint file alone, unless stated
    stated_fps double precision,
    check (video_sha256 is not null or keypoints_sha256 is not null)
);
create index on records.walks (sale, hip);

create table records.pose_models (
    pose_model text primary key,  -- a hash of its settings and weights
    trained_at timestamptz not null default now(),
    in_use boolean not null,
    trained_on text not null,
    frames integer not null,
    epochs integer not null
);
create unique index on records.pose_models (in_use) where in_use;

-- A new extractor's row replaces the old one's.
create table records.walk_features (
    walk_id text not null references records.walks on delete cascade,
    pose_model text not null,  -- empty where the walk brought its own keypoints
    extractor text not null,
    usable boolean not null,
    reason text check ((reason is null) = usable),
    key text not null,  -- its folder in the store
    primary key (walk_id, pose_model)
);

create view records.walks_in_use as
select
    walks.walk_id,
    walks.sale,
    walks.hip,
    coalesce(walks.taken, sales.date) as taken,
    walks.file,
    walks.video_sha256,
    walks.keypoints_sha256,
    walks.fps,
    walks.stated_fps,
    coalesce(features.usable, false) as usable,
    case
        when features.walk_id is not null then features.reason
        when walks.keypoints_sha256 is null and pose.pose_model is null
            then 'It has no keypoint file, and there is no pose model: run `velox pose train`.'
        else 'It has not been processed yet: run `velox update`.'
    end as reason,
    features.key
from records.walks
join records.sales on sales.sale = walks.sale
left join records.pose_models as pose on pose.in_use
left join records.walk_features as features
    on features.walk_id = walks.walk_id
    and features.pose_model = case when walks.keypoints_sha256 is null then pose.pose_model else '' end;
