"""Which sale a dropped catalogue or clip belongs to, by the name of its file or folder."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import PurePosixPath

_DATED = re.compile(r"(?P<sale>.+?)[\s_-]+(?P<date>\d{4}-\d\d-\d\d)")
# What a browser, Explorer and the Finder add to the name of a second download or a copy.
_COPY = re.compile(r"(\s*\(\d+\)|( -)? copy( \d+)?)+$", re.IGNORECASE)


def title_of(name: str) -> str:
    """The folder below the kind's own; or, for a file that is in none, its name less the suffix."""
    _, title, *deeper = name.split("/")
    return title if deeper else PurePosixPath(title.removesuffix(".gz")).stem


def sale_named(title: str, sales: Collection[str]) -> tuple[str, str | None]:
    """The sale, which is one of `sales` or a new one, and its first day where the title gives that."""
    plain = unicodedata.normalize("NFC", _COPY.sub("", title)).strip()
    if known := _among(title, sales) or _among(plain, sales):
        return known, None
    if dated := _DATED.fullmatch(plain):
        return _among(dated["sale"], sales) or dated["sale"], dated["date"]
    return plain, None


def _among(name: str, sales: Collection[str]) -> str | None:
    if name in sales:
        return name
    alike = [sale for sale in sales if _words(sale) == _words(name)]
    return alike[0] if len(alike) == 1 else None


def _words(name: str) -> list[str]:
    """Case, accents and punctuation do not tell sales apart, and no file's name can hold a slash."""
    bare = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    return re.findall(r"\d+|[^\W\d_]+", bare.casefold())
