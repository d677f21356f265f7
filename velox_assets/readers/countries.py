"""Countries under their racing codes."""

import re
from functools import cache

from velox_assets.readers.cells import fold

# Where racing's code is not ISO's of three letters. Every other country goes by that.
_RACING_CODES = {
    "AE": "UAE", "BB": "BAR", "BR": "BRZ", "CH": "SWI", "CL": "CHI", "DE": "GER", "DK": "DEN",
    "ES": "SPA", "FR": "FR", "GB": "GB", "GR": "GR", "HK": "HK", "IE": "IRE", "IT": "ITY", "JE": "JER",
    "MA": "MOR", "MO": "MAC", "MU": "MAU", "MY": "MAL", "NL": "HOL", "NZ": "NZ", "PH": "PHI", "PR": "PR",
    "PT": "POR", "SA": "KSA", "SG": "SIN", "TT": "TRI", "UY": "URU", "ZA": "SAF", "ZW": "ZIM",
}  # fmt: skip
_OTHER_NAMES = {
    "uk": "GB", "eng": "GB", "england": "GB", "scotland": "GB", "wales": "GB", "britain": "GB",
    "greatbritain": "GB", "hongkong": "HK", "macau": "MAC", "korea": "KOR", "turkey": "TUR", "rsa": "SAF",
    "unitedstatesofamerica": "USA",
}  # fmt: skip


def find_country(text: str) -> str | None:
    """The racing code for a racing code, an ISO code or an English name."""
    return _spellings().get(_letters(text))


def parse_country(text: str) -> str:
    if code := find_country(text):
        return code
    raise ValueError("is not a country. Write its racing code (GB, IRE, USA) or its ISO code")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))


@cache
def _spellings() -> dict[str, str]:
    from babel import Locale
    from babel.core import get_global

    names = Locale("en").territories
    spellings: dict[str, str] = {}
    # Retired codes point to their successors, which must keep their own.
    retired = {"BUR", "DDR", "FXX", "SCG", "TMP", "YMD", "YUG", "ZAR"}
    for long_code, (short_code, *successors) in get_global("territory_aliases").items():
        private = short_code[0] == "X" or short_code in ("AA", "ZZ") or "QM" <= short_code <= "QZ"
        if len(long_code) != 3 or not long_code.isalpha() or long_code in retired or successors or private:
            continue
        code = _RACING_CODES.get(short_code, long_code)
        spellings |= dict.fromkeys(map(_letters, [long_code, short_code, names.get(short_code, code)]), code)
    return spellings | _OTHER_NAMES | {code.lower(): code for code in _RACING_CODES.values()}
