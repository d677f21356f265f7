"""One `velox up`, on a home of simulated horses. The tests run in order."""

import contextlib
import json
import socket
import stat
import time
import urllib.request
import zlib
from pathlib import Path

import psutil
import psycopg2
import pytest
from old_home import BACKUP, assert_says_the_same

from velox_assets.storage import services
from velox_assets.storage.processes import find, is_alive
from velox_assets.storage.services import DAEMON, DAGSTER, MLFLOW, WATCHDOG
from velox_assets.storage.turn import take_turn
from velox_assets.upkeep.turns import set_hold

PROVIDER_KEY = "key-of-the-provider"


@pytest.fixture(scope="module")
def velox(new_velox):
    with new_velox() as velox, socket.create_server(("127.0.0.1", 0)) as other:
        velox("restore", BACKUP)
        velox.taken = other.getsockname()[1]
        for name in (DAGSTER, MLFLOW):
            (velox.home.folder("services") / f"{name}.port").write_text(str(velox.taken))
        # Holding the home keeps the daemon from an update, which other tests watch.
        with take_turn(velox.home):
            velox.process("up", env={"VELOX_PROVIDER_KEY": PROVIDER_KEY})
            set_hold(velox.home, held=True)
        yield velox


def processes_of(velox):
    """By where they work or what they were told, and so not as the product finds them."""
    folder = str(velox.folder)
    found = find(lambda process: process.cwd().startswith(folder) or process.environ().get("VELOX_HOME") == folder)
    return [process for process in found if process != psutil.Process()]


def until(condition, limit_s=180):
    deadline = time.monotonic() + limit_s
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, KeyError):
            if condition():
                return
        time.sleep(0.3)
    pytest.fail("it did not come back")


def answers(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as page:
        return page.status == 200


def test_up_finds_other_ports_where_its_own_are_taken(velox):
    up = services.running(velox.home)
    assert up.keys() == {DAGSTER, DAEMON, MLFLOW, WATCHDOG}
    assert len({velox.taken, up[DAGSTER].port, up[MLFLOW].port}) == 3
    assert services.address_of(velox.home, MLFLOW) == up[MLFLOW].url
    assert answers(up[DAGSTER].url)
    assert answers(up[MLFLOW].url)


def test_everything_listens_on_loopback_or_on_a_private_socket(velox):
    ports, files = set(), set()
    for process in processes_of(velox):
        with contextlib.suppress(psutil.NoSuchProcess):
            for each in process.net_connections("all"):
                if each.family == socket.AF_UNIX:
                    files.add(each.laddr)
                elif each.status == psutil.CONN_LISTEN or each.type == socket.SOCK_DGRAM:
                    ports.add(each.laddr)
    assert [address.ip for address in ports] == ["127.0.0.1"] * 3
    assert files - {""}
    assert not [file for file in files - {""} if stat.S_IMODE(Path(file).stat().st_mode) & 0o077]


def test_a_backup_is_made_while_all_is_up(velox, new_velox, tmp_path):
    velox("backup", tmp_path / "up.zip")
    with new_velox() as other:
        other("restore", tmp_path / "up.zip")
        assert_says_the_same(other)


def test_what_is_killed_comes_back_at_the_same_address(velox):
    home, killed = velox.home, (DAEMON, DAGSTER, MLFLOW)
    before = services.running(home)
    database = psutil.Process(int((velox.folder / "postgres/data/postmaster.pid").read_text().split()[0]))
    for process in (database, *(before[name].process() for name in killed)):
        process.kill()

    until(lambda: all(services.running(home)[name].pid != before[name].pid for name in killed))
    assert home.server.is_running()
    until(lambda: answers(f"{before[MLFLOW].url}/api/2.0/mlflow/registered-models/get?name=pedigree"))
    again = services.start(velox.home)
    assert [again[name].url for name in (DAGSTER, MLFLOW)] == [before[name].url for name in (DAGSTER, MLFLOW)]


def test_no_secret_is_in_a_file_an_argument_or_a_table(velox):
    db = velox.home.db
    secrets = (db.parts()["password"].encode(), PROVIDER_KEY.encode())
    with pytest.raises(psycopg2.OperationalError, match="no password supplied"):
        psycopg2.connect(**db.parts() | {"password": ""})
    places = {}
    for process in processes_of(velox):
        with contextlib.suppress(psutil.NoSuchProcess):
            places[process] = " ".join(process.cmdline()).encode()
    for file in velox.folder.rglob("*"):
        if file.is_file() and not file.is_relative_to(velox.folder / "postgres/data"):
            places[file] = file.read_bytes()
    for (table,) in db.rows("select schemaname || '.' || tablename from pg_tables where schemaname !~ '^(pg_|inf)'"):
        places[table] = json.dumps(db.rows(f"select t::text from {table} t")).encode()
    for row in db.rows("select * from dagster.snapshots"):
        places[row.snapshot_id] = zlib.decompress(row.snapshot_body)
    leaks = [place for place, content in places.items() if any(secret in content for secret in secrets)]
    assert leaks == [velox.folder / "postgres/password"]


def test_down_leaves_no_process_not_even_the_orphans_of_killed_services(velox):
    up = services.running(velox.home)
    orphans = [child for name in (DAEMON, MLFLOW) for child in up[name].process().children(recursive=True)]
    for name in (WATCHDOG, DAEMON, MLFLOW):
        up[name].process().kill()
    assert any(map(is_alive, orphans))
    velox("down")
    assert processes_of(velox) == []
