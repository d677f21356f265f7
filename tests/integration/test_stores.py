"""The store, in a folder and in a bucket on a real server."""

import errno
import io
import os
import random
import time

import psutil
import pytest
from farm_servers import ACCESS_KEY, LOOPBACK, SECRET_KEY, free_ports, s3_server
from old_home import BACKUP, assert_says_the_same

from velox_assets.errors import VeloxError
from velox_assets.settings import Settings, load_settings
from velox_assets.storage import bucket as bucket_module
from velox_assets.storage.addresses import broker_address, bucket_address
from velox_assets.storage.bucket import Bucket
from velox_assets.storage.home import Home
from velox_assets.storage.store import Store, StoreUnavailable, content_hash, original_key
from velox_assets.storage.store_choice import move_to_bucket
from velox_assets.storage.turn import take_turn


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def url(server, tmp_path):
    return f"{server.url}/{tmp_path.name}"


@pytest.fixture
def bucket(url, tmp_path):
    return Bucket(bucket_address(url), tmp_path / "copies")


@pytest.fixture(params=["folder", "bucket"])
def store(request, tmp_path):
    return Store(tmp_path / "store") if request.param == "folder" else request.getfixturevalue("bucket")


def held(store):
    return {stored.key: store.read(stored.key) for stored in store.keys("")}


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_both_stores_answer_alike(store, write):
    store.write("pose/a/weights", b"first")
    store.put("pose/b/weights", write("weights", "copied"))
    store.write("poses", b"")
    assert held(store) == {"pose/a/weights": b"first", "pose/b/weights": b"copied\n", "poses": b""}
    assert [store.exists(key) for key in ("pose", "pose/a/weights", "pos", "pose/c")] == [True, True, False, False]

    assert store.local_path("pose/a/weights").read_bytes() == b"first"
    store.write("pose/a/weights", b"again")
    assert store.local_path("pose/a/weights").read_bytes() == b"again"
    with pytest.raises(FileNotFoundError):
        store.read("pose/c")

    store.remove("pose")
    store.remove("never there")
    assert held(store) == {"poses": b""}
    store.remove("poses")
    assert held(store) == {}


def test_many_reads_come_back_in_order(store):
    keys = [f"many/{number}" for number in range(300)]
    list(store.each(lambda key: store.write(key, key.encode()), keys))
    assert [content.decode() for content in store.each(store.read, reversed(keys))] == keys[::-1]


