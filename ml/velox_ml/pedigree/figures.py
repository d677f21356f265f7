"""Each sire's and dam's record as it stood on sale day.

Ratings will not do for this: they index a start against its whole season, and weigh it by countries' later
travellers. Here a start is set against those of its own month, and only months that ended before the sale count.
"""

import pyarrow as pa

from velox_ml.identity.sightings import with_name_keys
from velox_ml.models.rules import LabelRules
from velox_ml.ratings.engine import query
from velox_ml.ratings.indices import Indexed
from velox_ml.ratings.purses import spread_sql
from velox_ml.ratings.rules import RatingRules

# So many ordinary starts are added to a horse's, and so many ordinary runners to a parent's.
_PRIOR_STARTS, _PRIOR_RUNNERS, _PRIOR_FOR_SHARE = 2, 12, 40
_USUAL_ELITE_SHARE = 0.05
OLDEST = 2
"""Past this age, a horse is judged on what it has done, and is in a sale because of that."""

# A row for each horse and month in which it ran, with its record by the end of that month.
_CAREERS = f"""
    with paid as (
        select horse_no, country, date_trunc('month', date)::date as month,
            coalesce(least(season - birth_year, 4), 0) as age, money, ln(nullif(distance_m, 0)) as distance,
            coalesce(weight, 1) as weight
        from ({{spread}}) join horses using (horse_no)
        semi join (from coverage where whole) using (country, season)
        left join weights using (country)
        where money > 0 and weight is distinct from 0
    ),
    cohorts as (
        select country, month, age, avg(money) as usual_money, avg(ln(money)) as usual_merit,
            avg(distance) as usual_distance
        from paid group by all
    ),
    months as (
        select horse_no, month, count(*) as starts, sum(weight * money / usual_money) as index,
            sum(ln(weight * money) - usual_merit) as merit, coalesce(sum(distance - usual_distance), 0) as distance
        from paid join cohorts using (country, month, age) group by all
    ),
    so_far as (
        select horse_no, month, sum(starts) over career as starts, sum(index) over career as index,
            sum(merit) over career as merit, sum(distance) over career as distance
        from months window career as (partition by horse_no order by month)
    )
    select horse_no, month, starts / (starts + {_PRIOR_STARTS}) as known, merit / (starts + {_PRIOR_STARTS}) as merit,
        distance / (starts + {_PRIOR_STARTS}) as distance, 1 as runners, (starts >= $min_starts)::int as proven,
        (starts >= $min_starts and index / starts >= $elite_rating)::int as elite
    from so_far"""

_SUMMED = ("known", "merit", "distance", "runners", "proven", "elite")
_STEPS = ", ".join(f"{name} - lag({name}, 1, 0) over career as {name}" for name in _SUMMED)
_TOTALS = ", ".join(f"(sum(sum({name})) over progeny)::float8 as {name}" for name in _SUMMED)
_PARENT = f"""
    coalesce({{0}}.runners, 0)::int as {{0}}_runners, coalesce({{0}}.proven, 0)::int as {{0}}_proven,
    coalesce({{0}}.elite, 0)::int as {{0}}_elite,
    round(coalesce({{0}}.merit / ({{0}}.known + {_PRIOR_RUNNERS}), 0), 6) as {{0}}_merit,
    round(coalesce({{0}}.distance / ({{0}}.known + {_PRIOR_RUNNERS}), 0), 6) as {{0}}_distance,
    round(coalesce(({{0}}.elite - {_USUAL_ELITE_SHARE} * {{0}}.proven) / ({{0}}.proven + {_PRIOR_FOR_SHARE}), 0), 6)
        as {{0}}_elite_share"""

_FIGURES = f"""
    with steps as materialized (
        select sire_key, dam_key, month, {_STEPS} from careers join horses using (horse_no)
        window career as (partition by horse_no order by month)
    ),
    sires as (
        select sire_key as key, month, {_TOTALS} from steps where sire_key is not null group by sire_key, month
        window progeny as (partition by sire_key order by month)
    ),
    dams as (
        select dam_key as key, month, {_TOTALS} from steps where dam_key is not null group by dam_key, month
        window progeny as (partition by dam_key order by month)
    ),
    wanted as (
        select md5(sale || chr(10) || hip) as take_id, sale, hip, null as horse_id, sex, birth_year, foaled,
            sire_key, dam_key, sale_date
        from lots
        union all
        -- A runner that no catalogue lists is judged as of its hemisphere's yearling sales.
        select md5(horse_id), null, null, horse_id, sex, birth_year, foaled, sire_key, dam_key,
            case when southern then make_date(birth_year + 2, 2, 1) else make_date(birth_year + 1, 9, 1) end
        from horses anti join links using (horse_id)
        where birth_year is not null and (sire_key is not null or dam_key is not null)
    ),
    debuts as (
        select horse_no, min(month) as debut from careers group by horse_no
    ),
    -- A name that two mares of her age could have borne is no proof of which is the dam.
    mares as (
        select take_id, min(horse_no) as mare
        from wanted join horses as mare on mare.name_key = wanted.dam_key join debuts using (horse_no)
        where mare.sex = 'female' and wanted.birth_year - mare.birth_year between 3 and 25
            and debut < date_trunc('month', sale_date)
        group by take_id having count(*) = 1
    ),
    dated as (
        select *, date_trunc('month', sale_date)::date as sale_month from wanted left join mares using (take_id)
    )
    select take_id, sale, hip, horse_id,
        year(sale_date) - birth_year <= {OLDEST} as young,
        coalesce(sire.runners, dam.runners, own.runners) is not null as known,
        {_PARENT.format("sire")}, {_PARENT.format("dam")},
        own.runners is not null as dam_raced,
        round(coalesce(own.merit, 0), 6) as dam_own_merit, round(coalesce(own.distance, 0), 6) as dam_own_distance,
        (sex = 'male')::int::float8 as male,
        (dayofyear(foaled) - case when month(foaled) >= 7 then 212 else 0 end)::float8 as foaling_day
    from dated
    asof left join sires as sire on sire.key = sire_key and sale_month > sire.month
    asof left join dams as dam on dam.key = dam_key and sale_month > dam.month
    asof left join careers as own on own.horse_no = mare and sale_month > own.month
    where sale is not null or coalesce(sire.runners, dam.runners, own.runners) is not null"""


def family_figures(
    starts: pa.Table,
    indexed: Indexed,
    coverage: pa.Table,
    horses: pa.Table,
    lots: pa.Table,
    links: pa.Table,
    rules: RatingRules,
    labels: LabelRules,
) -> pa.Table:
    """A row for each lot, and for each unlinked runner with a relation that had run. `known` says whether one had.

    `lots` have a `sale_date`. Merit and distance are logs against the cohort, shrunk toward 0.
    """
    horses = with_name_keys(horses)
    weights = pa.table(
        {
            "country": pa.array(list(rules.weights), pa.string()),
            "weight": pa.array(rules.weights.values(), pa.float64()),
        }
    )
    careers = query(
        _CAREERS.format(spread=spread_sql(rules.purse_exponent)),
        {"min_starts": labels.min_starts, "elite_rating": labels.elite_rating},
        starts=starts,
        races=indexed.races,
        norms=indexed.norms,
        coverage=coverage,
        horses=horses,
        weights=weights,
    )
    return query(_FIGURES, careers=careers, horses=horses, lots=with_name_keys(lots), links=links)
