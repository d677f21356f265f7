"""What Redis holds beside Celery's queue: who is at work on what, and their replies. None of it need last."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import redis
from kombu.exceptions import OperationalError
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from velox_assets.errors import VeloxError
from velox_assets.storage.addresses import BrokerAddress
from velox_assets.storage.database import Database

BEAT_S = 2
SILENCE_S = 12
"""A worker that has not been heard for this long is taken for dead."""
_KEPT_S = 3600


@dataclass(frozen=True)
class Worker:
    name: str
    setup: str
    """Its release and its bucket, in words. A worker is sent work only from an equal setup."""
    step: str | None = None


@dataclass(frozen=True)
class Reply:
    step: str
    worker: str
    events: list[str]
    """The step's Dagster events, serialised; none if the worker could not start it."""


@dataclass(frozen=True)
class Glance:
    """All seen at one instant, so that no step is missed on its way from a worker to the replies."""

    workers: list[Worker]
    replies: list[Reply]
    queued: int


class Broker:
    """Keys carry the database's identity, so that several homes can share a server."""

    def __init__(self, address: BrokerAddress, db: Database, setup: str) -> None:
        self.address, self.setup = address, setup
        self._prefix = f"velox:{db.identity()}"
        self.queue = f"{self._prefix}:queue:{setup}"
        self._roll = f"{self._prefix}:workers"
        self._redis = redis.Redis.from_url(
            address.url,
            decode_responses=True,
            socket_connect_timeout=5,
            socket_timeout=10,
            retry=Retry(ConstantBackoff(1), 3),
            retry_on_error=[redis.ConnectionError],
        )

    def announce(self, worker: Worker) -> None:
        with self.asking():
            # By the server's clock, since the machines' own may differ.
            now, _ = self._redis.time()
            entry = json.dumps([now, asdict(worker)])
            together = self._redis.pipeline()
            together.hset(self._roll, worker.name, entry)
            together.expire(self._roll, _KEPT_S)
            together.execute()

    def sign_off(self, name: str) -> None:
        with self.asking():
            self._redis.hdel(self._roll, name)

    def reply(self, run_id: str, reply: Reply) -> None:
        with self.asking(), self._redis.pipeline() as together:
            together.rpush(self._replies(run_id), json.dumps(asdict(reply)))
            together.expire(self._replies(run_id), _KEPT_S)
            together.execute()

    def glance(self, run_id: str) -> Glance:
        """Takes a run's new replies with it. One round trip, however many steps are out."""
        with self.asking(), self._redis.pipeline() as together:
            together.time()
            together.hvals(self._roll)
            together.llen(self.queue)
            together.lrange(self._replies(run_id), 0, -1)
            together.delete(self._replies(run_id))
            (now, _), roll, queued, replies, _ = together.execute()
        living = [Worker(**worker) for heard, worker in map(json.loads, roll) if now - heard <= SILENCE_S]
        return Glance(living, [Reply(**json.loads(reply)) for reply in replies], queued)

    def empty_queue(self) -> None:
        with self.asking():
            self._redis.delete(self.queue)

    def celery_settings(self) -> dict[str, Any]:
        return {
            # CELERY_BROKER_URL, set for some other program, would take the place of a plain `broker_url`.
            "broker_read_url": self.address.url,
            "broker_write_url": self.address.url,
            # Unless told, kombu accepts any certificate.
            "broker_use_ssl": self.address.encrypted and {"ssl_cert_reqs": "required", "ssl_check_hostname": True},
            "broker_transport_options": {"priority_steps": [0], "socket_connect_timeout": 5, "socket_keepalive": True},
            "broker_connection_max_retries": None,
            "accept_content": ["json"],
            "task_serializer": "json",
            "task_ignore_result": True,
            "worker_enable_remote_control": False,
        }

    @contextmanager
    def asking(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, OperationalError) as error:
            raise VeloxError(
                f"Redis at {self.address.server} cannot be used ({type(error).__name__}). Nothing is lost: see that "
                "it is up and that VELOX_BROKER_URL is right, or unset that to work on this machine alone; then run "
                "the command again."
            ) from None

    def _replies(self, run_id: str) -> str:
        return f"{self._prefix}:replies:{run_id}"
