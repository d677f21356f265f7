"""Dagster's UI and daemon, MLflow's UI and their watchdog, as background processes on loopback."""

import contextlib
import http.client
import json
import subprocess
import sys
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass

import psutil
from filelock import FileLock, Timeout

from velox_assets.errors import VeloxError
from velox_assets.settings import installed_program, shipped
from velox_assets.storage.home import Home
from velox_assets.storage.processes import end, find, is_alive
from velox_assets.storage.server import LOOPBACK, free_port

DAGSTER, DAEMON, MLFLOW, WATCHDOG = "dagster", "daemon", "mlflow", "watchdog"
_USUAL_PORTS = {DAGSTER: 3000, MLFLOW: 5000}
_HEALTH_PATHS = {DAGSTER: "/server_info", MLFLOW: "/health"}
_START_LIMIT_S = 300
_LONGEST_LOG_BYTES = 10 << 20
# Every descendant of a service inherits this variable, by which it is found once its parent is gone.
_MARK = "STARTED_BY_VELOX_UP"
# These serve language models. They cost memory, and would reach for the network.
_MLFLOW_EXTRAS_OFF = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


@dataclass(frozen=True)
class Service:
    pid: int
    started: float
    """A pid is used again after a restart; with its start time it names one process."""
    port: int | None
    database_port: int | None = None
    """Where the embedded database was when the service was given its address."""

    @property
    def url(self) -> str | None:
        return f"http://{LOOPBACK}:{self.port}" if self.port else None

    def process(self) -> psutil.Process | None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if _start_time(process) == self.started and is_alive(process):
                return process
        return None


def running(home: Home) -> dict[str, Service]:
    """The services that are up, by name."""
    return {name: service for name, service in _recorded(home).items() if service.process()}


def address_of(home: Home, name: str) -> str:
    """Where a UI is, or will be once it is up. A home keeps its ports, so that links to them last."""
    return f"http://{LOOPBACK}:{_kept_port(home, name)}"


def start(home: Home, names: Collection[str] = (DAGSTER, DAEMON, MLFLOW)) -> dict[str, Service]:
    """Start whichever services are not up, and return once all answer."""
    folder = home.folder("services")
    with FileLock(folder / "lock"):
        services = running(home)
        for name in _recorded(home).keys() - services.keys():
            (folder / f"{name}.json").unlink()
        for name in {*names, WATCHDOG} - services.keys():
            services[name] = _launch(home, name)
        deadline = time.monotonic() + _START_LIMIT_S
        for name in names:
            while not _answers(home, name, service := services[name]):
                died = service.process() is None
                if died and service.port and free_port(service.port) != service.port:
                    # Something else took the port while the service was loading.
                    services[name] = _launch(home, name)
                elif died or time.monotonic() > deadline:
                    raise VeloxError(f"The {name} service did not start. See {folder / name}.log.")
                time.sleep(0.3)
    return services


def revive(home: Home) -> list[str]:
    """Start again, on their ports, the services that died or whose database has moved to another port."""
    revived = []
    with contextlib.suppress(Timeout), FileLock(home.settings.home / "services" / "lock", timeout=0):
        for name, service in _recorded(home).items():
            moved = service.database_port != _database_port(home)
            if name != WATCHDOG and (moved or not service.process()):
                # MLflow's workers would keep its port. Dagster's finish the run that they have, and then leave.
                if moved or name == MLFLOW:
                    end(descendants(home, name))
                _launch(home, name)
                revived.append(name)
    return revived


def stop(home: Home) -> None:
    """End every service, with all the processes that it started, even where it has died before them."""
    watchdog = running(home).get(WATCHDOG)
    if watchdog and (process := watchdog.process()):
        end([process])
    # One may start another while it is being ended.
    for _ in range(5):
        if not (left := descendants(home)):
            break
        end(left)
    for name in _recorded(home):
        (home.settings.home / "services" / f"{name}.json").unlink(missing_ok=True)


def _recorded(home: Home) -> dict[str, Service]:
    services = {}
    for file in (home.settings.home / "services").glob("*.json"):
        with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
            record = json.loads(file.read_text())
            # A copy of a home must not take the original's processes for its own.
            if record.pop("home") == str(home.settings.home):
                services[file.stem] = Service(**record)
    return services


