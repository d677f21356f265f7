"""Small tables of results and lots, written out by the tests of ratings and identity."""

import datetime as dt

import pyarrow as pa

from velox_ml.ratings.simulation import simulate_world

RESULTS = simulate_world(5000).results.schema
LOTS = pa.schema(
    dict.fromkeys(["sale", "hip", "horse", "sex", "sire", "dam"], pa.string()) | {"birth_year": pa.int32()}
)


def start(horse, date="2020-05-02", position=1, **given):
    """One row of the results record. Unless told otherwise it is a race of its own day."""
    row = {
        "date": dt.date.fromisoformat(date),
        "country": "GB",
        "course": "Heath",
        "race": "1",
        "horse": horse,
        "source": "velox",
        "position": position,
        "outcome": "finished" if position else "non_finisher",
        "is_flat": True,
        "purse": 1000.0,
        "field_size": 1,
    } | given
    return row | {"race_key": f"{row['course']} {row['race']}"}


def race(positions, prefix="h", **given):
    """A race whose runners are named h0, h1, ..."""
    return [start(f"{prefix}{number}", position=position, **given) for number, position in enumerate(positions)]


def results(*rows):
    return pa.Table.from_pylist(list(rows), RESULTS)


def lots(*rows):
    return pa.Table.from_pylist([{"sale": "autumn", "hip": str(n + 1)} | row for n, row in enumerate(rows)], LOTS)


def by_horse(rated):
    return rated.ratings.to_pandas(date_as_object=False).set_index("horse").sort_index()
