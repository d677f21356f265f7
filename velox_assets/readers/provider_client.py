"""The HTTP client of a ratings provider. The protocol is in docs/provider.md.

No message here quotes the request, the reply or a library's error: any of them might hold the key.
"""

import json
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

import requests
import urllib3

from velox_assets.errors import VeloxError
from velox_ml.ratings.asking import Foal
from velox_ml.ratings.rules import ProviderRules

_LARGEST_PAGE_BYTES = 20_000_000
_LONGEST_WAIT_S = 300
_SPARE_PAGES = 10
_WORTH_RETRYING = {408, 425, 429, 500, 502, 503, 504}


class ProviderError(VeloxError):
    """The provider cannot be asked now."""


class _Hiccup(Exception):
    """A failure that may pass."""

    def __init__(self, what: str, wait_s: float = 0) -> None:
        super().__init__(what)
        self.wait_s = wait_s


class ProviderClient:
    """Asks about foals a batch at a time, politely: never faster than the rules allow, and backing off."""

    def __init__(
        self,
        rules: ProviderRules,
        key: str | None,
        sleep: Callable[[float], None] = time.sleep,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._rules, self._sleep, self._clock = rules, sleep, clock
        self._key = (key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ProviderError("VELOX_PROVIDER_KEY holds a line break or a character outside ASCII. Copy it again.")
        self._next_request_at = clock()
        self._session = requests.Session()
        self._session.trust_env = not rules.is_local
        self._session.auth = self._sign

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def ask(self, foals: Sequence[Foal]) -> dict[str, dict[str, Any]]:
        """The provider's answer for each foal that it knows, by the foal's key, from all its pages."""
        questions = [
            {"key": f.key, "name": f.horse, "sire": f.sire, "dam": f.dam, "birth_year": f.birth_year, "sex": f.sex}
            for f in foals
        ]
        asked = {foal.key for foal in foals}
        answers: dict[str, dict[str, Any]] = {}
        cursors: list[str | None] = [None]
        while len(cursors) <= len(foals) + _SPARE_PAGES:
            page = self._page({"horses": questions, "cursor": cursors[-1]})
            answers |= {answer["key"]: answer for answer in page["horses"] if answer["key"] in asked}
            if not page.get("next"):
                return answers
            if page["next"] in cursors:
                break
            cursors.append(page["next"])
        raise ProviderError("The ratings provider's pages never end. Tell the provider.")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _page(self, body: dict[str, Any]) -> dict[str, Any]:
        for attempt in range(self._rules.retries + 1):
            self._sleep(max(self._next_request_at - self._clock(), 0))
            self._next_request_at = self._clock() + 1 / self._rules.requests_per_s
            try:
                return _parse_page(self._post(body))
            except _Hiccup as hiccup:
                problem = str(hiccup)
                if hiccup.wait_s > _LONGEST_WAIT_S:
                    raise ProviderError(f"The ratings provider asks for a pause of {hiccup.wait_s:,.0f} s.") from None
                wait_s = max(hiccup.wait_s, min(self._rules.backoff_s * 2**attempt, _LONGEST_WAIT_S))
                self._next_request_at = max(self._next_request_at, self._clock() + wait_s)
        raise ProviderError(f"The ratings provider {problem}, in {self._rules.retries + 1} tries.")

    def _post(self, body: dict[str, Any]) -> bytes:
        deadline = self._clock() + self._rules.timeout_s
        try:
            # A redirect could lead the key to another host.
            with self._session.post(
                str(self._rules.url), json=body, timeout=self._rules.timeout_s, stream=True, allow_redirects=False
            ) as reply:
                _check_status(reply)
                content = bytearray()
                # Whatever has arrived, so that a trickle of bytes cannot outlast the deadline.
                while chunk := reply.raw.read1(1 << 16, decode_content=True):
                    content += chunk
                    if len(content) > _LARGEST_PAGE_BYTES:
                        raise ProviderError("The ratings provider sent a page of over 20 MB. Lower its batch_size.")
                    if self._clock() > deadline:
                        raise _Hiccup("answered too slowly")
                return bytes(content)
        except requests.exceptions.SSLError:
            raise ProviderError("The ratings provider's certificate is not trusted. Check provider.url.") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise _Hiccup(f"did not answer ({type(error).__name__})") from None


def _check_status(reply: requests.Response) -> None:
    status = reply.status_code
    if status in (401, 403):
        raise ProviderError(f"The ratings provider refused the key (HTTP {status}). Check VELOX_PROVIDER_KEY.")
    if status in _WORTH_RETRYING:
        pause = reply.headers.get("Retry-After", "")
        raise _Hiccup(f"answered HTTP {status}", float(pause) if pause.isdecimal() else 0)
    if status != 200:
        raise ProviderError(f"The ratings provider answered HTTP {status}. Check provider.url in velox.toml.")


def _parse_page(content: bytes) -> dict[str, Any]:
    try:
        page = json.loads(content)
    except (ValueError, RecursionError):
        raise _Hiccup("sent something other than JSON") from None
    match page:
        case {"horses": list(answers)} if all(isinstance(a, dict) and isinstance(a.get("key"), str) for a in answers):
            return page
    raise _Hiccup("sent JSON that does not follow docs/provider.md")
