"""The addresses of the bucket and of the broker. Each holds a secret, which no message may quote."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from velox_assets.errors import VeloxError

# Not urlsplit: generated secrets hold slashes, at which it would cut one and then quote the piece in its error.
_SERVER = r"(?P<server>(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?)"
_BUCKET = re.compile(
    rf"(?P<scheme>https?)://(?P<user>[^:]+):(?P<secret>.+)@{_SERVER}/(?P<bucket>[\w.-]+)"
    r"(?P<folder>(?:/[\w.-]+)*)/?(?:\?region=(?P<region>[a-z0-9]+(?:-[a-z0-9]+)*))?"
)
_BROKER = re.compile(rf"(?P<scheme>rediss?)://(?:(?P<user>[^:]*):(?P<secret>.+)@)?{_SERVER}(?:/(?P<number>\d*))?")


@dataclass(frozen=True)
class BucketAddress:
    endpoint: str
    bucket: str
    folder: str
    """Empty, or ending in a slash."""
    region: str
    access_key: str = field(repr=False)
    secret_key: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.endpoint}/{self.bucket}/{self.folder}"


@dataclass(frozen=True)
class BrokerAddress:
    server: str
    encrypted: bool
    url: str = field(repr=False)


def bucket_address(url: str) -> BucketAddress:
    """The server and the keys are always the user's own, so no client looks for them anywhere else."""
    if not (parts := _BUCKET.fullmatch(url.strip())):
        raise VeloxError(
            "VELOX_STORE_URL is not the address of a bucket. Write https://ACCESS_KEY:SECRET_KEY@HOST:PORT/BUCKET, "
            "with /FOLDER and ?region=REGION after it if need be."
        )
    return BucketAddress(
        endpoint=f"{parts['scheme']}://{parts['server']}",
        bucket=parts["bucket"],
        folder=f"{parts['folder']}/".lstrip("/"),
        region=parts["region"] or "us-east-1",
        access_key=unquote(parts["user"]),
        secret_key=unquote(parts["secret"]),
    )


def broker_address(url: str) -> BrokerAddress:
    if not (parts := _BROKER.fullmatch(url.strip())):
        raise VeloxError(
            "VELOX_BROKER_URL is not the address of a Redis server. Write redis://:PASSWORD@HOST:PORT/0, "
            "or rediss:// for TLS."
        )
    user, secret = (quote(unquote(parts[name] or ""), safe="") for name in ("user", "secret"))
    login = f"{user}:{secret}@" if secret else ""
    scheme, server = parts["scheme"], parts["server"]
    return BrokerAddress(server, scheme == "rediss", f"{scheme}://{login}{server}/{parts['number'] or 0}")


@contextmanager
def needs_farm_extra(setting: str) -> Iterator[None]:
    """Goes round the imports of the libraries that a single machine does not install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise VeloxError(
            f"{setting} needs {error.name}, which comes with Velox's `farm` extra. See docs/farm.md."
        ) from None
