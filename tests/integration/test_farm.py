"""Real workers, Redis and S3 server, held against one process with a folder. The tests run in order."""

import hashlib
import json
import signal
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import dagster as dg
import psutil
import pytest
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run
from farm_servers import (
    PASSWORD,
    SECRET_KEY,
    redis_server,
    s3_server,
    velox_process,
    wait_for,
    wait_to_hear,
)

from velox_assets.definitions import build_definitions
from velox_assets.defs.farm.link import open_broker
from velox_assets.defs.media.batches import batch_size
from velox_assets.demo.scans import write_scan
from velox_assets.demo.walks import write_walk
from velox_assets.errors import VeloxError
from velox_assets.storage.broker import Worker
from velox_assets.storage.home import Home
from velox_assets.storage.instance import open_instance
from velox_assets.storage.store import content_hash, original_key

WALKS, SCANS = 12, 5


def results(home):
    """Every row of features, and the digest of every derived file."""
    rows = [home.db.rows(f"select * from records.{table} order by 1") for table in ("walk_features", "take_features")]
    keys = [stored.key for folder in ("walks", "cardio") for stored in home.store.keys(folder)]
    contents = home.store.each(home.store.read, keys)
    return rows, {key: hashlib.sha256(content).hexdigest() for key, content in zip(keys, contents, strict=True)}


def forget_walks(home):
    home.db.execute("delete from records.walk_features")
    home.store.remove("walks")


def taken(worker):
    return worker.said().count("Taking ")


def wait_until_idle(farm):
    broker = open_broker(farm.home)
    wait_for(lambda: not any(worker.step for worker in broker.glance("").workers), "idle workers")


@contextmanager
def once_it_takes_a_batch(worker, action):
    before = taken(worker)
    watching = threading.Thread(target=lambda: (wait_for(lambda: taken(worker) > before, "a batch"), action()))
    watching.start()
    yield
    watching.join()


