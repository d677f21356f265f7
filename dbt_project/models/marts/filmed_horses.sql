with filmed_lots as (
    select lots.sale, lots.hip, string_agg(walks.walk_id, ' ' order by walks.walk_id) as walk_ids, min(walks.taken) as taken
    from {{ ref('lot_outcomes') }} as lots
    join {{ ref('stg_walks') }} as walks using (sale, hip)
    -- A horse filmed after it has raced may be filmed because of how it raced.
    where lots.first_start is null or walks.taken < lots.first_start
    group by lots.sale, lots.hip
)

select distinct on (lots.horse_id)
    lots.horse_id,
    lots.sale,
    lots.hip,
    lots.sale || ' / ' || coalesce(lots.session, filmed_lots.taken::text) as sale_day,
    lots.birth_year,
    lots.price,
    lots.settled,
    lots.made_starts,
    lots.elite,
    holdout.may_train,
    holdout.held_out,
    filmed_lots.walk_ids
from filmed_lots
join {{ ref('lot_outcomes') }} as lots using (sale, hip)
join {{ ref('int_holdout') }} as holdout using (horse_id)
order by lots.horse_id, lots.sale_date, lots.sale, lots.hip
