"""Expected prices: which sales need them, what they are made from, and what was expected on any day."""

import datetime as dt
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from psycopg2.extras import execute_values

from velox_assets.storage.database import Database

if TYPE_CHECKING:
    import pandas as pd

FEWEST_PRICES = 30
# Counted back from the latest earlier sale. Older prices would weigh little.
_YEARS_OF_SALES = 4

_DUE = """
with held as (
    select sale, date, sales.currency, count(*) filter (where price > 0 and lots.currency = sales.currency) as prices,
        sum(hashtextextended(concat_ws('|', hip, session, sire, dam, consignor, sex, foaled, birth_year), 0)) as pages,
        sum(hashtextextended(concat_ws('|', hip, price, lots.currency), 0)) as paid
    from records.sales join records.lots using (sale) group by sale
),
pairs as (
    select later.sale, earlier.sale as source, earlier.date, earlier.prices,
        concat_ws('|', earlier.sale, earlier.date, earlier.pages, earlier.paid) as fact,
        max(earlier.date) over (partition by later.sale) as latest
    from held as later join held as earlier on earlier.currency = later.currency and earlier.date < later.date
    where earlier.prices > 0
),
sources as (
    select sale, array_agg(source order by date desc, source) as sources, sum(prices)::int as prices,
        string_agg(fact, ' ' order by source) as facts
    from pairs where date > latest - make_interval(years => %(years)s) group by sale having sum(prices) >= %(fewest)s
),
now as (
    select sale, coalesce(sources, '{}') as sources, coalesce(sources.prices, 0) as prices,
        coalesce(md5(facts || date || pages), '') as inputs
    from held left join sources using (sale)
)
select * from now where inputs <> coalesce(
    (select inputs from models.price_estimates where sale = now.sale order by estimate_id desc limit 1), ''
)
order by sale
"""


def estimates_due(db: Database) -> list[Any]:
    """Each sale whose pages or earlier sales have changed: sale, sources, prices and inputs."""
    return db.rows(_DUE, {"years": _YEARS_OF_SALES, "fewest": FEWEST_PRICES})


def load_pages(db: Database, sales: Sequence[str]) -> "pd.DataFrame":
    """Whole catalogues in hip order, with the prices that were paid in each sale's own currency."""
    return db.frame(
        r"""select sale, date, hip, session, sire, dam, consignor, sex, foaled, birth_year,
                case when lots.currency = sales.currency then price end as price
            from records.sales join records.lots using (sale) where sale = any(%s)
            order by date, sale, substring(hip from '\d+')::numeric, hip""",
        [list(sales)],
    )


def add_estimate(db: Database, due: Any, familiar: bool, lots: Iterable[tuple[str, float, float, float]]) -> None:
    """`lots` are hip, expected, low and high."""
    with db.transaction() as cursor:
        cursor.execute(
            """insert into models.price_estimates (sale, inputs, sources, prices, familiar)
               values (%s, %s, %s, %s, %s) returning estimate_id""",
            [due.sale, due.inputs, due.sources, due.prices, familiar],
        )
        estimate_id = cursor.fetchone().estimate_id
        rows = [(estimate_id, *lot) for lot in lots]
        execute_values(cursor, "insert into models.expected_prices values %s", rows, page_size=5000)


def last_estimate(db: Database, sale: str, by: dt.datetime | str) -> Any:
    """The estimate that stood at a moment, or None."""
    rows = db.rows(
        "select * from models.price_estimates where sale = %s and made_at <= %s order by estimate_id desc limit 1",
        [sale, by],
    )
    return rows[0] if rows and rows[0].prices else None
