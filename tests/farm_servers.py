"""A real Redis, a real S3-compatible server and real workers, all on loopback, for tests and the benchmark."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import boto3
import rattler
import redis
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from filelock import FileLock

from velox_assets.settings import programs_folder

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

LOOPBACK = "127.0.0.1"
# With the marks that generated secrets have, and that break an address if they are mishandled.
ACCESS_KEY, SECRET_KEY, PASSWORD = "stud-access-key", "bucket/secret+key", "redis/pass@word"


def program(name):
    folder = programs_folder() / "farm-servers"
    folder.parent.mkdir(parents=True, exist_ok=True)

    async def install():
        wanted, machine = ["redis-server 8.*", "seaweedfs 4.*"], rattler.VirtualPackage.detect()
        packages = await rattler.solve(["conda-forge"], wanted, virtual_packages=machine)
        await rattler.install(packages, folder, show_progress=False)

    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "complete").exists():
            asyncio.run(install())
            (folder / "complete").touch()
    return folder / "bin" / name


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


def wait_for(condition, what, limit_s=180):
    deadline = time.monotonic() + limit_s
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


@contextmanager
def running(command, log, **options):
    """A process whose `said()` gives its output so far."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, cwd=log.parent, **options)
    process.said = log.read_text
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_to_hear(process, words):
    wait_for(lambda: words in process.said() or process.poll() is not None, repr(words))
    assert words in process.said(), process.said()


def velox_process(home, variables, *arguments, **options):
    command = [Path(sys.executable).with_name("velox"), *arguments]
    environment = {**os.environ, **variables, "VELOX_HOME": str(home)}
    return running(command, home.with_name(f"{home.name}-{time.time_ns()}.log"), env=environment, **options)


@contextmanager
def redis_server(folder):
    """Gives the process, with the `url` for VELOX_BROKER_URL and a `client`."""
    (port,) = free_ports(1)
    options = ["--bind", LOOPBACK, "--port", port, "--save", "", "--requirepass", PASSWORD]
    with running([program("redis-server"), *options], folder / "redis.log") as server:
        wait_to_hear(server, "Ready to accept connections")
        server.url = f"redis://:{PASSWORD}@{LOOPBACK}:{port}/0"
        server.client = redis.Redis.from_url(f"redis://:{quote(PASSWORD, safe='')}@{LOOPBACK}:{port}/0")
        yield server


@contextmanager
def s3_server(folder):
    """Gives the process, with the `url` of an empty bucket for VELOX_STORE_URL."""
    folder.mkdir(parents=True, exist_ok=True)
    keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    (folder / "s3.json").write_text(
        json.dumps({"identities": [{"name": "stud", "credentials": keys, "actions": ["Admin"]}]})
    )
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = {
        **ports,
        "dir": folder,
        "ip": LOOPBACK,
        "ip.bind": LOOPBACK,
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 16,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [program("weed"), "server", *(f"-{name}={value}" for name, value in options.items())]
    place = f"{LOOPBACK}:{ports['s3.port']}"
    client = boto3.client(
        "s3",
        endpoint_url=f"http://{place}",
        region_name="us-east-1",
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
        config=Config(retries={"total_max_attempts": 1}, defaults_mode="legacy"),
    )

    def made():
        assert server.poll() is None, server.said()
        with suppress(BotoCoreError, ClientError):
            return client.create_bucket(Bucket="media")

    with running(command, folder / "weed.log") as server:
        wait_for(made, "the bucket")
        server.url = f"http://{ACCESS_KEY}:{SECRET_KEY}@{place}/media"
        yield server
