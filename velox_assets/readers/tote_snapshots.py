"""The live pools of one race, in the layout of `velox import pools`."""

from pathlib import Path

from velox_assets.errors import VeloxError
from velox_assets.readers.tables import UnreadableFile
from velox_assets.readers.tote_figures import read_pools, refuse_rejects
from velox_ml.pricing.history import pools_through_time
from velox_ml.pricing.money import Money
from velox_ml.pricing.pools import PricingError
from velox_ml.pricing.snapshots import Snapshot


def read_live_pools(path: Path) -> tuple[dict[str, Money], dict[str, list[Snapshot]]]:
    """Each pool's latest figures, and the snapshots of those that have times. The race's columns may be left out."""
    amounts: dict[tuple[str, object, str], float] = {}
    races = set()
    try:
        for batch in read_pools(path, race_needed=False):
            refuse_rejects(batch.rejects)
            for row in batch.rows.to_pylist():
                races.add((row["date"], row["race_key"]))
                if len(races) > 1:
                    raise UnreadableFile(f"Row {row['file_row']} is of a second race. Give the card's race alone.")
                if amounts.setdefault((row["pool"], row["time"], row["combination"]), row["amount"]) != row["amount"]:
                    raise UnreadableFile(
                        f"Row {row['file_row']} gives a combination a second amount. Delete one, or give each its time."
                    )
        return pools_through_time((*key, amount) for key, amount in amounts.items())
    except (UnreadableFile, PricingError) as error:
        raise VeloxError(f"{path}: {error}") from None
