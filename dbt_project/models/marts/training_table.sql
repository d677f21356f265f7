with have_its_input as (
    select predictor, horse_id from {{ ref('int_measured_horses') }}
    union all
    select 'pedigree', horse_id from {{ ref('labels') }}
),

ranked as (
    select
        have_its_input.predictor,
        labels.horse_id,
        labels.rating,
        labels.label = 'elite' as elite,
        row_number() over (
            partition by have_its_input.predictor, labels.label
            order by case labels.label when 'elite' then -labels.rating else labels.rating end, labels.horse_id
        ) as place,
        least(
            count(*) filter (where labels.label = 'elite') over (partition by have_its_input.predictor),
            count(*) filter (where labels.label = 'non_elite') over (partition by have_its_input.predictor),
            {{ var('class_size') }}
        ) as class_size
    from have_its_input
    join {{ ref('labels') }} as labels using (horse_id)
    join {{ ref('int_holdout') }} as holdout using (horse_id)
    where labels.label is not null and holdout.may_train
)

select
    predictor,
    horse_id,
    elite,
    rating,
    -- By rank, since ratings reach 300: from about 1.5 at the extreme down to about 0.5.
    (1.5 - (place - 0.5) / class_size)::double precision as weight,
    class_size < {{ var('provisional_below') }} as provisional
from ranked
where place <= class_size
