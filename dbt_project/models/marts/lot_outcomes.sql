with careers as (
    select
        lots.*,
        labels.home_country,
        labels.starts,
        -- A provider gives no first start, so a horse may have had one once the two-year-old sales were over.
        coalesce(labels.first_start, case
            when labels.southern then make_date(lots.birth_year + 3, 1, 1)
            when labels.starts > 0 then make_date(lots.birth_year + 2, 7, 1)
        end) as first_start,
        labels.label,
        labels.unlabelled_reason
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
        careers.horse_id is null or (at_home.country is not null and careers.unlabelled_reason is null) as in_view,
        -- Six yearlings in ten make three starts, so where fewer are seen at all, some race beyond the results.
        avg((careers.horse_id is not null or careers.doubtful)::integer)
            over (partition by sale, careers.birth_year) >= 0.6 as followed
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
        when not (settled and followed) then null
        when starts >= {{ var('min_starts') }} then true
        when in_view then false
    end as made_starts,
    label = 'elite' as elite
from judged
