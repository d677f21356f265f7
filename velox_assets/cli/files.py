"""The files that commands name: their arguments and options, and writing a table to one."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import click

from velox_assets.cli.output import print_table
from velox_assets.errors import VeloxError

_MOST_PIPED_MB = 50


class _Card(click.Path):
    """A file, or a pipe such as -. A pipe is kept in a file while the command runs, since readers look twice."""

    def __init__(self) -> None:
        super().__init__(exists=True, dir_okay=False, allow_dash=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(str(super().convert(value, param, ctx)))
        if ctx is None or (str(path) != "-" and path.is_file()):
            return path
        with click.open_file(str(path), "rb") as pipe:
            content = pipe.read((_MOST_PIPED_MB << 20) + 1)
        if len(content) > _MOST_PIPED_MB << 20:
            self.fail(f"over {_MOST_PIPED_MB} MB came through the pipe, which is no card.", param, ctx)
        kept = Path(ctx.with_resource(tempfile.TemporaryDirectory())) / "piped.csv"
        kept.write_bytes(content)
        return kept


class _NewFile(click.Path):
    """Its folder is checked at once, not after the work."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(str(super().convert(value, param, ctx)))
        if not path.parent.is_dir():
            self.fail(f"there is no folder {path.parent}.", param, ctx)
        return path


PATH = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
CARD, NEW_FILE = _Card(), _NewFile()

paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
layout_option = click.option(
    "--layout", metavar="NAME|FILE", help="A built-in layout or a TOML file, if the header is not recognised."
)
dates_option = click.option(
    "--dates",
    type=click.Choice(["day-first", "month-first"]),
    help="How to read 01/02/2024, where no date in the file shows it.",
)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name on whatever goes wrong with it."""
    try:
        yield
    except VeloxError as error:
        raise VeloxError(f"{path}: {error}") from None
    except OSError as error:
        raise VeloxError(f"{path}: {error.strerror}. Give another path.") from None


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with naming(path), path.open("w", encoding="utf-8", newline="") as file, redirect_stdout(file):
        print_table(columns, rows, "csv")
