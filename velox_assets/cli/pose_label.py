"""`velox pose label`."""

import shlex
import sys
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from velox_assets.cli.session import SOME_SET_ASIDE, open_home
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_ml.pose.model import TrainingBudget

if TYPE_CHECKING:
    from velox_assets.labelling.hints import Hints
    from velox_assets.labelling.project import Project
    from velox_assets.storage.home import Home


@click.command()
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The DeepLabCut project to write, or to carry on with.",
)
@click.option(
    "--frames",
    type=click.IntRange(1, 500),
    help="How many frames the project should have, not counting any left out.  [default: 30 in a new project]",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The page's port.  [default: any free one]")
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
@click.option("--hints/--no-hints", default=True, help="Offer points, from a model that learns as you mark.")
def label(clips: tuple[Path, ...], out: Path, frames: int | None, port: int, browser: bool, hints: bool) -> None:
    """Mark points on a few frames of your clips, in a local page, to train a pose model."""
    from velox_assets.labelling.picking import USUAL_FRAMES, add_frames
    from velox_assets.labelling.project import open_project
    from velox_assets.readers.footage import MIN_FRAMES
    from velox_assets.readers.walk_files import find_videos

    videos, home = find_videos(clips), open_home()
    if not videos:
        raise VeloxError(f"{', '.join(map(str, clips))} holds no video. Give walk videos, or a folder of them.")
    with open_project(out) as project:
        held = sum(not frame.marks.left_out for frame in project.frames)
        wanted = (frames or (0 if project.frames else USUAL_FRAMES)) - held
        if project.frames and wanted <= 0:
            say(f"Carrying on with {held} frames. To add more, from these clips or new ones, give a higher --frames.")
        unreadable = add_frames(project, videos, wanted) if wanted > 0 else set()
        if not project.frames:
            raise VeloxError("No frame could be read from those clips. Give other videos.")
        train_next = _serve(project, _hints(home, project) if hints else None, port, browser)

    say(f"{project.teaching} frames are ready in {out}, and {project.unfinished} are still to mark.")
    if project.teaching < MIN_FRAMES:
        say(f"Training needs {MIN_FRAMES}. Run this command again to carry on.")
    elif train_next:
        from velox_assets.cli.pose import train_pose_model

        train_pose_model(home, out, TrainingBudget())
    else:
        say(f"Next: velox pose train {shlex.quote(str(out))}")
    if unreadable:
        sys.exit(SOME_SET_ASIDE)


def _hints(home: "Home", project: "Project") -> "Hints":
    from velox_assets.labelling.hints import Hints
    from velox_assets.storage.pose import tracker_in_use

    try:
        return Hints(project, tracker_in_use(home))
    except VeloxError:
        return Hints(project, None)


def _serve(project: "Project", hints: "Hints | None", port: int, browser: bool) -> bool:
    """Serve the page until it is finished with. Gives whether the user asked to train."""
    import webbrowser

    from velox_assets.labelling.server import LabellingServer

    with ExitStack() as stack:
        if hints:
            stack.enter_context(closing(hints))
        server = stack.enter_context(LabellingServer(project, hints, port))
        say("Mark the frames at this address. Every click is saved; finish in the page, or press Ctrl+C.")
        click.echo(server.url)
        if hints:
            hints.learn_if_due()  # only now, since standard output is lost while DeepLabCut loads
        if browser:
            # Some browsers keep their caller waiting until they are closed.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve_forever()
    return server.train_next
