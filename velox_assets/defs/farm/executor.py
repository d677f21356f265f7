"""Dagster's Celery executor, with a watch kept on the workers.

By itself it waits for ever where no worker runs, and for Redis's hour where one was killed.
"""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dagster as dg
from dagster._core.errors import DagsterExecutionInterruptedError
from dagster._core.execution.context.system import PlanOrchestrationContext
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.plan.state import KnownExecutionState
from dagster._core.execution.retries import RetryMode
from dagster_celery.core_execution_loop import core_celery_execution_loop

from velox_assets.defs.farm.link import TASK, celery_executor, do_step, open_broker
from velox_assets.defs.farm.spreading import BATCH_TAG
from velox_assets.defs.problems import problems_of
from velox_assets.errors import VeloxError
from velox_assets.progress import progress, say
from velox_assets.settings import Settings
from velox_assets.storage.broker import BEAT_S, Broker, Reply
from velox_assets.storage.home import Home

# A clip that crashes its decoder must not go on to end every worker in turn.
_MOST_DEATHS = 3
_GLANCE_S = 0.5
_REMINDER_S = 120


class FarmExecutor(dg.Executor):
    """`alone` takes the run where no worker is there at its start."""

    def __init__(self, settings: Settings, alone: dg.Executor) -> None:
        self._settings, self._alone = settings, alone

    @property
    def retries(self) -> RetryMode:
        return RetryMode.DISABLED

    def execute(self, plan_context: Any, execution_plan: ExecutionPlan) -> Iterator[dg.DagsterEvent]:
        home = Home(self._settings)
        with contextlib.closing(home.db):
            broker = open_broker(home)
        foreman = _Foreman(broker, plan_context)
        # One run holds a home at a time, so whatever is queued was left by one that was killed.
        broker.empty_queue()
        if not foreman.count_workers():
            yield from self._alone.execute(plan_context, execution_plan)
            return
        context = PlanOrchestrationContext(
            plan_context.plan_data, plan_context.log, celery_executor(broker), plan_context.output_capture
        )
        try:
            yield from core_celery_execution_loop(context, execution_plan, foreman.submit)
        finally:
            foreman.close()


@dataclass
class _Step:
    """Stands where the loop expects a Celery result."""

    foreman: "_Foreman"
    key: str
    known_state: KnownExecutionState
    events: list[str] | None = None
    held_by: str | None = None
    missing_since: float | None = None
    deaths: int = 0

    def ready(self) -> bool:
        self.foreman.advance(self)
        return self.events is not None

    def get(self) -> list[str] | None:
        return self.events

    def revoke(self) -> None:
        """The loop would wait for every step that is out. Workers drop a stopped run's batches by themselves."""
        raise DagsterExecutionInterruptedError


class _Foreman:
    """Hands one run's batches out, and sees that each is done."""

    def __init__(self, broker: Broker, context: PlanOrchestrationContext) -> None:
        self._broker, self._context = broker, context
        self._app: Any = None
        self._bar: Any = None
        self._out: dict[str, _Step] = {}
        self._told: set[str] = set()
        self._workers = 0
        self._glanced = self._last_news = time.monotonic()

    def submit(self, app: Any, _: Any, step: Any, _queue: str, _priority: int, state: KnownExecutionState) -> _Step:
        submitted = _Step(self, step.key, state)
        if BATCH_TAG in step.tags:
            if self._bar is None:
                self._app, self._bar = app, progress(None, step.tags[BATCH_TAG], total=0, unit="batch")
            self._bar.total += 1
            self._out[step.key] = submitted
            self._send(submitted)
        return submitted

    def advance(self, step: _Step) -> None:
        if step.events is not None:
            return
        if step.key not in self._out:
            step.events = self._do_here(step)
        elif time.monotonic() - self._glanced > _GLANCE_S:
            self.count_workers()
        if step.events is None and not self._workers:
            self._broker.empty_queue()
            self._take(Reply(step.key, "this machine", self._do_here(step)))

    def count_workers(self) -> int:
        """Also takes in their replies, and sends again what they have lost."""
        glance, self._glanced = self._broker.glance(self._context.run_id), time.monotonic()
        for reply in glance.replies:
            self._take(reply)
        able = [worker for worker in glance.workers if worker.setup == self._broker.setup]
        for worker in glance.workers:
            if worker not in able:
                self._tell_once(
                    f"The worker {worker.name} gets no work. It has {worker.setup}, and this machine has "
                    f"{self._broker.setup}. Give both the same, and start the worker again."
                )
        if not able:
            self._tell_once("No worker is running, so this machine does the work. `velox worker` starts one.")
        self._workers = len(able)
        holders = {worker.step: worker.name for worker in able}
        for step in self._out.values():
            if holder := holders.get(f"{self._context.run_id} {step.key}"):
                step.held_by, step.missing_since = holder, None
            elif able and (step.held_by or not glance.queued):
                self._chase(step)
        if self._out and able and self._glanced - self._last_news > _REMINDER_S:
            self._tell(f"Still waiting for {len(self._out)} batches from {', '.join(each.name for each in able)}.")
        return self._workers

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._app.close()
        if self._out:
            # Where Redis is what failed, that has been said.
            with contextlib.suppress(VeloxError):
                self._broker.empty_queue()

    def _chase(self, step: _Step) -> None:
        """For a step that is neither queued nor held. A worker may have just taken it, and not yet said so."""
        step.missing_since = step.missing_since or self._glanced
        if self._glanced - step.missing_since < 2 * BEAT_S:
            return
        if step.held_by:
            step.deaths += 1
            if step.deaths == _MOST_DEATHS:
                raise VeloxError(
                    f"{_MOST_DEATHS} workers in turn died on the batch {step.key}, the last being {step.held_by}. "
                    "Nothing is lost. See its log and its memory, start it again, and run `velox update`."
                )
            self._tell(f"The worker {step.held_by} has gone. Its batch goes to another.")
        step.held_by = step.missing_since = None
        self._send(step)

    def _send(self, step: _Step) -> None:
        arguments = [self._context.run_id, step.key, dg.serialize_value(step.known_state)]
        with self._broker.asking():
            self._app.send_task(TASK, arguments, queue=self._broker.queue, ignore_result=True)

    def _do_here(self, step: _Step) -> list[str]:
        run = self._context.dagster_run
        events = do_step(self._context.job, run, self._context.instance, step.key, step.known_state, run.run_config)
        return [dg.serialize_value(event) for event in events]

    def _take(self, reply: Reply) -> None:
        # A worker that was taken for dead may answer after all, and the first answer stands.
        if not (step := self._out.pop(reply.step, None)):
            return
        events = [dg.deserialize_value(event, dg.DagsterEvent) for event in reply.events]
        if not any(event.is_step_success for event in events):
            # The rest would most likely fail one by one, for the same cause.
            causes = problems_of(events) or ["The worker's log says why."]
            raise VeloxError("\n".join([f"A batch failed on {reply.worker}, so the rest were called off.", *causes]))
        step.events, self._last_news = reply.events, time.monotonic()
        self._bar.update()

    def _tell(self, message: str) -> None:
        """Both the terminal, for a command, and the run's log, for the daemon."""
        say(message)
        self._context.instance.report_engine_event(message, self._context.dagster_run)
        self._last_news = time.monotonic()

    def _tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._tell(message)
