"""The store in an S3-compatible bucket, which several machines share. It answers as store.py's does."""

import contextlib
import hashlib
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import boto3
import botocore.session
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from urllib3.exceptions import HTTPError

from velox_assets.storage.addresses import BucketAddress
from velox_assets.storage.store import ORIGINALS, Item, Result, Store, Stored, StoreUnavailable

OWNER = "velox-home.json"
"""Says whose the files are, and is not one of them."""
COPIES_BYTES = 4 * 2**30
# However large, so that a file is not dropped between its download and its use.
_COPIES_KEPT = 8
_AT_ONCE = 16
# A part at a time, which bounds memory when `each` sends many files at once.
_TRANSFERS = TransferConfig(multipart_threshold=64 * 2**20, multipart_chunksize=16 * 2**20, use_threads=False)
_CLIENT = Config(
    connect_timeout=5,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 4},
    max_pool_connections=2 * _AT_ONCE,
    s3={"addressing_style": "path"},
    # Other modes ask the instance-metadata address for a region.
    defaults_mode="legacy",
    # Many servers that speak S3 refuse Amazon's newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_NO_AWS_FILES = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}


class Bucket:
    """S3 shows an object only once it is whole. `copies` is the folder for files that must be read from disk."""

    def __init__(self, address: BucketAddress, copies: Path) -> None:
        self._address = address
        self._copies = Store(copies)
        self._trimming = threading.Lock()
        self._room = 0
        self._client = boto3.Session(botocore_session=botocore.session.Session(_NO_AWS_FILES)).client(
            "s3",
            endpoint_url=address.endpoint,
            region_name=address.region,
            aws_access_key_id=address.access_key,
            aws_secret_access_key=address.secret_key,
            config=_CLIENT,
        )

    def is_empty(self) -> bool:
        return not any(self.keys())

    def exists(self, key: str) -> bool:
        with contextlib.suppress(FileNotFoundError), self._asking(key):
            self._client.head_object(**self._object(key))
            return True
        # This also tells a missing key from a missing bucket, which the answer to a HEAD does not.
        return self._first_under(f"{key}/")

    def read(self, key: str) -> bytes:
        with self.open(key) as stream:
            return stream.read()

    @contextlib.contextmanager
    def open(self, key: str) -> Iterator[BinaryIO]:
        with self._asking(key), contextlib.closing(self._client.get_object(**self._object(key))["Body"]) as body:
            yield body

    def write(self, key: str, data: bytes) -> None:
        with self._asking():
            self._client.put_object(**self._object(key), Body=data)

    def put(self, key: str, source: Path) -> None:
        with source.open("rb") as stream:
            self.put_stream(key, stream)

    def put_stream(self, key: str, stream: BinaryIO) -> None:
        with self._asking():
            self._client.upload_fileobj(stream, **self._object(key), Config=_TRANSFERS)

    def local_path(self, key: str) -> Path:
        """A copy, which is dropped once `COPIES_BYTES` of others have been asked for."""
        name = hashlib.sha256(key.encode()).hexdigest() + PurePosixPath(key).suffix
        copy = self._copies.local_path(name)
        # Only an original's key vouches for its content. Any other may have been written again.
        if key.startswith(f"{ORIGINALS}/"):
            with contextlib.suppress(FileNotFoundError):
                os.utime(copy)
                return copy
        with self.open(key) as stream:
            self._copies.put_stream(name, stream)
        self._make_room(copy.stat().st_size)
        return copy

    def remove(self, key: str) -> None:
        def delete(key: str) -> None:
            with self._asking():
                self._client.delete_object(**self._object(key))

        within = [stored.key for stored in self.keys(key)]
        list(self.each(delete, within or [key]))

    def keys(self, folder: str = "") -> Iterator[Stored]:
        root = self._address.folder
        pages = self._client.get_paginator("list_objects_v2")
        with self._asking():
            for page in pages.paginate(Bucket=self._address.bucket, Prefix=f"{root}{folder}/" if folder else root):
                for entry in page.get("Contents", []):
                    if not entry["Key"].endswith("/") and entry["Key"] != root + OWNER:
                        yield Stored(entry["Key"].removeprefix(root), entry["Size"], entry["LastModified"].timestamp())

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        pool, left = ThreadPoolExecutor(_AT_ONCE), iter(items)
        try:
            # A slice at a time, so that results do not pile up ahead of their reader.
            while some := list(itertools.islice(left, 16 * _AT_ONCE)):
                yield from pool.map(function, some)
        finally:
            pool.shutdown(cancel_futures=True)

    def where(self, key: str = "") -> str:
        return f"{self._address}{key}"

    def served(self, folder: str) -> tuple[str, dict[str, str]]:
        address = self._address
        return f"s3://{address.bucket}/{address.folder}{folder}", {
            "MLFLOW_S3_ENDPOINT_URL": address.endpoint,
            "MLFLOW_BOTO_CLIENT_ADDRESSING_STYLE": "path",
            "AWS_DEFAULT_REGION": address.region,
            "AWS_ACCESS_KEY_ID": address.access_key,
            "AWS_SECRET_ACCESS_KEY": address.secret_key,
            "AWS_SESSION_TOKEN": "",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def _object(self, key: str) -> dict[str, Any]:
        return {"Bucket": self._address.bucket, "Key": self._address.folder + key}

    def _first_under(self, prefix: str) -> bool:
        with self._asking():
            page = self._client.list_objects_v2(
                Bucket=self._address.bucket, Prefix=self._address.folder + prefix, MaxKeys=1
            )
        return bool(page.get("Contents"))

    def _make_room(self, size: int) -> None:
        """Drop the copies used longest ago. A tenth is freed at a time, so that the folder is seldom listed."""
        with self._trimming:
            if size > self._room:
                self._room = held = COPIES_BYTES // 10
                for age, copy in enumerate(sorted(self._copies.keys(), key=lambda copy: -copy.written)):
                    held += copy.size
                    if held > COPIES_BYTES and age >= _COPIES_KEPT:
                        self._copies.remove(copy.key)
            self._room -= size

    @contextlib.contextmanager
    def _asking(self, sought: str | None = None) -> Iterator[None]:
        """Only an error's code is passed on, since a server's own words may quote the access key."""
        try:
            yield
            return
        except ClientError as error:
            cause = str(error.response["Error"].get("Code"))
        except (BotoCoreError, Boto3Error, HTTPError) as error:
            cause = type(error).__name__
        if sought and cause in ("404", "NoSuchKey"):
            raise FileNotFoundError(f"{self.where(sought)} is missing.") from None
        raise StoreUnavailable(
            f"The bucket at {self._address} cannot be used ({cause}). Nothing is lost: see that its server is up and "
            "has room, and that VELOX_STORE_URL has the right bucket and keys; then run the command again."
        ) from None
