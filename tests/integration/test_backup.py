"""Backups of a home of simulated horses, with champions, scores and Dagster's and MLflow's history."""

import json
import random
import stat
import subprocess
import tempfile
import threading
import zipfile
from pathlib import Path

import psycopg2
import pytest
from old_home import BACKUP, assert_says_the_same

from velox_assets.settings import running_as_root
from velox_assets.storage import backup, backup_database
from velox_assets.storage.programs import postgres_program
from velox_assets.storage.registry import Registry
from velox_assets.storage.server import free_port
from velox_assets.storage.store import original_key
from velox_assets.storage.turn import take_turn

EVERY_TABLE = """select format('%I.%I', schemaname, tablename) from pg_tables
                 where schemaname not in ('pg_catalog', 'information_schema')"""
DEFINITIONS = """select indexdef from pg_indexes union all select schemaname || viewname from pg_views
                 union all select concat(schemaname, sequencename, last_value) from pg_sequences
                 union all select conname from pg_constraint where contype <> 'n' order by 1"""
AWKWARD = "tab\t, line\n\\.\n, back\\slash, 'quote', Écurie 馬"


def everything(home):
    digest = "select md5(string_agg(t::text, '' order by t::text)) from {} t"
    tables = {name: home.db.value(digest.format(name)) for (name,) in home.db.rows(EVERY_TABLE)}
    files = {file.key: home.store.read(file.key) for file in home.store.keys("")}
    return tables, home.db.rows(DEFINITIONS), files, (home.settings.home / "velox.toml").read_text()


def rewritten(source, target, change):
    """A sound archive in which `change` has had its way with the members."""
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return target


@pytest.fixture(scope="module")
def farm(new_velox, tmp_path_factory):
    with new_velox() as velox:
        velox("restore", BACKUP)
        velox.home.db.execute("insert into models.cluster_names values ('a', 1, %s)", [AWKWARD])
        velox.home.store.write("workbench/fit", b"can be rebuilt")
        velox.file = tmp_path_factory.mktemp("backups") / "farm.zip"
        velox("backup", velox.file)
        velox.home.store.remove("workbench")
        yield velox


@pytest.fixture(scope="module")
def empty(new_velox):
    with new_velox() as velox:
        velox("status")
        velox("models", "list")
        yield velox


def test_a_backup_is_private_and_holds_no_password_and_no_workbench(farm):
    assert stat.S_IMODE(farm.file.stat().st_mode) == 0o600
    assert list(farm.file.parent.iterdir()) == [farm.file]
    password = farm.home.db.parts()["password"].encode()
    with zipfile.ZipFile(farm.file) as archive:
        assert not [name for name in archive.namelist() if password in archive.read(name) or "workbench" in name]


