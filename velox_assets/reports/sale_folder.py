"""A report's folder. Nothing in it that Velox did not write is ever overwritten or removed."""

import datetime as dt
import hashlib
import re
import shutil
from pathlib import Path

from velox_assets.errors import VeloxError

PAGE, SHEET, MEDIA = "index.html", "shortlist.xlsx", "media"
# The page names the spreadsheet that was written with it, so that one with a buyer's notes can be told apart.
_OWN_PAGE = re.compile(rb'<meta name="velox-sheet" content="([0-9a-f]+)">')
_OWN_MEDIA = re.compile(r"velox-[0-9a-f]{20}\.(jpg|mp4)")


def sheet_digest(sheet: bytes) -> str:
    return hashlib.sha256(sheet).hexdigest()


class ReportFolder:
    """Raises `OSError` where it cannot be written."""

    def __init__(self, path: Path) -> None:
        self.path, self._last_sheet, self._media = path, None, set[str]()
        if (path / PAGE).exists():
            with (path / PAGE).open("rb") as page:
                if not (own := _OWN_PAGE.search(page.read(1000))):
                    raise VeloxError(
                        f"{path / PAGE} is not a Velox report, and is left as it is. Choose another --out."
                    )
            self._last_sheet = own[1].decode()
        (path / MEDIA).mkdir(parents=True, exist_ok=True)

    def add_media(self, key: str, source: Path) -> str:
        """Copy a file of the store in, and give its place. No name of the user's goes into a path."""
        name = f"velox-{hashlib.sha256(key.encode()).hexdigest()[:20]}{source.suffix}"
        copy = self.path / MEDIA / name
        if not copy.exists() or copy.stat().st_size != source.stat().st_size:
            shutil.copyfile(source, copy)
        self._media.add(name)
        return f"{MEDIA}/{name}"

    def finish(self, page: str, sheet: bytes) -> Path | None:
        """Gives the new name of a spreadsheet that held a buyer's own work, if there was one."""
        last, kept = self.path / SHEET, None
        if last.exists() and sheet_digest(last.read_bytes()) != self._last_sheet:
            kept = last.rename(last.with_stem(f"shortlist as you edited it {dt.datetime.now():%Y-%m-%d %H%M%S}"))
        for name, content in ((SHEET, sheet), (PAGE, page.encode())):
            draft = self.path / f".{name}.part"
            draft.write_bytes(content)
            draft.replace(self.path / name)
        for file in (self.path / MEDIA).iterdir():
            if _OWN_MEDIA.fullmatch(file.name) and file.name not in self._media:
                file.unlink()
        return kept
