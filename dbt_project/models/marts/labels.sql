with judged as (
    select
        horses.*,
        ages.age_days,
        ages.aged_in and horses.starts >= {{ var('min_starts') }} as eligible
    from {{ ref('stg_horses') }} as horses
    join {{ ref('int_horse_ages') }} as ages using (horse_id)
)

select
    horse_id,
    horse,
    sex,
    birth_year,
    foaled,
    southern,
    home_country,
    starts,
    rated_starts,
    source,
    first_start,
    last_start,
    avg_distance_m,
    distance_category,
    raw_rating,
    rating,
    unlabelled_reason,
    age_days,
    eligible,
    case
        when not eligible or unlabelled_reason is not null then null
        when rating >= {{ var('elite_rating') }} then 'elite'
        when rating < {{ var('elite_rating') }} then 'non_elite'
    end as label
from judged
