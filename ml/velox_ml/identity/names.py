"""Names as keys: the same however a publisher spells case, spaces, accents and country suffixes."""

import hashlib
import re
import string
import unicodedata

_SUFFIX = re.compile(r"\s*[(\[]\s*([A-Za-z]{2,3})\s*[)\]]\s*(?:\d{4})?\s*$|\s+(GB)\s*$")
_ISO_TO_RACING = {
    "NZL": "NZ",
    "IRL": "IRE",
    "GBR": "GB",
    "UK": "GB",
    "FRA": "FR",
    "US": "USA",
    "DEU": "GER",
    "ITA": "ITY",
    "BRA": "BRZ",
    "CHL": "CHI",
    "ZAF": "SAF",
}
_PLACEHOLDERS = frozenset({"", "NA", "TBA", "UNKNOWN", "UNNAMED", "UNNAMEDCOLT", "UNNAMEDFILLY"})
_ASCII_MARKS = (string.punctuation + string.whitespace).encode()
# Only Latin accents go: the marks on Japanese kana make a different name.
_NOT_A_LETTER = re.compile(r"[^\w\u3099\u309a]|[_\u02bc]")
_NAMESAKE_NUMERAL = re.compile(r"I{1,3}$")


def split_suffix(name: str) -> tuple[str, str | None]:
    """`CASSIE MAY (NZ) 2009` gives `CASSIE MAY` and `NZ`."""
    found = _SUFFIX.search(name) if "(" in name or "[" in name or "GB" in name else None
    if found is None:
        return name, None
    suffix = (found[1] or found[2]).upper()
    return name[: found.start()], _ISO_TO_RACING.get(suffix, suffix)


def name_key(name: str | None) -> str | None:
    """What two spellings of one name share. None for a name that says nothing, such as `Unnamed`."""
    if name is None:
        return None
    bare = split_suffix(name)[0]
    if bare.isascii():
        key = bare.encode().translate(None, _ASCII_MARKS).decode().upper()
    else:
        key = _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", bare)).upper()
    return None if key in _PLACEHOLDERS else key


def nearly_same(left: str, right: str) -> bool:
    """Whether two keys differ by one slip of the pen, or by the numeral that tells namesakes apart."""
    if _NAMESAKE_NUMERAL.sub("", left) == _NAMESAKE_NUMERAL.sub("", right):
        return True
    if min(len(left), len(right)) < 6:
        return False
    start = next((i for i, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), None)
    if start is None:
        return abs(len(left) - len(right)) == 1
    left, right = left[start:], right[start:]
    swapped = left[1::-1] + left[2:]
    return left[1:] in (right[1:], right) or right[1:] == left or swapped == right


def foal_key(sire: str | None, dam: str | None, birth_year: int | None) -> str | None:
    """A key that a foal keeps from sale to sale, whatever it is later named."""
    sire_key, dam_key = name_key(sire), name_key(dam)
    if not (sire_key and dam_key and birth_year):
        return None
    return f"{birth_year}:{dam_key}:{sire_key}"


def match_id(left: str, right: str) -> str:
    """The handle by which a user settles a match between two descriptions."""
    return hashlib.sha256("\n".join(sorted((left, right))).encode()).hexdigest()[:10]


def lot_key(sale: str, hip: str) -> str:
    return f"lot:{sale}:{hip}"