def test_a_damaged_cut_or_foreign_file_is_refused_before_the_home_is_touched(farm, velox, tmp_path):
    whole, rng = farm.file.read_bytes(), random.Random(0)
    with zipfile.ZipFile(farm.file) as archive:
        large = [member for member in archive.infolist() if member.compress_size > 5000]
    flipped = [bytearray(whole) for _ in range(8)]
    for content, member in zip(flipped, rng.sample(large, 8), strict=True):
        content[member.header_offset + 1000] ^= 1
    for content in (b"", b"date,horse\n", whole[: len(whole) // 2], whole[:-1], *flipped):
        (tmp_path / "bad.zip").write_bytes(content)
        assert "damaged, cut short or not a Velox backup" in velox("restore", tmp_path / "bad.zip", status=1).stderr
    for change in (
        lambda members: members.pop("velox.toml"),
        lambda members: members.pop("backup.json"),
        lambda members: members.update({"store/../outside": members.pop("velox.toml")}),
    ):
        assert "damaged" in velox("restore", rewritten(farm.file, tmp_path / "bad.zip", change), status=1).stderr
    assert not list(velox.folder.iterdir())


@pytest.mark.parametrize(
    ("fields", "cure"),
    [
        ({"format": 2, "more": 1}, "Upgrade Velox"),
        ({"migrations": [1, 9999]}, "Upgrade Velox"),
        ({"simulated": True}, "with `velox --demo`"),
    ],
)
def test_a_newer_backup_is_refused_and_so_is_the_demos(farm, empty, tmp_path, fields, cure):
    def change(members):
        members["backup.json"] = json.dumps(json.loads(members["backup.json"]) | fields)

    assert cure in empty("restore", rewritten(farm.file, tmp_path / "other.zip", change), status=1).stderr


def test_a_home_that_holds_anything_is_refused(farm, empty):
    before = everything(farm.home)
    assert "already holds data" in farm("restore", farm.file, status=1).stderr
    assert everything(farm.home) == before

    (empty.folder / "velox.toml").write_text("[labels]\nmin_starts = 2\n")
    assert "Move it away" in empty("restore", farm.file, status=1).stderr
    (empty.folder / "velox.toml").unlink()
    for key in ("pose/in_use", next(farm.home.store.keys("originals")).key):
        empty.home.store.write(key, b"another")
        assert "not this backup's" in empty("restore", farm.file, status=1).stderr
        empty.home.store.remove(key)


def test_a_backup_replaces_only_a_backup_and_only_once_it_is_whole(farm, empty, write, monkeypatch):
    before, results = farm.file.read_bytes(), write("results.csv", "date,horse")
    assert "left alone" in farm("backup", results, status=1).stderr
    assert "cannot be written" in farm("backup", results.with_name("none") / "farm.zip", status=1).stderr
    assert "Check VELOX_HOME" in empty("backup", farm.file, status=1).stderr

    def fill_the_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(backup, "_save_store", fill_the_disk)
    farm.file.with_name(".farm.zip.a_killed.part").touch()
    assert "disk is full" in farm("backup", farm.file, status=1).stderr
    assert list(farm.file.parent.iterdir()) == [farm.file]
    assert (farm.file.read_bytes(), results.read_text()) == (before, "date,horse\n")


def test_a_backup_replaces_none_that_holds_what_it_lacks(farm, tmp_path):
    def of_the_demo(members):
        members["backup.json"] = json.dumps(json.loads(members["backup.json"]) | {"simulated": True})

    def of_another_home(members):
        for name in [name for name in members if name.startswith("store/originals/")]:
            members[f"{name}0"] = members.pop(name)

    def of_another_program(members):
        members["backup.json"] = "{}"

    for change in (of_the_demo, of_another_home, of_another_program):
        before = rewritten(farm.file, tmp_path / "earlier.zip", change).read_bytes()
        assert "left alone" in farm("backup", tmp_path / "earlier.zip", status=1).stderr
        assert (tmp_path / "earlier.zip").read_bytes() == before

    original = farm.home.store.local_path(original_key(farm.home.db.value("select sha256 from landing.files")))
    lost = original.rename(tmp_path / "lost")
    try:
        assert "holds 1 imported files" in farm("backup", farm.file, status=1).stderr
    finally:
        lost.rename(original)


def test_no_backup_is_made_among_working_files_or_without_the_homes_database(farm, empty, tmp_path):
    assert "Choose a place outside" in farm("backup", farm.home.folder("landing") / "farm.zip", status=1).stderr
    empty.home.store.write(original_key("ab" * 32), b"known to the database on a server")
    assert "Check VELOX_DATABASE_URL" in empty("backup", tmp_path / "half.zip", status=1).stderr
    empty.home.store.remove("originals")
    assert not list(tmp_path.iterdir())


def test_the_demos_folder_is_simulated_under_any_name(farm, empty, tmp_path):
    mark, file = farm.folder / "made-by-velox-demo", tmp_path / "Écurie du haras.zip"
    mark.touch()
    try:
        farm("backup", file)
        farm("backup", file)
    finally:
        mark.unlink()
    assert "is a backup of the demo" in empty("restore", file, status=1).stderr


def test_down_for_the_demo_leaves_the_real_home_running(empty):
    empty.process("down", env={"VELOX_DEMO": "1"})
    assert empty.home.server.is_running()


def test_a_backup_waits_for_a_run_and_is_of_one_moment(farm, tmp_path, monkeypatch):
    home, definitions = farm.home, backup_database._definitions

    def write_meanwhile(*arguments):
        home.db.execute("insert into models.race_countries values ('meanwhile') on conflict do nothing")
        return definitions(*arguments)

    monkeypatch.setattr(backup_database, "_definitions", write_meanwhile)
    saving = threading.Thread(target=backup.back_up, args=[farm.home, tmp_path / "farm.zip"])
    with take_turn(home):
        saving.start()
        saving.join(1)
        home.db.execute("insert into models.race_countries values ('before')")
    saving.join()
    home.db.execute("delete from models.race_countries")
    with zipfile.ZipFile(tmp_path / "farm.zip") as archive:
        number = json.loads(archive.read("backup.json"))["tables"].index("models.race_countries")
        assert archive.read(f"database/rows/{number}") == b"before\n"


def test_a_restore_that_was_stopped_can_be_repeated_and_gives_the_same_home(farm, empty, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as last_step:
        last_step.setattr(backup_database, "apply_migrations", stop)
        empty("restore", farm.file, status=1)
    assert empty.table("models", "list") == []
    empty("restore", farm.file)
    assert everything(empty.home) == everything(farm.home)
    assert_says_the_same(empty)
    assert int(Registry(empty.home).client.get_model_version_by_alias("pedigree", "champion").version) == 1


@pytest.fixture
def old_server():
    """The address of an empty database on PostgreSQL 15, for a user who merely owns it."""
    port, user = free_port(), "nobody" if running_as_root() else None

    def run(program, *arguments):
        command = [postgres_program(program, 15), *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777 if user else 0o700)
        run("initdb", "-Ddata", "-Uadmin", "-Atrust", "-EUTF8", "--no-sync")
        run("pg_ctl", "start", "-Ddata", "-llog", f"-o-p {port} -h 127.0.0.1 -k '' --datestyle=sql,dmy")
        try:
            admin = psycopg2.connect(host="127.0.0.1", port=port, user="admin", dbname="postgres")
            admin.autocommit = True
            admin.cursor().execute("create role buyer login")
            admin.cursor().execute("create database stud owner buyer")
            admin.close()
            yield f"postgresql://buyer:p%40ss@127.0.0.1:{port}/stud"
        finally:
            run("pg_ctl", "stop", "-Ddata", "-mimmediate")


def test_a_home_moves_to_an_older_server_works_there_and_comes_back(farm, new_velox, old_server, tmp_path, monkeypatch):
    with new_velox() as moved, monkeypatch.context() as there:
        there.setenv("VELOX_DATABASE_URL", old_server)
        moved("restore", farm.file)
        assert_says_the_same(moved)
        assert "Training" not in moved("update").stderr
        assert_says_the_same(moved)
        assert "already holds data" in moved("restore", farm.file, status=1).stderr
        moved("backup", tmp_path / "back.zip")
        assert not (moved.folder / "postgres").exists()
    with new_velox() as back:
        back("restore", tmp_path / "back.zip")
        assert_says_the_same(back)
        assert back.home.db.value("select name from models.cluster_names") == AWKWARD
