with careers as (
    select lots.*, labels.home_country, labels.starts, labels.first_start, labels.label, labels.unlabelled_reason
    from {{ ref('stg_lots') }} as lots
    left join {{ ref('labels') }} as labels using (horse_id)
),

-- A catalogue does not say where its lots will race; those that have raced do.
markets as (
    select sale, mode() within group (order by home_country) as country
    from careers
    group by sale
),

judged as (
    select
        careers.*,
        at_sale.country is not null and not careers.doubtful as settled,
        careers.horse_id is null or (at_home.country is not null and careers.unlabelled_reason is null) as in_view
    from careers
    join markets using (sale)
    left join {{ ref('int_settled_crops') }} as at_sale
        on (at_sale.country, at_sale.birth_year) = (markets.country, careers.birth_year)
    left join {{ ref('int_settled_crops') }} as at_home
        on (at_home.country, at_home.birth_year) = (careers.home_country, careers.birth_year)
)

select
    sale,
    hip,
    coalesce(horse_id, 'foal ' || foal_key) as horse_id,
    horse_id is not null as linked,
    sale_date,
    session,
    birth_year,
    price,
    first_start,
    settled,
    case
        when not settled then null
        when starts >= {{ var('min_starts') }} then true
        when in_view then false
    end as made_starts,
    label = 'elite' as elite
from judged
