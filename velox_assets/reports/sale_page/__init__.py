"""A sale's report as one page, which holds its own script, style and figures."""

import base64
import datetime as dt
import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from velox_assets.reports.sale_cards import LotMedia, SaleReport

_SCRIPTS = ("words.js", "card.js", "list.js")
# A phone may open the page without the files beside it, so the first lots' pictures are in the page too.
_THUMBNAILS, _THUMBNAIL_PX = 400, (160, 128)
_ROWS_WITHOUT_SCRIPT = 100


def sale_page(report: SaleReport, media: Mapping[str, LotMedia], folder: Path, sheet_digest: str) -> str:
    loader = jinja2.PackageLoader(__name__, ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.policies["json.dumps_function"] = _compact
    script = "\n".join(loader.get_source(pages, name)[0] for name in _SCRIPTS)
    marked = set(report.marked)
    # The buyer's own lots first; and with no ranks, those that were filmed.
    first = sorted(report.cards, key=lambda card: (card.hip not in marked, card.rank is None and not card.takes))
    pictures = [(card.hip, own.picture) for card in first if (own := media.get(card.hip)) and own.picture]
    return pages.get_template("index.html").render(
        report=report,
        first=first[:_ROWS_WITHOUT_SCRIPT],
        media=media,
        thumbnails={hip: _thumbnail(folder / picture) for hip, picture in pictures[:_THUMBNAILS]},
        sheet_digest=sheet_digest,
        style=loader.get_source(pages, "page.css")[0],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _compact(value: Any, **_: Any) -> str:
    def plain(part: Any) -> Any:
        return part.isoformat() if isinstance(part, dt.date) else vars(part)

    return json.dumps(value, default=plain, separators=(",", ":"), allow_nan=False)


def _thumbnail(path: Path) -> str:
    small = io.BytesIO()
    with Image.open(path) as picture:
        picture.thumbnail(_THUMBNAIL_PX)
        picture.save(small, "JPEG", quality=70)
    return f"data:image/jpeg;base64,{base64.b64encode(small.getvalue()).decode()}"
