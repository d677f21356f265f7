with catalogued as (
    select distinct on (lots.horse_id) lots.horse_id, lots.sale, lots.hip, lots.sale as sale_day, pedigrees.take_id
    from {{ ref('lot_outcomes') }} as lots
    join {{ source('build', 'pedigrees') }} as pedigrees using (sale, hip)
    where pedigrees.known and pedigrees.young
        and (lots.first_start is null or lots.sale_date < lots.first_start)
    order by lots.horse_id, lots.sale_date, lots.sale, lots.hip
),

others as (
    select
        labels.horse_id,
        labels.home_country || ' / ' || labels.birth_year as sale_day,
        pedigrees.take_id,
        -- A sample stands for them all in calibration and tests.
        row_number() over (order by md5(labels.horse_id)) <= 30000 as sampled
    from {{ ref('labels') }} as labels
    join {{ source('build', 'pedigrees') }} as pedigrees using (horse_id)
    where labels.label is not null
)

select horse_id, sale, hip, sale_day, take_id, true as sampled from catalogued
union all
select horse_id, null, null, sale_day, take_id, sampled from others
where sampled or horse_id in (select horse_id from {{ ref('training_table') }} where predictor = 'pedigree')
