"""Season indices: a horse's money against that of its cohort, which is 1.0."""

from dataclasses import dataclass

import pyarrow as pa

from velox_ml.ratings.engine import query
from velox_ml.ratings.purses import RACES_SQL, spread_sql
from velox_ml.ratings.rules import RatingRules

STARTS_COLUMNS = [
    *("horse_no", "race_id", "date", "country", "season"),
    *("position", "purse", "currency", "field_size", "distance_m"),
]
"""What the indices need of each start."""

# A season's currency is the one that most of its starts were paid in. Velox holds no exchange rates.
_NORMS = """
    select country, season, usual_field, currency
    from (select country, season, quantile_disc(field, 0.5) as usual_field from races group by all)
    left join (
        select country, season, arg_max(currency, (starts, currency)) as currency
        from (select country, season, currency, sum(runners) as starts from races
              where currency is not null and purse is not null group by all)
        group by all
    ) using (country, season)"""

_SPELLS = """
    select horse_no, country, season, count(*)::int as starts, count(money)::int as paid_starts,
        sum(money) as money, min(date) as first_start, max(date) as last_start,
        sum(distance_m)::float8 as total_distance_m, count(distance_m)::int as measured_starts
    from ({spread}) group by all"""

# A cohort under `min_horses` is made up to that size with the mean of the next wider one:
# sex and birth year, then birth year, then the whole season.
_INDICES = """
    create macro leaning(money, base, horses, wider) as coalesce(
        least(horses / {min_horses}, 1) * money / base + (1 - least(horses / {min_horses}, 1)) * wider, wider);
    create view described as select spells.*, sex, birth_year from spells join horses using (horse_no);
    with totals as (
        select country, season, sex, birth_year, sum(money) as money, count(money) as horses,
            sum(paid_starts) as starts
        from described group by all
    ),
    bases as (
        select *, 'start' as basis, starts as base from totals
        union all select *, 'year', horses from totals
    ),
    widened as (
        select *, sum(money) over everyone / nullif(sum(base) over everyone, 0) as of_season,
            leaning(sum(money) over crop, nullif(sum(base) over crop, 0), sum(horses) over crop, of_season)
                as of_crop,
            leaning(sum(money) over kind, nullif(sum(base) over kind, 0), sum(horses) over kind, of_season)
                as of_sex,
            case when sex is null and birth_year is null then of_season
                when sex is null then of_crop
                when birth_year is null then of_sex
                else leaning(money, nullif(base, 0), horses, of_crop) end as mean
        from bases
        window everyone as (partition by basis, country, season),
            crop as (partition by basis, country, season, birth_year),
            kind as (partition by basis, country, season, sex)
    ),
    cohorts as (
        select country, season, coalesce(sex, '') as sex, coalesce(birth_year, 0) as birth_year,
            nullif(max(mean) filter (basis = 'start'), 0) as per_start,
            nullif(max(mean) filter (basis = 'year'), 0) as per_year
        from widened group by all
    )
    select d.* exclude (sex, birth_year), {basis} as cohort_money,
        money / paid_starts / per_start as index_per_start, {earned} / {basis} as index
    from described d
    join cohorts c on c.country = d.country and c.season = d.season
        and c.sex = coalesce(d.sex, '') and c.birth_year = coalesce(d.birth_year, 0)"""


@dataclass(frozen=True)
class Indexed:
    """`indices` has a row per horse, country and season; `races` one per race; `norms` one per season."""

    indices: pa.Table
    races: pa.Table
    norms: pa.Table


def index_seasons(starts: pa.Table, horses: pa.Table, rules: RatingRules) -> Indexed:
    """Spread every purse, and index each horse's season in each country against its cohort."""
    races = query(RACES_SQL, starts=starts)
    norms = query(_NORMS, races=races)
    spells = query(_SPELLS.format(spread=spread_sql(rules.purse_exponent)), starts=starts, races=races, norms=norms)
    earned = "money / paid_starts" if rules.basis == "per_start" else "money"
    sql = _INDICES.format(min_horses=int(rules.min_cohort_horses), basis=rules.basis, earned=earned)
    return Indexed(query(sql, spells=spells, horses=horses), races, norms)


def shown_indices(indices: pa.Table) -> pa.Table:
    """What explains a rating, beside the races themselves; rounded, as sums made in parallel vary in the last digit."""
    figures = "round(cohort_money, 4) as cohort_money, round(index, 8) as index"
    return query(f"select horse_no, country, season, {figures} from indices", indices=indices)
