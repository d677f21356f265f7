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
)

select seasons.country, (seasons.season - ages.age)::integer as birth_year
from seasons
cross join generate_series(2, {{ var('settled_age') }}) as ages (age)
where seasons.complete
group by 1, 2
having count(*) = {{ var('settled_age') }} - 1
