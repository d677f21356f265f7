"""The table of a ratings provider's answers: a row for each foal, as the provider last described it."""

import pyarrow as pa

ANSWERS = pa.schema(
    {
        "foal_key": pa.string(),
        "sire": pa.string(),
        "dam": pa.string(),
        "birth_year": pa.int32(),
        "sex": pa.string(),
        "horse": pa.string(),
        "raw_rating": pa.float64(),
        "starts": pa.int32(),
        "last_start": pa.date32(),
        "avg_distance_m": pa.float64(),
        "country": pa.string(),
    }
)
NO_ANSWERS = ANSWERS.empty_table()