def descendants(home: Home, name: str | None = None) -> set[psutil.Process]:
    """One service's processes, or those of all. Any of them may have started the database, which is not theirs."""
    names = [name] if name else [DAGSTER, DAEMON, MLFLOW, WATCHDOG]
    marks = {f"{each} {home.settings.home}" for each in names}
    found = set(find(lambda process: process.environ().get(_MARK) in marks))
    for each, service in running(home).items():
        with contextlib.suppress(psutil.Error):
            if each in names and (process := service.process()):
                found |= {process, *process.children(recursive=True)}
    return found - {psutil.Process(), *home.server.processes()}


def _database_port(home: Home) -> int | None:
    return None if home.settings.database_url else home.server.port()


def _command(home: Home, name: str, port: int | None) -> tuple[list[str], dict[str, str]]:
    """Addresses hold the password, so they go in the environment, which other users cannot read."""
    from velox_assets.storage.instance import dagster_folder, sqlalchemy_url
    from velox_assets.storage.registry import ARTIFACTS

    if name == WATCHDOG:
        return [sys.executable, "-m", f"{__package__}.watchdog"], {}
    address = ["--host", LOOPBACK, "--port", str(port)]
    if name == MLFLOW:
        artifacts, variables = home.store.served(ARTIFACTS)
        options = [*address, "--artifacts-destination", artifacts, "--workers", "1"]
        variables |= {"MLFLOW_BACKEND_STORE_URI": sqlalchemy_url(home, "mlflow"), **_MLFLOW_EXTRAS_OFF}
        return [installed_program("mlflow"), "server", *options], variables
    workspace = ["--workspace", str(shipped("workspace.yaml", in_wheel="_workspace.yaml"))]
    variables = {"DAGSTER_HOME": str(dagster_folder(home))}
    if name == DAGSTER:
        return [installed_program("dagster-webserver"), *workspace, *address], variables
    return [installed_program("dagster-daemon"), "run", *workspace, "--log-level", "warning"], variables


def _kept_port(home: Home, name: str) -> int:
    file = home.folder("services") / f"{name}.port"
    if not (file.exists() and (port := file.read_text())):
        file.write_text(port := str(free_port(_USUAL_PORTS[name] + home.settings.demo)))
    return int(port)


def _launch(home: Home, name: str) -> Service:
    folder = home.folder("services")
    port = free_port(_kept_port(home, name)) if name in _USUAL_PORTS else None
    if port:
        (folder / f"{name}.port").write_text(str(port))
    command, variables = _command(home, name, port)
    log_file = folder / f"{name}.log"
    # What a service said before it died is kept.
    if log_file.exists() and log_file.stat().st_size > _LONGEST_LOG_BYTES:
        log_file.replace(folder / f"{name}.old.log")
    draft = folder / f"{name}.draft"
    # With a full disk this fails, before there is a process of which no record could be kept.
    draft.write_text(" ")
    with log_file.open("a") as log:
        process = psutil.Popen(
            command,
            cwd=folder,
            env={**home.settings.environment(), **variables, _MARK: f"{name} {home.settings.home}"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            # Dagster's processes talk through sockets in the shared temporary folder.
            umask=0o077,
        )
    service = Service(process.pid, _start_time(process), port, _database_port(home))
    draft.write_text(json.dumps({**asdict(service), "home": str(home.settings.home)}))
    draft.replace(folder / f"{name}.json")
    return service


def _start_time(process: psutil.Process) -> float:
    return round(process.create_time() - _origin_of_start_times(), 1)


def _origin_of_start_times() -> float:
    """Linux counts from boot, so its start times move when the clock is set. Elsewhere it is the boot that moves."""
    return psutil.boot_time() if sys.platform == "linux" else 0


def _answers(home: Home, name: str, service: Service) -> bool:
    if service.port is None:
        beat = home.db.value("select extract(epoch from max(timestamp)) from dagster.daemon_heartbeats")
        return beat is not None and beat > service.started + _origin_of_start_times()
    # Another home's service may have the port.
    if not _listens(service):
        return False
    # http.client, unlike urllib, never sends a request through a proxy.
    with contextlib.closing(http.client.HTTPConnection(LOOPBACK, service.port, timeout=5)) as connection:
        try:
            connection.request("GET", _HEALTH_PATHS[name])
            return connection.getresponse().status == http.client.OK
        except (OSError, http.client.HTTPException):
            return False


def _listens(service: Service) -> bool:
    with contextlib.suppress(psutil.Error):
        if parent := service.process():
            sockets = (each for process in (parent, *parent.children()) for each in process.net_connections("tcp"))
            return any(each.status == psutil.CONN_LISTEN and each.laddr.port == service.port for each in sockets)
    return False
