select
    horses.horse_id,
    horses.horse,
    horses.sex,
    horses.birth_year::integer as birth_year,
    horses.foaled,
    horses.southern,
    horses.home_country,
    horses.starts::integer as starts,
    horses.rated_starts::integer as rated_starts,
    horses.source,
    horses.first_start,
    horses.last_start,
    horses.avg_distance_m::double precision as avg_distance_m,
    horses.distance_category,
    horses.raw_rating,
    horses.rating,
    horses.unlabelled_reason,
    calendar.as_of
from {{ source('build', 'horse_ratings') }} as horses
cross join {{ source('build', 'as_of') }} as calendar