def test_a_copy_that_breaks_off_leaves_the_old_file(store):
    class PulledCard(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise OSError(errno.EIO, "Input/output error")
            return super().read(100)

    store.write("clip", b"old")
    with pytest.raises((OSError, StoreUnavailable)):
        store.put_stream("clip", PulledCard(bytes(1000)))
    assert held(store) == {"clip": b"old"}


def test_a_full_disk_leaves_no_draft_and_no_half_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store = Store(tmp_path)
    store.write("kept", b"old")
    monkeypatch.setattr(os, "fsync", full)
    for key in ("kept", "new/file"):
        with pytest.raises(StoreUnavailable, match="is full"):
            store.write(key, b"new")
    assert files_in(tmp_path) == [tmp_path / "kept"]
    assert store.read("kept") == b"old"
    assert not store.exists("new")


@pytest.mark.parametrize("folder", [".drafts", "originals/ab"])
def test_a_killed_writers_draft_is_swept_and_a_living_ones_is_not(tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    dead, living = tmp_path / folder / "dead.part", tmp_path / folder / "living.part"
    dead.touch()
    living.touch()
    os.utime(dead, (0, time.time() - 3600))
    store = Store(tmp_path)
    store.write("next", b"")
    assert (dead.exists(), living.exists(), held(store)) == (False, True, {"next": b""})


def test_a_buckets_local_copies_are_bounded(bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(bucket_module, "COPIES_BYTES", 20_000)
    for number in range(60):
        bucket.write(key := original_key(f"{number:064}"), bytes([number]) * 1000)
        assert bucket.local_path(key).read_bytes() == bytes([number]) * 1000
        assert sum(file.stat().st_size for file in files_in(tmp_path / "copies")) <= 20_000


@pytest.mark.parametrize("fault", ["secret", "bucket", "server"])
def test_a_bucket_that_cannot_be_used_is_not_taken_for_an_empty_one(server, tmp_path, fault, monkeypatch):
    monkeypatch.setitem(bucket_module._CLIENT.retries, "total_max_attempts", 1)
    url = {
        "secret": server.url.replace(SECRET_KEY, f"{SECRET_KEY}x"),
        "bucket": f"{server.url}-mistyped",
        "server": f"http://{ACCESS_KEY}:{SECRET_KEY}@{LOOPBACK}:{free_ports(1)[0]}/media",
    }[fault]
    bucket = Bucket(bucket_address(url), tmp_path)
    for ask in (bucket.exists, bucket.read, bucket.local_path):
        with pytest.raises(StoreUnavailable, match="VELOX_STORE_URL") as raised:
            ask("clip")
        assert SECRET_KEY not in str(raised.value)
        assert ACCESS_KEY not in str(raised.value)


def test_a_home_is_never_split_between_its_folder_and_a_bucket(url, tmp_path):
    alone, shared = Settings(tmp_path / "home"), Settings(tmp_path / "home", store_url=url)
    files = {original_key("ab" * 32): b"clip", "pose/in_use": b"new"}
    for key, content in files.items():
        Home(alone).store.write(key, content)
    with pytest.raises(VeloxError, match="velox move-store"):
        Home(shared).store.exists("pose")

    # As after a move that was stopped, and a change made since by a machine whose clock is behind.
    Bucket(bucket_address(url), tmp_path).write("pose/in_use", b"old")
    os.utime(Home(alone).store.local_path("pose/in_use"), (0, time.time() - 3600))
    count, old_folder = move_to_bucket(Home(shared))
    assert (count, held(Home(shared).store), held(Store(old_folder))) == (2, files, files)

    with pytest.raises(VeloxError, match="Set VELOX_STORE_URL") as raised:
        Home(alone).store.exists("pose")
    assert SECRET_KEY not in str(raised.value)
    with pytest.raises(VeloxError, match="is empty, and this home has used"):
        Home(Settings(alone.home, store_url=f"{url}-mistyped")).store.exists("pose")


def test_a_bucket_serves_one_home_which_may_move(velox, new_velox, url, bucket, monkeypatch):
    with new_velox() as other:
        for each, name in ((velox, b"first"), (other, b"other")):
            each.home.store.write("pose/in_use", name)
        monkeypatch.setenv("VELOX_STORE_URL", url)
        velox("move-store")
        assert f"belongs to the home in {velox.folder}" in other("move-store", status=1).stderr
        assert held(bucket) == {"pose/in_use": b"first"}

        moved = Home(Settings(velox.folder, database_url=other.home.db.url, store_url=url))
        with take_turn(moved):
            assert moved.store.read("pose/in_use") == b"first"


def test_a_home_moves_to_a_server_and_a_bucket_as_the_manual_says(velox, url, tmp_path, monkeypatch):
    velox("restore", BACKUP)
    velox("backup", tmp_path / "stud.zip")
    files = held(velox.home.store)
    velox.home.db.execute("create database farm")
    monkeypatch.setenv("VELOX_DATABASE_URL", velox.home.db.url.replace("/postgres?", "/farm?"))
    monkeypatch.setenv("VELOX_STORE_URL", url)
    velox("move-store")
    velox("restore", tmp_path / "stud.zip")
    assert_says_the_same(velox)
    velox("backup", tmp_path / "stud.zip")
    assert held(velox.home.store) == files


def test_a_large_file_goes_in_parts_and_comes_back_whole(bucket, tmp_path):
    (tmp_path / "clip").write_bytes(random.Random(0).randbytes(2**20 + 1) * 65)
    bucket.put("clip", tmp_path / "clip")
    assert content_hash(bucket.local_path("clip")) == content_hash(tmp_path / "clip")


def test_the_test_server_listens_on_loopback_alone(server):
    sockets = psutil.Process(server.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {LOOPBACK}


def test_addresses_are_read_as_people_paste_them():
    for secret in ("a/b+c@d", "a%2Fb%2Bc%40d"):
        address = bucket_address(f" https://KEY:{secret}@nas.test:9000/media/stud/?region=eu-west-1\n")
        assert (address.secret_key, address.region) == ("a/b+c@d", "eu-west-1")
        assert str(address) == "https://nas.test:9000/media/stud/"
        assert broker_address(f"rediss://:{secret}@nas.test").url == "rediss://:a%2Fb%2Bc%40d@nas.test/0"


@pytest.mark.parametrize(
    ("read", "url"),
    [
        (bucket_address, "s3://media"),
        (bucket_address, "https://nas.test/media"),
        (bucket_address, "https://KEY:hush@nas.test"),
        (broker_address, "amqp://guest:hush@nas.test"),
        (broker_address, "redis://:hush@nas.test:port"),
    ],
)
def test_an_incomplete_address_is_refused_and_not_quoted(read, url):
    with pytest.raises(VeloxError, match="is not the address") as raised:
        read(url)
    assert "hush" not in str(raised.value)


def test_the_demo_ignores_the_farm(tmp_path, monkeypatch):
    monkeypatch.setenv("VELOX_STORE_URL", "a bucket")
    monkeypatch.setenv("VELOX_BROKER_URL", "a broker")
    demo = load_settings(demo=True, home=tmp_path)
    assert isinstance(Home(demo).store, Store)
    assert (demo.broker_url, demo.environment()["VELOX_BROKER_URL"]) == (None, "")
