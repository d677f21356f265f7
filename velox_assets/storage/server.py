"""The private PostgreSQL server of a home: fetched on first use, on loopback, behind a password."""

import contextlib
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psycopg2
from filelock import FileLock

from velox_assets.errors import VeloxError
from velox_assets.settings import running_as_root
from velox_assets.storage.programs import postgres_program

if TYPE_CHECKING:
    import psutil

LOOPBACK = "127.0.0.1"
# PostgreSQL refuses to run as root.
_STAND_IN_FOR_ROOT = "nobody"
_WAIT_LIMIT_S = 300

_CONFIGURATION = f"""
listen_addresses = '{LOOPBACK}'
unix_socket_directories = ''
max_connections = 200
shared_buffers = 256MB
work_mem = 64MB
maintenance_work_mem = 256MB
max_wal_size = 4GB
wal_level = minimal
max_wal_senders = 0
jit = off
"""
# Otherwise the statement of a killed command runs on, and may commit under the next one. Windows lacks it.
_DROP_DEAD_CLIENTS = "" if sys.platform == "win32" else "--client-connection-check-interval=500"


def free_port(preferred: int = 0) -> int:
    """The preferred port if a server could listen on it, or else any free one."""
    with socket.socket() as probe:
        # Binding alone would succeed on some systems beside a server that listens on every address.
        taken = preferred and probe.connect_ex((LOOPBACK, preferred)) == 0
    try:
        listener = socket.create_server((LOOPBACK, 0 if taken else preferred))
    except OSError:
        listener = socket.create_server((LOOPBACK, 0))
    with listener:
        return int(listener.getsockname()[1])


