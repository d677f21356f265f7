with classed as (
    select
        *,
        case predictor when 'distance' then extra_distance_m > 0 else elite end as sought,
        case predictor when 'distance' then may_train else weight > 0 end as trains
    from {{ ref('populations') }}
)

select
    predictor,
    count(*)::integer as horses,
    count(sought) filter (where settled)::integer as settled,
    count(*) filter (where settled and sought)::integer as settled_elite,
    count(*) filter (where trains and sought)::integer as elite,
    count(*) filter (where trains and not sought)::integer as others,
    count(avg_distance_m) filter (where may_train)::integer as with_distance,
    md5(coalesce(string_agg(concat(horse_id, sought, trains, settled), ',' order by horse_id)
        filter (where sought is not null), '')) as digest
from classed
group by predictor
