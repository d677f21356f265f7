"""`velox queue`, `velox assign` and `velox retakes`."""

import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import open_home
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.readers.media_kinds import NOUNS

if TYPE_CHECKING:
    from velox_assets.storage.home import Home

_CHOICES_SHOWN = 10


def _open_sale(sale: str) -> "Home":
    from velox_assets.storage.sales import require_sale

    home = open_home()
    require_sale(home.db, sale)
    return home


@click.command()
@click.argument("sale")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Copy the files here, to look at them.")
@click.option("--drop", multiple=True, metavar="FILE", help='First take this file out of the queue, or "all" of them.')
@format_option
def queue(sale: str, out: Path | None, drop: Sequence[str], output_format: str) -> None:
    """List the media that wait for a hip, because their names give none, or two."""
    from velox_assets.storage.media_queue import forget_waiting, waiting_files
    from velox_assets.storage.store import original_key
    from velox_assets.storage.turn import take_turn

    home = _open_sale(sale)
    if drop:
        with take_turn(home):
            files = waiting_files(home, sale)
            dropped = files if "all" in drop else [file for name in drop for file in _named(name, files, sale)]
            forget_waiting(home, sale, [file.sha256 for file in dropped])
        say(f"Files thrown away: {len({file.sha256 for file in dropped}):,}.")
    files = waiting_files(home, sale)
    if out:
        try:
            out.mkdir(parents=True, exist_ok=True)
            for file in files:
                name = re.sub(r"[^\w.-]", "_", PurePath(file.path).name)[-60:]
                shutil.copyfile(home.store.local_path(original_key(file.sha256)), out / f"id{file.file_id}_{name}")
        except OSError as error:
            raise VeloxError(f"{out} cannot be written ({error.strerror}). Choose another --out.") from None
    rows = [(file.file_id, file.path, file.options.get("medium", "walk"), file.reason) for file in files]
    print_table(["id", "file", "kind", "reason"], rows, output_format)
    say(f"Give each its hip: `velox assign {shlex.quote(sale)} FILE HIP`." if files else "No file is waiting.")


@click.command()
@click.argument("sale")
@click.argument("pairs", metavar="FILE HIP [FILE HIP]...", nargs=-1, required=True)
@click.pass_context
def assign(ctx: click.Context, sale: str, pairs: Sequence[str]) -> None:
    """Give a waiting file its hip, or move one that is under the wrong hip.

    FILE is its name, the end of its path, or its id in `velox queue`. A video's keypoint file goes with it.
    """
    from velox_assets.cli.media import take_offers
    from velox_assets.readers.cells import normalise_hip
    from velox_assets.storage.intake import Offer
    from velox_assets.storage.media_queue import filed_files, forget_waiting, waiting_files
    from velox_assets.storage.sale_day import lots_then
    from velox_assets.storage.store import original_key

    if len(pairs) % 2:
        raise click.UsageError('Give a hip after each file, and put quotes round a name with spaces: "Hip 12.MOV" 21.')
    home = _open_sale(sale)
    files, lots = [*waiting_files(home, sale), *filed_files(home, sale)], lots_then(home.db, sale, None)
    moves: dict[int, tuple[Any, str]] = {}
    for name, given in zip(pairs[::2], pairs[1::2], strict=True):
        try:
            hip = normalise_hip(given)
        except ValueError:
            raise click.UsageError(f'"{given}" is not a hip. Give the file first, and then its hip.') from None
        if hip not in lots:
            raise VeloxError(f"The catalogue of {sale} has no hip {hip}, so nothing was moved.")
        for file in _named(name, files, sale):
            if moves.setdefault(file.file_id, (file, hip))[1] != hip:
                raise VeloxError(f"{name} is given two hips, so nothing was moved.")
    offers = [
        Offer(
            home.store.local_path(original_key(file.sha256)),
            file.options | {"hip": hip, "problem": None, "listed": True},
            file.path,
        )
        for file, hip in moves.values()
    ]
    status = take_offers(home, sale, offers)
    now = {(file.sha256, file.hip) for file in filed_files(home, sale)}
    moved = [(file, hip) for file, hip in moves.values() if (file.sha256, hip) in now]
    forget_waiting(home, sale, [file.sha256 for file, _ in moved])
    for file, hip in moved:
        say(f"{PurePath(file.path).name}: from {f'hip {file.hip}' if file.hip else 'the queue'} to hip {hip}.")
    say("`velox update` brings the scores into line." if moved else "Nothing was moved.")
    ctx.exit(status)


def _named(name: str, files: Sequence[Any], sale: str) -> list[Any]:
    """The files of the one take that a name means: its copies too, and a walk's video and keypoints."""
    from velox_assets.readers.media_names import VIDEO_SUFFIXES, folded

    ending = folded(f"/{PurePath(name).as_posix().lstrip('/')}")
    found = [file for file in files if folded(f"/{PurePath(file.path).as_posix()}").endswith(ending)]
    # A bare number is as likely a hip, so it is taken only for an id that the queue prints.
    found = found or [
        file for file in files if name == f"id{file.file_id}" or (name == str(file.file_id) and not file.hip)
    ]
    if not found:
        raise VeloxError(f"{sale} has no file {name}. `velox queue`, `walks`, `photos` and `scans` list its files.")
    if len({file.sha256 for file in found}) > 1:
        choices = [
            f"  id{file.file_id}: {file.path} ({f'hip {file.hip}' if file.hip else 'waiting'})"
            for file in found[:_CHOICES_SHOWN]
        ]
        raise VeloxError(
            "\n".join([f"{len(found)} files are called {name}. Give more of the path, or the id:", *choices])
        )
    walks = {file.walk_id for file in found} - {None}
    take = [file for file in files if file.sha256 == found[0].sha256 or file.walk_id in walks]
    # Waiting files are paired by name alone, and a wiped card gives the same names to other horses.
    waiting = [file.path.lower() for file in take if not file.hip]
    if len(set(waiting)) < len(waiting) or sum(path.endswith(VIDEO_SUFFIXES) for path in waiting) > 1:
        return [file for file in take if file.sha256 == found[0].sha256]
    return take


@click.command()
@click.argument("sale")
@click.option("--missing", is_flag=True, help="Also the lots that have not been filmed at all.")
@format_option
def retakes(sale: str, missing: bool, output_format: str) -> None:
    """List the lots that must be filmed, photographed or scanned again, and why."""
    from velox_assets.storage.sale_day import lots_then, retakes_of, takes_by_hip

    home = _open_sale(sale)
    takes, rows = takes_by_hip(home.db, sale), []
    lots = [lot for lot in lots_then(home.db, sale, None).values() if lot.status != "out"]
    for lot in lots:
        own = takes.get(lot.hip, [])
        rows += [(lot.hip, lot.consignor, medium, take.file, take.retake) for medium, take in retakes_of(own).items()]
        if missing and not any(take.medium == "walk" for take in own):
            rows.append((lot.hip, lot.consignor, "walk", None, "It has not been filmed."))
    print_table(["hip", "consignor", "kind", "file", "reason"], rows, output_format)
    unjudged = [take for own in takes.values() for take in own if not (take.key or take.checked)]
    if unjudged:
        nouns = " and ".join(dict.fromkeys(f"{NOUNS[take.medium]}s" for take in unjudged))
        say(f"{len(unjudged):,} {nouns} have not been judged yet. Run `velox update`.")
    elif not rows:
        say("No lot needs a retake.")