class EmbeddedServer:
    """Starts, finds and stops the server whose files are in one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._data = folder / "data"
        self._password = folder / "password"
        self._port = folder / "port"
        self._log = folder / "server.log"

    def url(self) -> str:
        """The address of the server, once it answers. It is created and started first if need be."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self._folder / "lock"):
            if not self._data.exists():
                self._create()
            deadline = time.monotonic() + _WAIT_LIMIT_S
            while True:
                if not self.is_running() and self._make_way():
                    self._start()
                login = f"velox:{self._password.read_text()}@{LOOPBACK}:{self.port()}"
                url = f"postgresql://{login}/postgres?sslmode=disable"
                try:
                    psycopg2.connect(url, connect_timeout=15).close()
                    return url
                except psycopg2.OperationalError as error:
                    # It refuses everyone while it starts, stops or recovers from a crash.
                    if "authentication" in str(error) or time.monotonic() > deadline:
                        raise VeloxError(f"The database does not answer: {error}See {self._log}.") from None
                    time.sleep(0.2)

    def port(self) -> int:
        """The one that it has or last had; 0 before its first start."""
        return int(self._port.read_text() or 0) if self._port.exists() else 0

    def is_running(self) -> bool:
        """The pid file alone proves nothing: it outlives a crash, and a copy of the home has it too."""
        import psutil

        try:
            process = psutil.Process(int((self._data / "postmaster.pid").read_text().split()[0]))
            return f"--cluster-name={self._identity()}" in process.cmdline()
        except (OSError, ValueError, IndexError, psutil.Error):
            return False

    def processes(self) -> list["psutil.Process"]:
        """The server, its workers, which may outlive it, and a `pg_ctl` that is starting it."""
        from velox_assets.storage.processes import find

        if not self._data.exists():
            return []
        named = re.compile(rf"{self._identity()}\b")
        return find(
            lambda process: (
                process.name().startswith(("postgres", "pg_ctl")) and bool(named.search(" ".join(process.cmdline())))
            )
        )

    def stop(self) -> None:
        from velox_assets.storage.processes import end

        if not self._data.exists():
            return
        with FileLock(self._folder / "lock"):
            if self.is_running():
                # With a full disk it cannot stop cleanly, and its next start recovers.
                with contextlib.suppress(VeloxError, OSError):
                    self._run(self._data, "pg_ctl", "stop", "--mode=fast", f"--timeout={_WAIT_LIMIT_S}")
            end(self.processes())

    def _identity(self) -> str:
        status = self._data.stat()
        return f"velox-{status.st_dev}-{status.st_ino}"

    def _create(self) -> None:
        # Built aside and renamed, so that a creation cut short is never taken for a database.
        # Each try has a folder of its own, since the initdb of a killed one may still be at work.
        for earlier in self._folder.glob("draft*"):
            shutil.rmtree(earlier, ignore_errors=True)
        drafts = Path(tempfile.mkdtemp(prefix="draft-", dir=self._folder))
        draft, secret = drafts / "data", drafts / "password"
        draft.mkdir()
        password = secrets.token_hex(24)
        _write_durably(self._password, password)
        # Root's stand-in cannot reach a file beside its folder, so it is handed an open one.
        _write_durably(secret, password)
        if running_as_root():
            shutil.chown(secret, _STAND_IN_FOR_ROOT)
        options = ["--username=velox", "--auth=scram-sha-256", "--encoding=UTF8", "--no-instructions"]
        locale = ["--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        with secret.open() as stream:
            source = "/dev/stdin" if running_as_root() else secret
            self._run(draft, "initdb", *options, *locale, f"--pwfile={source}", stdin=stream)
        configuration = draft / "postgresql.conf"
        _write_durably(configuration, configuration.read_text() + _CONFIGURATION)
        draft.rename(self._data)
        shutil.rmtree(drafts)

    def _make_way(self) -> bool:
        """True once no process of an earlier server is left, nor one that a killed command was starting."""
        import psutil

        left = self.processes()
        for process in left if sys.platform != "win32" else []:
            with contextlib.suppress(psutil.Error):
                # A worker in a long statement does not notice that its server died. This is the server's own signal.
                if process.cmdline()[0].startswith("postgres: ") and not self.is_running():
                    process.send_signal(signal.SIGQUIT)
        return not left

    def _start(self) -> None:
        # Whatever pid it names is not this folder's server, but PostgreSQL would not start beside it.
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        # Keeping the port lets running services find a server that has been restarted.
        if (port := free_port(self.port())) != self.port():
            self._port.write_text(str(port))
        options = f"--options=-p {port} --cluster-name={self._identity()} {_DROP_DEAD_CLIENTS}"
        for tries_left in reversed(range(20)):
            try:
                self._run(self._data, "pg_ctl", "start", f"--timeout={_WAIT_LIMIT_S}", options)
                return
            except VeloxError as error:
                # A killed process keeps its memory and its port for a moment after it has lost its name.
                if not (tries_left and re.search("pre-existing shared memory|already in use", str(error))):
                    raise
                time.sleep(0.5)

    def _run(self, data: Path, program: str, *arguments: str, stdin: Any = subprocess.DEVNULL) -> None:
        as_user: dict[str, Any] = {}
        data_argument = str(data)
        if running_as_root():
            as_user = _hand_over(data)
            if sys.platform == "linux":
                # The stand-in may not enter the folders above the data, so it is started inside it.
                data_argument = "/proc/self/cwd"
        data.chmod(0o700)
        with self._log.open("a+", errors="replace") as log:
            start = log.tell()
            done = subprocess.run(
                [postgres_program(program), *arguments, f"--pgdata={data_argument}"],
                cwd=data,
                stdin=stdin,
                stdout=log,
                stderr=log,
                start_new_session=True,
                check=False,
                **as_user,
            )
            if done.returncode:
                log.seek(start)
                raise VeloxError(f"The database in {self._folder} failed to run:\n{log.read()[-1500:]}")


def _write_durably(file: Path, text: str) -> None:
    file.touch(mode=0o600)
    with file.open("w") as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())


def _hand_over(data: Path) -> dict[str, Any]:
    """Give a data folder to root's stand-in, and return the arguments that run a program as that user."""
    import pwd

    user = pwd.getpwnam(_STAND_IN_FOR_ROOT)
    if data.stat().st_uid != user.pw_uid:
        for path in (*data.rglob("*"), data):
            os.lchown(path, user.pw_uid, user.pw_gid)
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
