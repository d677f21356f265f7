"""Dagster's UI and daemon and MLflow's UI, as background processes on loopback."""

import contextlib
import http.client
import json
import subprocess
import time
from dataclasses import asdict, dataclass

import psutil
from filelock import FileLock

from velox_assets.errors import VeloxError
from velox_assets.settings import installed_program, shipped
from velox_assets.storage.home import Home
from velox_assets.storage.server import LOOPBACK, free_port

DAGSTER, DAEMON, MLFLOW = "dagster", "daemon", "mlflow"
_HEALTH_PATHS = {DAGSTER: "/server_info", MLFLOW: "/health"}
_START_LIMIT_S = 300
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

    @property
    def url(self) -> str | None:
        return f"http://{LOOPBACK}:{self.port}" if self.port else None

    def process(self) -> psutil.Process | None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if _start_time(process) == self.started and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


def running(home: Home) -> dict[str, Service]:
    """The services that are up, by name."""
    services = {}
    for file in (home.settings.home / "services").glob("*.json"):
        record = json.loads(file.read_text())
        # A copy of a home must not take the original's processes for its own.
        if record.pop("home") == str(home.settings.home) and (service := Service(**record)).process():
            services[file.stem] = service
    return services


def start(home: Home) -> dict[str, Service]:
    """Start whichever services are not up, and return once all answer."""
    with FileLock(home.folder("services") / "lock"):
        services = running(home)
        for name in {DAGSTER, DAEMON, MLFLOW} - services.keys():
            services[name] = _launch(home, name)
        deadline = time.monotonic() + _START_LIMIT_S
        for name, service in services.items():
            while not _answers(home, name, service):
                if service.process() is None or time.monotonic() > deadline:
                    raise VeloxError(f"The {name} service did not start. See {home.folder('services') / name}.log.")
                time.sleep(0.3)
    return services


def stop(home: Home) -> None:
    """End every service, with all the processes that it started."""
    parents = [process for service in running(home).values() if (process := service.process())]
    processes = [member for parent in parents for member in (parent, *parent.children(recursive=True))]
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                end(process)
        processes = psutil.wait_procs(processes, timeout=8)[1]


def _launch(home: Home, name: str) -> Service:
    from velox_assets.storage.instance import dagster_folder, sqlalchemy_url
    from velox_assets.storage.registry import ARTIFACTS

    # Addresses hold the password, so they go in the environment, which other users cannot read.
    variables = {"DAGSTER_HOME": str(dagster_folder(home))}
    workspace = ["--workspace", str(shipped("workspace.yaml", in_wheel="_workspace.yaml"))]
    port = None if name == DAEMON else free_port({DAGSTER: 3000, MLFLOW: 5000}[name] + home.settings.demo)
    address = ["--host", LOOPBACK, "--port", str(port)]
    if name == DAGSTER:
        command = [installed_program("dagster-webserver"), *workspace, *address]
    elif name == DAEMON:
        command = [installed_program("dagster-daemon"), "run", *workspace]
    else:
        artifacts = ["--artifacts-destination", home.store.local_path(ARTIFACTS).as_uri()]
        command = [installed_program("mlflow"), "server", *address, *artifacts, "--workers", "1"]
        variables["MLFLOW_BACKEND_STORE_URI"] = sqlalchemy_url(home, "mlflow")
        variables |= _MLFLOW_EXTRAS_OFF

    folder = home.folder("services")
    with (folder / f"{name}.log").open("w") as log:
        process = psutil.Popen(
            command,
            cwd=folder,
            env={**home.settings.environment(), **variables},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    service = Service(process.pid, _start_time(process), port)
    (folder / f"{name}.json").write_text(json.dumps({**asdict(service), "home": str(home.settings.home)}))
    return service


def _start_time(process: psutil.Process) -> float:
    """Counted from boot, so that it holds when the clock is set."""
    return round(process.create_time() - psutil.boot_time(), 1)


def _answers(home: Home, name: str, service: Service) -> bool:
    if service.port is None:
        beat = home.db.value("select extract(epoch from max(timestamp)) from dagster.daemon_heartbeats")
        return beat is not None and beat > service.started + psutil.boot_time()
    # http.client, unlike urllib, never sends a request through a proxy.
    with contextlib.closing(http.client.HTTPConnection(LOOPBACK, service.port, timeout=5)) as connection:
        try:
            connection.request("GET", _HEALTH_PATHS[name])
            return connection.getresponse().status == http.client.OK
        except (OSError, http.client.HTTPException):
            return False
