"""A ratings provider on the loopback address that misbehaves on request."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "a-key-for-tests"


class Provider(ThreadingHTTPServer):
    """Answers two horses to a page. Each request first takes the next of `faults`; None behaves."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/ratings"
        self.by_dam, self.faults, self.requests = {}, [], []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        fault = self.server.faults.pop(0) if self.server.faults else None
        known = [
            self.server.by_dam[h["dam"]] | {"key": h["key"]} for h in body["horses"] if h["dam"] in self.server.by_dam
        ]
        at = int(body["cursor"] or 0)
        page = json.dumps({"horses": known[at : at + 2], "next": str(at + 2) if at + 2 < len(known) else None})
        if self.headers["Authorization"] != f"Bearer {KEY}":
            self._send(401, f"Bad key: {self.headers['Authorization']}")
        elif isinstance(fault, int):
            self._send(
                fault, f"Sorry, {KEY}", **{"Retry-After": "7" if fault == 429 else "", "Location": self.server.url}
            )
        elif fault in ("cut off", "trickle"):
            self._send(200, page[:9], **{"Content-Length": "100000"})
            with suppress(OSError):
                for _ in range(200 * (fault == "trickle")):
                    self.wfile.write(b" ")
                    time.sleep(0.02)
        elif fault != "hang up":
            self._send(200, fault or page)

    def _send(self, status, text, **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(text))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        yield provider
        provider.shutdown()
