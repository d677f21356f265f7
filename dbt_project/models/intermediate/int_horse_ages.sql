{% set months = var('foaling_months') %}

with born as (
    select
        horse_id,
        as_of,
        coalesce(
            foaled,
            make_date(birth_year, case when southern then {{ months.south }} else {{ months.north }} end, 1),
            -- No horse races before it is about two, which bounds the age of one whose year is unknown.
            first_start - 730
        ) as foaled
    from {{ ref('stg_horses') }}
)

select
    horse_id,
    as_of - foaled as age_days,
    coalesce(as_of - foaled >= {{ var('aging_days') }}, false) as aged_in
from born
