-- Not every predictor learns from elite horses, or from media.
alter table models.versions
    alter elite drop not null,
    alter settled_elite drop not null,
    alter min_age_days drop not null,
    alter max_age_days drop not null,
    alter extractor drop not null,  -- several, with spaces between
    add passed boolean;  -- the gate's verdict; a user may promote against it

update models.versions
set passed = (predictor, version) in (select predictor, version from models.promotions)
where verdict is not null;

alter table models.promotions
    add moved_by text not null default 'gate' check (moved_by in ('gate', 'user', 'rollback'));

alter table models.scorings
    add versions jsonb not null default '{}',  -- of every champion that had a say
    add drift text;  -- how the sale's media differ from training, if they do

alter table models.scores
    add distance_category text,
    add missing text,
    add details jsonb;  -- what each part and base model made of the lot

update models.scores set missing = case when probability is null then 'walk photo cardio' else 'photo cardio' end;

-- A lineage is a set of clusters whose numbers have carried over from version to version.
create table models.cluster_names (
    lineage text not null,
    cluster integer not null,
    name text not null,
    primary key (lineage, cluster)
);

-- In the demo's home, the only files that its models may use.
create table records.simulated_media (sha256 text primary key);

insert into records.simulated_media
select distinct sha256 from records.media_files where replace(path, '\', '/') like '%/demo/stud/%';

drop view models.walk_ages;
drop table if exists published.filmed_horses, build.filmed_horses;
drop view if exists build.stg_walks;
