"""Career ratings: the mean of a horse's weighted season indices, by its starts in each."""

import pyarrow as pa

from velox_ml.ratings.answers import NO_ANSWERS
from velox_ml.ratings.engine import query
from velox_ml.ratings.rules import DISTANCE_CATEGORIES, RatingRules
from velox_ml.ratings.weights import DIGITS

FURLONG_M = 201.168

# A season counts if it is whole and its country has a weight above 0. The others are used only for a
# horse with none that counts, so that a few days' results from elsewhere never move a label.
_RATINGS = f"""
    -- Views, unlike common table expressions, are not copied when they are read twice.
    create view countries as
        select country, weight, (row_number() over (order by country))::int as country_no from weights;
    create view seasons as
        select horse_no, country_no, starts, first_start, last_start, total_distance_m, measured_starts, weight,
            case when index is not null then paid_starts else 0 end as paid, paid_starts * index as total,
            whole and paid > 0 as sound
        from indices
        join (select country, season, whole, weight, country_no from coverage join countries using (country))
            using (country, season);
    with raced as (
        select horse_no, sum(starts)::int as starts, min(first_start) as first_start, max(last_start) as last_start,
            sum(total_distance_m) / sum(measured_starts) as avg_distance_m,
            min(country_no) as some_country, max(country_no) > some_country as travelled,
            coalesce(sum(case when sound then total end) / sum(case when sound then paid end),
                sum(total) / nullif(sum(paid), 0)) as raw_rating,
            sum(case when sound and weight > 0 then paid else 0 end)::int as rated_starts,
            coalesce(sum(case when sound and weight > 0 then weight * total end) / nullif(rated_starts, 0),
                sum(nullif(weight, 0) * total) / nullif(sum(case when weight > 0 then paid end), 0)) as rating,
            sum(case when sound and weight is null then paid else 0 end)::int as unweighted,
            min(case when sound and weight is null then country_no end) as unweighted_country,
            min(case when sound and weight = 0 then country_no end) as zero_country
        from seasons group by horse_no
    ),
    travellers as (
        -- One number that orders by starts, then by the earlier first start.
        select horse_no, arg_max(country_no, starts * 100000 - (first_start - date '1900-01-01')) as home
        from (select horse_no, country_no, sum(starts)::bigint as starts, min(first_start) as first_start
              from seasons semi join (select horse_no from raced where travelled) using (horse_no) group by all)
        group by horse_no
    ),
    judged as (
        select horse_no, starts, rated_starts, first_start, last_start, avg_distance_m, raw_rating, rating,
            home.country as home_country, 'results' as source, case
            when raw_rating is null then 'no purse is known for its races'
            when unweighted > rated_starts then unknown.country || ' has no country weight'
            when rated_starts = 0 and zero_country is not null then zero.country || ' has a weight of 0'
            when rated_starts = 0 then 'the results of its seasons in ' || home.country || ' are not whole'
            when rated_starts < $min_starts and starts >= $min_starts
                then 'too few of its starts have a purse, a whole season and a country weight'
            end as unlabelled_reason
        from raced left join travellers using (horse_no)
        join countries home on home.country_no = coalesce(travellers.home, some_country)
        left join countries unknown on unknown.country_no = unweighted_country
        left join countries zero on zero.country_no = zero_country
    ),
    answered as (
        select horse_no, a.starts, case when weight > 0 then a.starts else 0 end as rated_starts,
            a.last_start, avg_distance_m, a.country as home_country, raw_rating,
            raw_rating * nullif(weight, 0) as rating, 'provider' as source, case
            when raw_rating is null then 'the provider gives no rating'
            when weight is null then a.country || ' has no country weight'
            when weight = 0 then a.country || ' has a weight of 0' end as unlabelled_reason
        from answers a join sightings on answer = foal_key join weights w on w.country = a.country
        qualify row_number() over (partition by horse_no order by a.starts desc, foal_key) = 1
    ),
    -- The provider stands in where it knows more of a career than the results do.
    standing_in as (
        select a.*, j.first_start from answered a left join judged j using (horse_no)
        where j.horse_no is null or (a.unlabelled_reason is null
            and (j.unlabelled_reason is not null or a.starts > j.rated_starts))
    ),
    careers as (
        from judged anti join standing_in using (horse_no) union all by name from standing_in
    )
    select horse_id, horse, sex, birth_year, foaled, southern, home_country, starts::int as starts,
        first_start, last_start, avg_distance_m,
        case when avg_distance_m < $short_m then '{DISTANCE_CATEGORIES[0]}'
            when avg_distance_m < $mile_m then '{DISTANCE_CATEGORIES[1]}'
            when avg_distance_m < $middle_m then '{DISTANCE_CATEGORIES[2]}'
            when avg_distance_m >= $middle_m then '{DISTANCE_CATEGORIES[3]}' end as distance_category,
        round(raw_rating, {DIGITS}) as raw_rating, round(rating, {DIGITS}) as rating, unlabelled_reason,
        rated_starts::int as rated_starts, source
    from careers join horses using (horse_no)"""


def rate_careers(
    horses: pa.Table,
    indices: pa.Table,
    coverage: pa.Table,
    weights: pa.Table,
    rules: RatingRules,
    *,
    min_starts: int,
    sightings: pa.Table,
    answers: pa.Table = NO_ANSWERS,
) -> pa.Table:
    """A row for each horse with a start. `unlabelled_reason` says why its rating cannot bear a label."""
    short_m, mile_m, middle_m = (cut * FURLONG_M for cut in rules.distance_cuts_f)
    return query(
        _RATINGS,
        {"min_starts": min_starts, "short_m": short_m, "mile_m": mile_m, "middle_m": middle_m},
        horses=horses,
        indices=indices,
        coverage=coverage,
        weights=weights,
        sightings=sightings,
        answers=answers,
    )
