with seasons as (
    select
        coverage.country,
        coverage.season,
        coverage.whole
        and coverage.ends_on <= calendar.as_of
        -- Racing may pause before the year turns, so the last results need only come near its end.
        and max(coverage.last_day) over (partition by coverage.country) >= coverage.ends_on - 45 as complete
    from {{ source('build', 'season_coverage') }} as coverage
    cross join {{ source('build', 'as_of') }} as calendar
),

-- A provider gives whole careers, and no seasons.
answered as (
    select
        home_country as country,
        birth_year,
        avg((source = 'provider')::integer) as share,
        avg(southern::integer) > 0.5 as southern,
        max(as_of) as as_of,
        max(max(last_start) filter (where source = 'provider')) over (partition by home_country) as last_day
    from {{ ref('stg_horses') }}
    where birth_year > 0
    group by home_country, birth_year
)

select seasons.country, (seasons.season - ages.age)::integer as birth_year
from seasons
cross join generate_series(2, {{ var('settled_age') }}) as ages (age)
where seasons.complete
group by 1, 2
having count(*) = {{ var('settled_age') }} - 1
union
select country, birth_year
from answered
cross join make_date(birth_year + {{ var('settled_age') }} + 1, case when southern then 8 else 1 end, 1) as next_season
where share > 0.5 and next_season <= as_of and last_day >= next_season - 45
