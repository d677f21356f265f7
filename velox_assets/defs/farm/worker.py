"""A Celery worker that does batches of media, one at a time and on every core."""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import dagster as dg
import numpy as np
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.events import EngineEventData
from dagster._core.execution.plan.state import KnownExecutionState
from dagster_celery.core_execution_loop import DELEGATE_MARKER
from dagster_celery.make_app import make_app

from velox_assets.defs.farm.link import TASK, celery_executor, do_step, open_broker, require_sharing
from velox_assets.defs.media.features import walk_features
from velox_assets.defs.media.takes import photo_features, scan_features
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.settings import Settings
from velox_assets.storage.broker import BEAT_S, Broker, Reply, Worker
from velox_assets.storage.database import Database
from velox_assets.storage.home import Home
from velox_assets.storage.instance import open_instance
from velox_assets.storage.schema import applied_versions, migrations
from velox_ml.gait.images import load_pyts
from velox_ml.video.backbone import WeightsUnavailable, embed_images

_ERRORS_ONLY = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}


def serve(settings: Settings) -> None:
    """Work until stopped. Ctrl+C or SIGTERM lets the batch in hand finish."""
    require_sharing(settings)
    _require_same_format(Database(str(settings.database_url)))
    # A folder apart, since this machine may have a home of its own.
    home = Home(replace(settings, home=settings.home / "worker"))
    broker = open_broker(home)
    # Asked now, so that a wrong address is told at once.
    broker.glance("")
    home.store.exists("pose")
    _warm_up()
    with open_instance(home) as instance:
        hand = _Hand(home, broker, instance)
        app = make_app(celery_executor(broker).app_args())

        @app.task(name=TASK)
        def take(run_id: str, step_key: str, known_state: str) -> None:
            hand.take(run_id, step_key, known_state)

        worker = app.Worker(
            hostname=hand.name,
            queues=[broker.queue],
            pool_cls="solo",
            concurrency=1,
            loglevel="WARNING",
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        with hand.on_the_roll():
            say(f"The worker {hand.name} is ready: {broker.setup}. Ctrl+C stops it.")
            worker.start()
    if worker.exitcode:
        raise VeloxError("The worker has stopped, and the lines above say why. Its batch goes to another.")


def _require_same_format(db: Database) -> None:
    """Opening the home would upgrade it, and shut the main machine out."""
    with contextlib.closing(db):
        stored, known = applied_versions(db), set(migrations())
    if not stored:
        raise VeloxError("That database holds no Velox home. Run `velox update` on the main machine first.")
    if stored != known:
        raise VeloxError(
            f"The home is stored in format {max(stored)}, and this Velox has format {max(known)}. "
            "Install the same release as on the main machine."
        )


def _warm_up() -> None:
    """Before any batch is taken, so that a machine with no weights fails here and not in someone's run."""
    load_pyts()
    try:
        embed_images([np.zeros((96, 128, 3), np.uint8)])
    except WeightsUnavailable as error:
        raise VeloxError(str(error)) from None


class _Hand:
    def __init__(self, home: Home, broker: Broker, instance: dg.DagsterInstance) -> None:
        self._home, self._broker, self._instance = home, broker, instance
        self.name = f"{os.getpid()}@{socket.gethostname()}"
        self._step: str | None = None
        self._announcing = threading.Lock()
        # A step's key is the same in every job, so this one serves a stage's run and a backfill's alike.
        definitions = dg.Definitions(
            assets=[walk_features, photo_features, scan_features],
            jobs=[dg.define_asset_job("batches")],
            resources={"home": dg.ResourceDefinition.hardcoded_resource(home)},
        )
        self._job = InMemoryJob(definitions.resolve_job_def("batches"))
        # Off the main thread Dagster leaves signals to Celery, and a Ctrl+C here does not fail the run.
        self._thread = ThreadPoolExecutor(1)

    @contextlib.contextmanager
    def on_the_roll(self) -> Iterator[None]:
        stopped = threading.Event()

        def beat() -> None:
            while not stopped.wait(BEAT_S):
                self._announce()

        self._announce()
        beating = threading.Thread(target=beat, daemon=True)
        beating.start()
        try:
            yield
        finally:
            stopped.set()
            beating.join()
            with contextlib.suppress(VeloxError):
                self._broker.sign_off(self.name)

    def take(self, run_id: str, step_key: str, known_state: str) -> None:
        self._step, events = f"{run_id} {step_key}", []
        self._announce()
        try:
            events = self._thread.submit(self._do, run_id, step_key, known_state).result()
        finally:
            try:
                self._broker.reply(run_id, Reply(step_key, self.name, events))
            except VeloxError as error:
                say(str(error))
            self._step = None
            # An idle worker's connection would go stale when the database restarts.
            self._home.db.close()

    def _do(self, run_id: str, step_key: str, known_state: str) -> list[str]:
        run = self._instance.get_run_by_id(run_id)
        if run is None or run.is_finished:
            return []
        started = time.monotonic()
        say(f"Taking {step_key} of {run.tags.get('dagster/partition')}.")
        taken = EngineEventData({"worker": self.name}, marker_end=DELEGATE_MARKER)
        self._instance.report_engine_event(f"Taken by the worker {self.name}.", run, taken, step_key=step_key)
        state = dg.deserialize_value(known_state, KnownExecutionState)
        events = do_step(self._job, run, self._instance, step_key, state, _ERRORS_ONLY)
        say(f"  took {time.monotonic() - started:.1f} s")
        return [dg.serialize_value(event) for event in events]

    def _announce(self) -> None:
        # Celery says so when Redis is away, and keeps trying it.
        with self._announcing, contextlib.suppress(VeloxError):
            self._broker.announce(Worker(self.name, self._broker.setup, self._step))
