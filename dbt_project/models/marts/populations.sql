with parts as (
    select predictor, horse_id, sale, hip, sale_day, take_ids, true as sampled from {{ ref('int_measured_horses') }}
    union all
    select 'pedigree', horse_id, sale, hip, sale_day, take_id, sampled from {{ ref('int_bred_horses') }}
),

members as (
    select * from parts
    union all
    (
        select distinct on (horse_id) 'distance', horse_id, sale, hip, sale_day, '', sampled
        from parts
        where predictor in ('overall', 'pedigree')
        order by horse_id, predictor
    )
),

described as (
    select
        members.predictor,
        members.horse_id,
        members.sale,
        members.hip,
        members.sale_day,
        members.take_ids,
        coalesce(lots.birth_year, labels.birth_year) as birth_year,
        lots.price,
        members.sampled and coalesce(lots.settled, crops.country is not null) as settled,
        lots.made_starts,
        labels.label = 'elite' as elite,
        coalesce(training.weight, 0) as weight,
        holdout.may_train,
        holdout.held_out,
        case when labels.label is not null then labels.avg_distance_m end as avg_distance_m,
        case when labels.label is not null then labels.distance_category end as distance_category
    from members
    join {{ ref('int_holdout') }} as holdout using (horse_id)
    left join {{ ref('lot_outcomes') }} as lots using (sale, hip)
    left join {{ ref('labels') }} as labels on labels.horse_id = members.horse_id
    left join {{ ref('training_table') }} as training
        on (training.predictor, training.horse_id) = (members.predictor, members.horse_id)
    left join {{ ref('int_settled_crops') }} as crops
        on (crops.country, crops.birth_year) = (labels.home_country, labels.birth_year)
)

select
    described.*,
    avg_distance_m - (
        select percentile_cont(0.5) within group (order by avg_distance_m)
        from described
        where predictor = 'distance' and may_train
    ) as extra_distance_m
from described
