with measured_lots as (
    select
        takes.predictor,
        lots.horse_id,
        lots.sale,
        lots.hip,
        lots.sale_date,
        lots.sale || ' / ' || coalesce(lots.session, min(takes.taken)::text) as sale_day,
        string_agg(takes.take_id, ' ' order by takes.take_id) as take_ids
    from {{ ref('lot_outcomes') }} as lots
    join {{ ref('stg_takes') }} as takes using (sale, hip)
    -- A horse measured after it has raced may be measured because of how it raced.
    where lots.first_start is null or takes.taken < lots.first_start
    group by takes.predictor, lots.horse_id, lots.sale, lots.hip, lots.sale_date, lots.session
),

by_medium as (
    select distinct on (predictor, horse_id) * from measured_lots order by predictor, horse_id, sale_date, sale, hip
)

select predictor, horse_id, sale, hip, sale_day, take_ids from by_medium
union all
(
    select distinct on (horse_id) 'overall', horse_id, sale, hip, sale_day, ''
    from by_medium
    order by horse_id, sale_date, predictor
)
