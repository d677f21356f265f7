"""The sales that a command or a file may name."""

from collections.abc import Sequence
from typing import Any

from velox_assets.errors import VeloxError
from velox_assets.storage.database import Database


def require_sale(db: Database, sale: str) -> None:
    """Refuse a sale that has no catalogue, and name those that have."""
    sales = [row.sale for row in db.rows("select sale from records.sales order by date desc, sale")]
    if sale not in sales:
        cure = f"The sales are: {', '.join(sales)}." if sales else "`velox import catalogue` brings one in."
        raise VeloxError(f'There is no sale "{sale}". {cure}')


def twin_of(db: Database, sale: str, lots: Sequence[Any]) -> str | None:
    """For a sale that is new, the one that already has most of its lots, under the same hips."""
    return db.value(
        """select sale from (
               select sale, hip, birth_year, coalesce(dam, horse) as known_by from records.lots
               union select sale, hip, birth_year, coalesce(dam, horse) from landing.lots
           ) as held
           join unnest(%(hips)s::text[], %(years)s::int[], %(names)s::text[]) as new (hip, birth_year, known_by)
               using (hip, birth_year)
           where lower(held.known_by) = lower(new.known_by) and sale <> %(sale)s
               and not exists (select from records.sales where sale = %(sale)s)
           group by sale having 2 * count(*) > cardinality(%(hips)s::text[]) order by sale limit 1""",
        {
            "sale": sale,
            "hips": [lot.hip for lot in lots],
            "years": [lot.birth_year for lot in lots],
            "names": [lot.dam or lot.horse for lot in lots],
        },
    )
