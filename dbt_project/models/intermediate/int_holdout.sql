with known_as as (
    select horse_id, 'horse ' || horse_id as key from {{ ref('stg_horses') }}
    union all
    select coalesce(horse_id, 'foal ' || foal_key), 'foal ' || foal_key from {{ ref('stg_lots') }}
)

select
    known_as.horse_id,
    not bool_or(holdout.held_out) as may_train,
    bool_and(holdout.held_out) as held_out
from known_as
join {{ source('models', 'holdout') }} as holdout using (key)
group by known_as.horse_id
