"""The permanent holdout."""

import dagster as dg

from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.resources import HomeResource

_ASSIGN = """
with known_as as (
    select horse_id, 'horse ' || horse_id as key from build.horse_ratings
    union
    select coalesce(horse_id, 'foal ' || foal_key), 'foal ' || foal_key from build.lot_links
),
sides as (
    -- A new record of a known horse joins its side. A new horse's side is drawn from its key.
    select known_as.key, holdout.key is null as new, coalesce(
        bool_or(holdout.held_out) over horse,
        ('x' || left(md5(min(known_as.key) over horse), 7))::bit(28)::integer / 2 ^ 28 < %s
    ) as held_out
    from known_as left join models.holdout using (key)
    window horse as (partition by known_as.horse_id)
)
insert into models.holdout (key, held_out)
select key, bool_or(held_out) from sides where new group by key
"""


@dg.asset(group_name="training_sets", kinds={"postgres"}, deps=["ratings", "lot_links"])
def holdout(home: HomeResource) -> dg.MaterializeResult:
    """Which horses never train anything. Decided when a horse is first seen, and kept for ever."""
    home.db.execute(_ASSIGN, [home.settings.training.holdout_share])
    home.db.execute("analyze models.holdout, build.horse_ratings, build.lot_links")
    counts = home.db.rows("select count(*) as seen, count(*) filter (where held_out) as held from models.holdout")[0]
    table = table_metadata(home.db, "models.holdout", rows=counts.seen)
    return dg.MaterializeResult(metadata={"held out": counts.held, **table})
