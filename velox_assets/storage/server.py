"""The private PostgreSQL server of a home: fetched on first use, on loopback, behind a password."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from filelock import FileLock

from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.settings import programs_folder, running_as_root

# A data folder belongs to one major version, so raising this needs a migration.
MAJOR_VERSION = 18
LOOPBACK = "127.0.0.1"
# PostgreSQL refuses to run as root.
_STAND_IN_FOR_ROOT = "nobody"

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


def free_port(preferred: int = 0) -> int:
    """The preferred port if nothing listens on it, or else any free one."""
    with socket.socket() as probe:
        taken = not preferred or probe.connect_ex((LOOPBACK, preferred)) == 0
    if not taken:
        return preferred
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


class EmbeddedServer:
    """Starts, finds and stops the server whose files are in one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._data = folder / "data"
        self._password = folder / "password"
        self._port = folder / "port"
        self._log = folder / "server.log"
        self._programs = programs_folder() / f"postgresql-{MAJOR_VERSION}"

    def url(self) -> str:
        """The address of the server, which is created and started first if need be."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self._folder / "lock"):
            if not self.is_running():
                self._fetch_programs()
                if not self._data.exists():
                    self._create()
                self._start()
        return f"postgresql://velox:{self._password.read_text()}@{LOOPBACK}:{self._port.read_text()}/postgres"

    def is_running(self) -> bool:
        """The pid file alone proves nothing: it outlives a crash, and a copy of the home has it too."""
        import psutil

        try:
            process = psutil.Process(int((self._data / "postmaster.pid").read_text().split()[0]))
            return f"--cluster-name={self._identity()}" in process.cmdline()
        except (OSError, ValueError, IndexError, psutil.Error):
            return False

    def stop(self) -> None:
        if not self.is_running():
            return
        with FileLock(self._folder / "lock"):
            self._run(self._data, "pg_ctl", "stop", "--mode=fast", "--timeout=300")

    def _identity(self) -> str:
        status = self._data.stat()
        return f"velox-{status.st_dev}-{status.st_ino}"

    def _fetch_programs(self) -> None:
        self._programs.parent.mkdir(parents=True, exist_ok=True)
        complete = self._programs / "complete"
        with FileLock(self._programs.with_suffix(".lock")):
            if complete.exists():
                return
            import asyncio

            import rattler

            async def install() -> None:
                packages = await rattler.solve(
                    ["conda-forge"],
                    [f"postgresql {MAJOR_VERSION}.*"],
                    virtual_packages=rattler.VirtualPackage.detect(),
                )
                await rattler.install(packages, self._programs, show_progress=False)

            say(f"Fetching PostgreSQL {MAJOR_VERSION} from conda-forge. This happens once.")
            try:
                asyncio.run(install())
            except Exception as error:  # rattler's errors share no base class
                raise VeloxError(
                    f"PostgreSQL could not be fetched ({error}). Connect to the internet for this first "
                    "use, or set VELOX_DATABASE_URL to a server of your own."
                ) from error
            complete.touch()

    def _create(self) -> None:
        # Built aside and renamed, so that a creation cut short is never taken for a database.
        draft = self._folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        password = secrets.token_hex(24)
        self._password.touch(mode=0o600)
        self._password.write_text(password)
        options = ["--username=velox", "--auth=scram-sha-256", "--encoding=UTF8", "--no-instructions"]
        locale = ["--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        # initdb wants an empty folder, and root's stand-in cannot reach a file beside it.
        secret = draft.with_name("draft-password")
        secret.touch(mode=0o600)
        secret.write_text(password)
        if running_as_root():
            shutil.chown(secret, _STAND_IN_FOR_ROOT)
        with secret.open() as stream:
            source = "/dev/stdin" if running_as_root() else secret
            self._run(draft, "initdb", *options, *locale, f"--pwfile={source}", stdin=stream)
        secret.unlink()
        with (draft / "postgresql.conf").open("a") as configuration:
            configuration.write(_CONFIGURATION)
        draft.rename(self._data)

    def _start(self) -> None:
        # Whatever pid it names is not this folder's server, but PostgreSQL would not start beside it.
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        # Keeping the port lets running services find a server that has been restarted.
        port = free_port(int(self._port.read_text() or 0) if self._port.exists() else 0)
        self._port.write_text(str(port))
        options = f"--options=-p {port} --cluster-name={self._identity()}"
        for _ in range(20):
            try:
                self._run(self._data, "pg_ctl", "start", "--timeout=300", options)
                return
            except VeloxError as error:
                # The workers of a killed server take a moment to notice and let go.
                if "pre-existing shared memory" not in str(error):
                    raise
                time.sleep(0.5)
        raise VeloxError(f"An earlier database server is still stopping. Try again, or see {self._log}.")

    def _run(self, data: Path, program: str, *arguments: str, stdin: Any = subprocess.DEVNULL) -> None:
        as_user: dict[str, Any] = {}
        data_argument = str(data)
        if running_as_root():
            as_user = _hand_over(data)
            if sys.platform == "linux":
                # The stand-in may not enter the folders above the data, so it is started inside it.
                data_argument = "/proc/self/cwd"
        data.chmod(0o700)
        folder = self._programs / ("Library/bin" if sys.platform == "win32" else "bin")
        with self._log.open("a+", errors="replace") as log:
            start = log.tell()
            done = subprocess.run(
                [folder / program, *arguments, f"--pgdata={data_argument}"],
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


def _hand_over(data: Path) -> dict[str, Any]:
    """Give a data folder to root's stand-in, and return the arguments that run a program as that user."""
    import pwd

    user = pwd.getpwnam(_STAND_IN_FOR_ROOT)
    if data.stat().st_uid != user.pw_uid:
        for path in (*data.rglob("*"), data):
            os.lchown(path, user.pw_uid, user.pw_gid)
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
