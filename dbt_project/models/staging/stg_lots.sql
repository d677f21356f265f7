select
    lots.sale,
    lots.hip,
    sales.date as sale_date,
    lots.session,
    lots.birth_year::integer as birth_year,
    lots.price::double precision as price,
    links.foal_key,
    links.horse_id,
    links.doubtful
from {{ source('records', 'lots') }} as lots
join {{ source('records', 'sales') }} as sales using (sale)
join {{ source('build', 'lot_links') }} as links using (sale, hip)
cross join {{ source('build', 'as_of') }} as calendar
where sales.date <= calendar.as_of
