"""The sales that a command may name."""

from velox_assets.errors import VeloxError
from velox_assets.storage.database import Database


def require_sale(db: Database, sale: str) -> None:
    """Refuse a sale that has no catalogue, and name those that have."""
    sales = [row.sale for row in db.rows("select sale from records.sales order by date desc, sale")]
    if sale not in sales:
        cure = f"The sales are: {', '.join(sales)}." if sales else "`velox import catalogue` brings one in."
        raise VeloxError(f'There is no sale "{sale}". {cure}')
