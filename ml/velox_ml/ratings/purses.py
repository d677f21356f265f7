"""Spreads each race's purse over its starters, in proportion to position ** -exponent.

The SQL runs unchanged in DuckDB, on every start, and in PostgreSQL, to explain one career. It reads
`starts` (a row per starter, with a `race_id`), `races` (RACES_SQL) and `norms` (each season's
`currency` and `usual_field`).
"""

RACES_SQL = """
    select race_id, min(date) as date, min(country) as country, min(season) as season,
        max(purse) as purse, max(currency) as currency,
        count(*)::int as runners, count(position)::int as finishers,
        greatest(max(field_size), count(*), max(position) + count(*) - count(position))::int as field,
        -- With no position repeated, adding one bit for each is the same as setting them.
        coalesce(sum(1::bigint << least(position, 50)) filter (where position is not null)
            <> bit_or(1::bigint << least(position, 50)) filter (where position is not null), false)
            as has_ties
    from starts group by race_id"""


def spread_sql(exponent: float) -> str:
    """The starts, each with its `money`: null where the purse is unknown or in another currency."""
    return f"""
    with ties as (
        select race_id, position, count(*)::int as tied,
            greatest(position, sum(count(*)) over (partition by race_id order by position) - count(*) + 1)::int
                as place
        from starts
        where position is not null and race_id in (select race_id from races where has_ties)
        group by race_id, position
    ),
    fields as (
        select race_id, runners - finishers as non_finishers,
            case when coalesce(races.currency = norms.currency, true) then purse end as purse,
            -- A file that lists only the first few home does not say so, and would make them rich.
            greatest(last_place + runners - finishers,
                case when field * 3 < usual_field then usual_field else field end) as field
        from races
        join norms using (country, season)
        left join (select race_id, max(place + tied - 1) as last_place from ties group by race_id) t
            using (race_id)
    ),
    places as (
        select n, sum(case when n > 0 then power(n::float8, -{float(exponent)!r}::float8) else 0 end)
            over (order by n) as worth_so_far
        from generate_series(0, (select 2 * max(greatest(field, usual_field))
            from races join norms using (country, season))) as series (n)
    ),
    placed as (
        select starts.*, fields.field, fields.purse as spread,
            coalesce(place, position, field - non_finishers + 1) - 1 as ahead,
            coalesce(tied, case when position is null then non_finishers else 1 end) as tied
        from starts join fields using (race_id) left join ties using (race_id, position)
    )
    select placed.*, spread * (upto.worth_so_far - above.worth_so_far) / tied / whole.worth_so_far as money
    from placed
    join places above on above.n = ahead
    join places upto on upto.n = ahead + tied
    join places whole on whole.n = field"""
