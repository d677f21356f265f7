select predictor from {{ ref('populations') }} group by predictor having count(*) <> count(distinct horse_id)
