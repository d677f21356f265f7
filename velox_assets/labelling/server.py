"""The labelling page's server, for one browser on this computer.

Any site open in that browser can send requests to a local port. So every address starts with a secret,
a request must name this server as its host and come from its own page, and the page may load nothing else.
"""

import json
import re
import secrets
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from socketserver import ThreadingTCPServer
from typing import Any

from pydantic import ValidationError

from velox_assets.errors import VeloxError
from velox_assets.labelling.hints import Hints
from velox_assets.labelling.project import Marks, Project, StaleMarks
from velox_assets.readers.footage import MIN_FRAMES
from velox_assets.reports.gait_legs import LEG_COLOURS, LEG_TITLES
from velox_ml.pose.skeleton import POINTS

_MAX_BODY_BYTES = 10_000
_PAGE_FILES = {
    "": ("index.html", "text/html"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
    "picture.js": ("picture.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_WHERE = {
    "nose": "The nostril.",
    "poll": "The top of the head, between the ears.",
    "withers": "The top of the ridge where the neck meets the back.",
    "hip": "The point of the hip: the bony corner below the croup.",
    "knee": "The middle of the knee.",
    "hock": "The middle of the hock, not its point.",
    "fetlock": "The middle of the joint above the hoof.",
    "hoof": "The middle of the hoof.",
}


def _described(point: str) -> dict[str, str]:
    leg, _, part = point.rpartition("_")
    colour = "#{:02x}{:02x}{:02x}".format(*LEG_COLOURS.get(leg, (255, 255, 255)))
    return {
        "name": point,
        "title": f"{LEG_TITLES.get(leg, '')} {part}".strip(),
        "where": _WHERE[part],
        "colour": colour,
    }


class LabellingServer(ThreadingTCPServer):
    """Not an `HTTPServer`, which asks the network for this computer's name, and on macOS may wait half a minute."""

    daemon_threads = True
    # On Windows this would let two servers share a port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, project: Project, hints: Hints | None, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise VeloxError(f"Port {port} cannot be used ({error.strerror}). Give another --port, or none.") from None
        self.project, self.hints = project, hints
        self.secret = secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self.secret}/"
        self.train_next = False

    def progress(self) -> dict[str, Any]:
        hints = self.hints and {"models": self.hints.models, "learning": self.hints.learning}
        return {"teaching": self.project.teaching, "needed": MIN_FRAMES, "hints": hints}

    def frame(self, index: int) -> dict[str, Any]:
        frame = self.project.frames[index]
        return {"clip": frame.clip, "view": frame.view, "teaches": frame.marks.teaches, **frame.marks.model_dump()}


class _Handler(BaseHTTPRequestHandler):
    server: LabellingServer
    timeout = 30

    def do_GET(self) -> None:
        if (route := self._route()) is None:
            return
        server, (name, index) = self.server, route
        if index is None and name in _PAGE_FILES:
            file, kind = _PAGE_FILES[name]
            self._send(files(__package__).joinpath("page", file).read_bytes(), f"{kind}; charset=utf-8")
        elif name == "project":
            frames = list(map(server.frame, range(len(server.project.frames))))
            points = list(map(_described, POINTS))
            self._send_json({"folder": str(server.project.folder), "points": points, "frames": frames})
        elif name == "progress":
            self._send_json(server.progress())
        elif index is not None and name in ("image", "hints"):
            self._send_about_frame(name, index)
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        if (route := self._route()) is None:
            return
        length = self.headers.get("Content-Length", "")
        if self.headers.get_content_type() != "application/json":
            self._refuse(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send JSON.")
        elif not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > _MAX_BODY_BYTES:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is more than one frame's marks.")
        else:
            self._change(*route, self.rfile.read(int(length)))

    def log_message(self, format: str, *args: Any) -> None:
        """Addresses hold the secret, and the terminal is for the user's messages."""

    def _route(self) -> tuple[str, int | None] | None:
        """What is asked for and of which frame, or None once the request has been refused."""
        host = self.headers.get("Host", "")
        # Any port is allowed, since a tunnel from another computer has its own.
        ours = host.partition(":")[0] in ("127.0.0.1", "localhost")
        ours &= self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        match = re.fullmatch(r"/([\w-]+)/([a-z.]*)(?:/([0-9]{1,6}))?", self.path, re.ASCII)
        if not (ours and match and secrets.compare_digest(match[1], self.server.secret)):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the address that `velox pose label` printed.")
        elif match[3] and int(match[3]) >= len(self.server.project.frames):
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such frame.")
        else:
            return match[2], int(match[3]) if match[3] else None
        return None

    def _send_about_frame(self, name: str, index: int) -> None:
        project, hints = self.server.project, self.server.hints
        try:
            if name == "image":
                self._send(project.image_path(project.frames[index]).read_bytes(), "image/png")
            else:
                self._send_json(hints.offer(project.frames[index]) if hints else [])
        except (FileNotFoundError, VeloxError):
            self._refuse(HTTPStatus.NOT_FOUND, "The frame's picture is missing or damaged.")

    def _change(self, name: str, index: int | None, body: bytes) -> None:
        server = self.server
        if name in ("finish", "train"):
            server.train_next = name == "train"
            self._send_json({})
            threading.Thread(target=server.shutdown).start()
            return
        if name != "marks" or index is None:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
            return
        try:
            server.project.mark(index, Marks.model_validate_json(body))
        except ValidationError:
            self._refuse(HTTPStatus.BAD_REQUEST, "Those are not a frame's marks.")
        except StaleMarks:
            self._refuse(HTTPStatus.CONFLICT, "This frame was changed in another window. Reload this one.")
        except OSError as error:
            self._refuse(HTTPStatus.INSUFFICIENT_STORAGE, f"The project cannot be written ({error.strerror}).")
        else:
            if server.hints:
                server.hints.learn_if_due()
            self._send_json({"frame": server.frame(index), "progress": server.progress()})

    def _send_json(self, content: object) -> None:
        self._send(json.dumps(content).encode(), "application/json")

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(reason.encode(), "text/plain; charset=utf-8", status)

    def _send(self, body: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        for header, value in {**_HEADERS, "Content-Type": kind, "Content-Length": str(len(body))}.items():
            self.send_header(header, value)
        try:
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            # The page has moved on to another frame.
            self.close_connection = True