@pytest.fixture(scope="module")
def farm(new_velox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm")
    (folder / "lots.csv").write_text("hip,sex,sire,dam\n" + "".join(f"{n},colt,Sire,Dam {n}\n" for n in range(1, 20)))
    catalogue = ["import", "catalogue", folder / "lots.csv", "--sale", "autumn", "--date", "2024-09-09"]
    media = ["import", "media", folder / "media", "--sale", "autumn"]
    for hip in range(1, WALKS + 1):
        write_walk(folder / "media" / f"{hip}.mp4", trace=0.0, backdrop=hip, seed=hip, keypoints="tracked")
    for hip in range(1, SCANS + 1):
        write_scan(folder / "media" / "scans" / f"{hip}.dcm", 0.0, hip % 2, hip)

    with ExitStack() as stack:
        bucket, broker = stack.enter_context(s3_server(folder / "s3")), stack.enter_context(redis_server(folder))
        alone, main = stack.enter_context(new_velox()), stack.enter_context(new_velox())
        alone(*catalogue)
        alone(*media)
        expected = results(alone.home)

        # The first home's PostgreSQL is the shared server.
        alone.home.db.execute("create database farm")
        variables = {
            "VELOX_DATABASE_URL": alone.home.db.url.rpartition("/")[0] + "/farm",
            "VELOX_STORE_URL": bucket.url,
            "VELOX_BROKER_URL": broker.url,
        }
        secrets = [alone.home.db.parts()["password"], SECRET_KEY, PASSWORD, "redis%2Fpass"]
        settings = stack.enter_context(pytest.MonkeyPatch.context())
        for name, value in variables.items():
            settings.setenv(name, value)
        main(*catalogue)
        workers = [stack.enter_context(velox_process(folder / name, variables, "worker")) for name in ("one", "two")]
        for worker in workers:
            wait_to_hear(worker, "is ready")
        yield SimpleNamespace(
            main=main,
            home=main.home,
            media=media,
            expected=expected,
            workers=workers,
            broker=broker,
            folder=folder,
            variables=variables,
            secrets=secrets,
        )


def test_a_sale_of_300_lots_has_a_batch_for_each_of_many_workers():
    assert 300 / batch_size(300, spread=True) > 30
    assert 20_000 / batch_size(20_000, spread=True) < 500


def test_two_workers_give_what_one_process_gives(farm):
    stranger = Worker("1@barn", "Velox 0.1.0")
    broker = open_broker(farm.home)
    with once_it_takes_a_batch(farm.workers[0], lambda: broker.announce(stranger)):
        said = farm.main(*farm.media).stderr
    broker.sign_off(stranger.name)

    assert f"{WALKS} of {WALKS} walks can be used" in said
    assert f"{SCANS} of {SCANS} scans can be used" in said
    assert results(farm.home) == farm.expected
    assert min(map(taken, farm.workers)) > 0
    assert sum(map(taken, farm.workers)) == 3 + 2
    assert "The worker 1@barn gets no work. It has Velox 0.1.0" in said
    assert not (farm.main.folder / "store").exists()
    assert not farm.home.store.exists("batches")


def test_a_run_of_the_daemons_kind_spreads_too(farm):
    """The daemon runs part of Dagster's implicit job, under the executor that the definitions name."""
    farm.home.db.execute("delete from records.take_features")
    whole = build_definitions(farm.home, with_dbt=False).resolve_implicit_global_asset_job_def()
    job, before = whole.get_subset(asset_selection={dg.AssetKey("scan_features")}), sum(map(taken, farm.workers))
    with open_instance(farm.home) as instance:
        run = instance.create_run_for_job(job, tags={"dagster/partition": "autumn"})
        assert execute_run(InMemoryJob(job), run, instance).success
    assert sum(map(taken, farm.workers)) == before + 2
    assert results(farm.home) == farm.expected


def test_a_batch_that_fails_names_its_worker_and_its_cause(farm):
    store, key = farm.home.store, original_key(content_hash(farm.folder / "media" / "2.csv"))
    points = store.read(key)
    forget_walks(farm.home)
    store.remove(key)
    said = farm.main("import", "media", farm.folder / "media" / "1.mp4", "--sale", "autumn", status=1).stderr
    store.write(key, points)
    assert any(f"A batch failed on {worker.pid}@" in said for worker in farm.workers)
    assert f"{key} is missing" in said
    wait_until_idle(farm)


def test_ctrl_c_calls_the_batches_off_and_the_broker_holds_only_json(farm):
    forget_walks(farm.home)
    queue, client = open_broker(farm.home).queue, farm.broker.client
    # A job in the background inherits SIGINT as ignored.
    hearing = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with velox_process(farm.main.folder, farm.variables, *farm.media, **hearing) as command:
        message = wait_for(lambda: client.lindex(queue, 0), "a queued batch")
        command.send_signal(signal.SIGINT)
        assert command.wait(60) == 1
    assert "Stopped. Nothing is lost" in command.said()
    assert client.llen(queue) == 0
    assert json.loads(message)["content-type"] == "application/json"
    wait_until_idle(farm)


def test_a_killed_workers_batch_goes_to_the_other(farm):
    forget_walks(farm.home)
    with once_it_takes_a_batch(farm.workers[0], farm.workers[0].kill):
        said = farm.main(*farm.media).stderr
    assert f"The worker {farm.workers[0].pid}@" in said
    assert "Its batch goes to another" in said
    assert results(farm.home) == farm.expected


def test_when_the_last_worker_is_stopped_the_main_machine_carries_on(farm):
    forget_walks(farm.home)
    worker = farm.workers[1]
    arguments = " ".join(psutil.Process(worker.pid).cmdline())
    with once_it_takes_a_batch(worker, worker.terminate):
        said = farm.main(*farm.media).stderr
    assert worker.wait(60) == 0
    assert "took" in worker.said().rpartition("Taking ")[2]
    assert "No worker is running" in said
    assert results(farm.home) == farm.expected
    assert not [secret for secret in farm.secrets if secret in arguments]


def test_with_redis_down_nothing_is_lost(farm, monkeypatch):
    farm.home.db.execute("delete from records.walk_features")
    farm.broker.kill()
    said = farm.main(*farm.media, status=1).stderr
    assert "Redis at 127.0.0.1" in said
    assert "Traceback" not in said
    assert not [secret for secret in farm.secrets if secret in said]
    monkeypatch.delenv("VELOX_BROKER_URL")
    farm.main(*farm.media)
    assert results(farm.home) == farm.expected


def test_a_worker_of_another_format_is_refused_and_upgrades_nothing(farm):
    latest = farm.home.db.value("delete from velox.migrations where version = 11 returning version")
    assert "Install the same release" in farm.main("worker", status=1).stderr
    assert farm.home.db.value("select count(*) from velox.migrations where version = %s", [latest]) == 0
    farm.home.db.execute("insert into velox.migrations (version) values (%s)", [latest])


def test_a_broker_alone_is_not_a_farm(farm):

    with pytest.raises(VeloxError, match="Set VELOX_STORE_URL"):
        open_broker(Home(replace(farm.home.settings, store_url=None)))


def test_no_secret_is_in_a_log_a_home_or_the_database(farm):
    homes = [farm.main.folder, farm.folder / "one", farm.folder / "two"]
    files = [*(file for home in homes for file in home.rglob("*") if file.is_file())]
    files += [log for home in homes for log in home.parent.glob(f"{home.name}-*.log")]
    text = b"".join(file.read_bytes() for file in files).decode(errors="ignore")
    tables = "select schemaname || '.' || tablename from pg_tables where schemaname in ('dagster', 'velox')"
    for (table,) in farm.home.db.rows(tables):
        text += farm.home.db.value(f"select coalesce(string_agg(each::text, ''), '') from {table} as each")
    assert "Taken by the worker" in text
    assert "is ready" in text
    assert not [secret for secret in farm.secrets if secret in text]
