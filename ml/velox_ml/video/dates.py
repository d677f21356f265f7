"""The day on which a camera or a scanner says that something was taken."""

import re
from datetime import date

# A clock that was never set reads 1904, 1970 or 1980, and a scan made anonymous often 1900.
_LAST_UNSET_YEAR = 1980


def tagged_date(stamp: object) -> date | None:
    """From a tag of EXIF, DICOM or a video, which all start with year, month and day."""
    try:
        taken = date.fromisoformat(re.sub(r"[-:.]", "", str(stamp))[:8])
    except ValueError:
        return None
    return taken if taken.year > _LAST_UNSET_YEAR else None
