"""What the ratings are made from, and the tables that their steps hand to each other."""

import datetime as dt
from typing import TYPE_CHECKING

from velox_assets.storage.database import Database
from velox_assets.storage.home import Home

if TYPE_CHECKING:
    import pyarrow as pa

FLAT_START = "is_flat and outcome <> 'non_starter'"


def read_flat_starts(db: Database, as_of: dt.date) -> "pa.Table":
    return db.read(
        f"""select date, country, course, race, race_key, horse, horse_suffix, source_id, source, sex,
                birth_year, age, foaled, sire, dam, position, purse, currency, field_size, race_class,
                distance_m, official_rating
            from records.results where {FLAT_START} and date <= %s""",
        [as_of],
    )


def read_answers(db: Database, as_of: dt.date) -> "pa.Table":
    """The provider's last word, up to a date, on each foal that has raced."""
    return db.read(
        """select foal_key, sire, dam, birth_year, sex, horse, raw_rating, starts, last_start,
               avg_distance_m, country
           from (select distinct on (foal_key) * from records.provider_ratings where answered_on <= %s
                 order by foal_key, answered_on desc, file_id desc) latest
           where starts > 0""",
        [as_of],
    )


def read_lots(db: Database) -> "pa.Table":
    return db.read("select sale, hip, horse, sex, birth_year, sire, dam from records.lots order by sale, hip")


def stored_reference(db: Database) -> str | None:
    return db.value("select country from records.reference_country")


def store_reference(db: Database, country: str) -> None:
    """Keep the first reference country; later calls change nothing."""
    db.execute("insert into records.reference_country (country) values (%s) on conflict do nothing", [country])


def save_working(home: Home, name: str, table: "pa.Table") -> None:
    """Hand a table to the next step. Millions of rows pass far faster as Parquet than through PostgreSQL."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer, write_statistics=False)
    home.store.write(_working_key(name), buffer.getvalue().to_pybytes())


def load_working(home: Home, name: str, columns: list[str] | None = None) -> "pa.Table":
    import pyarrow.parquet as pq

    with pq.ParquetFile(home.store.local_path(_working_key(name))) as file:
        return file.read(columns)


def _working_key(name: str) -> str:
    return f"build/{name}.parquet"
