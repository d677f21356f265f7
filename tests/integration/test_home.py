import json
import select
import shutil
import socket
import stat

import psutil
import psycopg2
import pyarrow as pa
import pytest

from velox_assets.storage.backup_database import holds_data
from velox_assets.storage.database import Database
from velox_assets.storage.schema import migrations


def test_the_database_is_on_loopback_wants_its_password_and_keeps_its_files_private(velox):
    db = velox.home.db
    assert db.value("show listen_addresses") == "127.0.0.1"
    with pytest.raises(psycopg2.OperationalError, match="password"):
        psycopg2.connect(**db.parts() | {"password": "wrong"})
    for name in ("postgres", "postgres/password", "postgres/data"):
        assert stat.S_IMODE((velox.folder / name).stat().st_mode) & 0o077 == 0


def test_a_killed_database_starts_again_with_what_it_held(velox):
    velox.home.db.replace("build.kept", pa.table({"n": [7]}))
    server = psutil.Process(int((velox.folder / "postgres/data/postmaster.pid").read_text().split()[0]))
    server.kill()
    psutil.wait_procs([server], timeout=1)
    assert velox.home.db.value("select n from build.kept") == 7


def test_a_home_opens_at_another_path_beside_the_original(velox, new_velox):
    velox.home.db.replace("build.kept", pa.table({"n": [7]}))
    velox("down")
    with new_velox() as moved:
        moved.folder /= "Écurie d'été"
        shutil.copytree(velox.folder, moved.folder)
        velox.home.db.execute("update build.kept set n = 8")
        assert moved.home.db.value("select n from build.kept") == 7
        assert velox.home.db.value("select n from build.kept") == 8


def test_down_works_with_broken_settings(velox):
    home = velox.home
    home.db.value("select 1")
    (velox.folder / "velox.toml").write_text("[labels")
    velox("down")
    assert not home.server.is_running()


def test_a_home_from_a_later_release_is_refused(velox):
    velox.home.db.execute("insert into velox.migrations values (%s)", [max(migrations()) + 1])
    assert "Upgrade Velox" in velox("models", "list", status=1).stderr


def test_status_starts_nothing_and_says_what_to_do_first(velox):
    assert json.loads(velox("status", "--format", "json").stdout)["database"] == "stopped"
    assert velox.table("models", "list") == []
    state = json.loads(velox("status", "--format", "json").stdout)
    assert (state["database"], state["dagster_url"], state["mlflow_url"]) == ("running", None, None)
    assert "velox update" in state["why_no_champion"]


@pytest.fixture
def no_network():
    """Sends a command's web requests to a listener of ours, and fails if any arrives."""
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        yield {"https_proxy": address, "http_proxy": address, "no_proxy": ""}
        assert not select.select([proxy], [], [], 0)[0], "the command reached for the network"


def test_a_server_of_the_users_own_holds_everything_and_an_update_needs_no_network(velox, new_velox, no_network):
    server = velox.home.db
    server.execute("create role buyer login password 'p@ss/word 1'")
    server.execute("create database stud owner buyer")
    url = f"postgresql://buyer:p%40ss%2Fword%201@127.0.0.1:{server.parts()['port']}/stud"
    with new_velox() as buyer:
        said = buyer.process("update", env={"VELOX_DATABASE_URL": url, **no_network}).stderr
        assert "0 horses" in said
        assert not (buyer.folder / "postgres").exists()
        files = [path for path in buyer.folder.rglob("*") if path.is_file()]
        assert not [path for path in files if b"ss/word" in path.read_bytes() or b"ss%2Fword" in path.read_bytes()]
    with psycopg2.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("select count(*) from dagster.runs where status = 'SUCCESS'")
        assert cursor.fetchone()[0] >= 2
    assert not holds_data(Database(url))


def test_a_database_that_is_not_the_users_to_fill_is_explained(velox):
    server = velox.home.db
    server.execute("create role guest login password 'guest'")
    server.execute("create database taken")
    url = f"postgresql://guest:guest@127.0.0.1:{server.parts()['port']}/taken"
    said = velox.process("models", "list", status=1, env={"VELOX_DATABASE_URL": url}).stderr
    assert said.startswith("Error: Velox cannot make its tables: permission denied")


def test_a_wrong_address_is_explained_without_showing_its_password(velox):
    for url in ("postgresql://me:hunter2@127.0.0.1:1/none", "postgres:/me:hunter2"):
        said = velox.process("models", "list", status=1, env={"VELOX_DATABASE_URL": url}).stderr
        assert "VELOX_DATABASE_URL" in said
        assert "hunter2" not in said
