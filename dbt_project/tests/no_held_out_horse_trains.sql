{{ config(meta={'dagster': {'ref': {'name': 'training_table'}}}) }}

select training.horse_id
from {{ ref('training_table') }} as training
left join {{ ref('int_holdout') }} as holdout using (horse_id)
where holdout.may_train is not true
