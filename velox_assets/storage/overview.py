"""What a home holds, in a few figures."""

from typing import Any

from velox_assets.storage.home import Home
from velox_assets.storage.needs import why_no_champion
from velox_assets.storage.publishing import published_date
from velox_assets.storage.versions import leading_champion

_RECORDS = """
select (select max(date) from records.results) as last_result,
       (select count(*) from records.sales) as sales,
       (select count(*) from records.lots) as lots,
       (select count(*) from records.walks) as walks,
       (select count(*) from records.takes where medium = 'photo') as photos,
       (select count(*) from records.takes where medium = 'cardio') as scans,
       (select count(*) from landing.files where status = 'set_aside') as files_set_aside,
       (select count(*) from landing.files where status in ('waiting', 'landed', 'accepted')) as files_waiting
"""
_PUBLISHED = """
select count(*) as horses, count(label) as labelled, count(*) filter (where label = 'elite') as elite
from published.ratings
"""


def overview(home: Home) -> dict[str, Any]:
    db, as_of = home.db, published_date(home.db)
    figures = {"as_of": as_of, **db.rows(_RECORDS)[0]._asdict()}
    if as_of:
        figures |= db.rows(_PUBLISHED)[0]._asdict()
    champion = leading_champion(db)
    if champion:
        return figures | {"champion": f"{champion.predictor} version {champion.version}"}
    return figures | {"champion": None, "why_no_champion": why_no_champion(home)}
