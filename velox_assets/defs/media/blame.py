"""An extraction that fails in a way that nobody foresaw names its take, and the way round it."""

from collections.abc import Iterator
from contextlib import contextmanager

from velox_assets.errors import VeloxError
from velox_assets.readers.media_kinds import NOUNS
from velox_assets.storage.home import Home
from velox_ml.video.backbone import WeightsUnavailable


@contextmanager
def blaming(home: Home, take_id: str) -> Iterator[None]:
    """The take is not stored as unusable: the fault may be this machine's, and would then spoil a whole sale."""
    try:
        yield
    except VeloxError:
        raise
    except WeightsUnavailable as error:
        raise VeloxError(str(error)) from None
    except Exception as error:
        [take] = home.db.rows("select * from records.takes_in_use where take_id = %s", [take_id])
        raise VeloxError(
            f"Velox failed on {take.file}, of hip {take.hip} in {take.sale} ({error!r:.300}). If only this file fails, "
            f'`velox {NOUNS[take.medium]}s "{take.sale}" --remove {take.hip}` takes it out, and the rest carry on.'
        ) from error
