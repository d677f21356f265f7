select predictor
from {{ ref('training_table') }}
group by predictor
having abs(sum(case when elite then weight else -weight end)) > 1e-6 or count(*) <> count(distinct horse_id)
