"""The answers that one crawl has got for scripts, styles and data, so that pages share them.

A turn is short, so the answers are kept by the process. The ones used longest ago make room.
"""

import asyncio
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from datetime import datetime
from http import HTTPStatus
from typing import NamedTuple
from weakref import WeakValueDictionary

from jobs.http.messages import Request, Response, Send
from jobs.policy.content.results import Failed

_MOST_BYTES = 48 * 2**20
_BYTES_OF_AN_ENTRY = 3000
CONDITIONS = ("If-None-Match", "If-Modified-Since")
# These differ from page to page or from request to request, and do not change the answer.
INCIDENTAL_HEADERS = frozenset(
    [
        "referer",
        "cache-control",
        "pragma",
        "traceparent",
        "tracestate",
        "baggage",
        "sentry-trace",
        "request-id",
        "request-context",
        "x-request-id",
        "x-correlation-id",
    ]
)
# The time, or a random number, that a script adds to get past caches.
_CACHE_BUSTER = re.compile(
    r"(?<=[?&])((?:_|_?t|_?ts|_dc|v|r|rnd|rand\w*|nocache|cb|time\w*)=|)(?:1\d{12}|0\.\d{9,})(?=&|$)"
)


class _Entry(NamedTuple):
    answer: Response | Failed
    asked_at: datetime

    @property
    def size(self) -> int:
        return _BYTES_OF_AN_ENTRY + (
            len(self.answer.body) if isinstance(self.answer, Response) else 0
        )


class _Store:
    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> _Entry | None:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: Hashable, entry: _Entry) -> None:
        with self._lock:
            if replaced := self._entries.pop(key, None):
                self._size -= replaced.size
            if entry.size <= _MOST_BYTES:
                self._entries[key] = entry
                self._size += entry.size
            while self._size > _MOST_BYTES:
                self._size -= self._entries.popitem(last=False)[1].size


_of_the_process = _Store()


def without_cache_buster(address: str) -> str:
    return _CACHE_BUSTER.sub(r"\g<1>0", address)


def conditions_for(etag: str, last_modified: str) -> dict[str, str]:
    pairs = zip(CONDITIONS, (etag, last_modified), strict=True)
    return {name: value for name, value in pairs if value}


class CrawlCache:
    """`crawl` tells one crawl of one source from all others. With None, nothing is shared.

    `login` tells one login from the next. An answer may have been given after the last had expired.
    """

    def __init__(
        self, crawl: Hashable | None, now: Callable[[], datetime], login: Callable[[], Hashable]
    ) -> None:
        self._crawl, self._now, self._login = crawl, now, login
        self._store = _Store() if crawl is None else _of_the_process
        self._asking: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    async def answer(
        self, send: Send, request: Request, since: datetime | None, keeps_failures: bool = False
    ) -> Response | Failed:
        """The answer that the crawl has had since then, else the server's.

        A conditional request may get a whole answer, and a 304 serves only the same conditions.
        """
        if request.verb != "GET" or request.protocols is not None:
            return await send(request)
        key = self._key(request)
        asked = tuple(request.headers.get(name) for name in CONDITIONS)
        async with self._asking.setdefault(key, asyncio.Lock()):
            whole = self._store.get(key)
            for entry in filter(None, (whole, self._store.get((key, asked)))):
                if since is None or entry.asked_at >= since:
                    return entry.answer
            old = whole.answer if whole and not any(asked) else None
            if isinstance(old, Response) and old.status == HTTPStatus.OK:
                known = conditions_for(
                    old.headers.get("ETag", ""), old.headers.get("Last-Modified", "")
                )
                request = request.plus(known, request.purpose)
            now, answer = self._now(), await send(request)
            if isinstance(answer, Response) and answer.status == HTTPStatus.NOT_MODIFIED:
                answer, key = (old, key) if isinstance(old, Response) else (answer, (key, asked))
            if _may_be_shared(answer, keeps_failures):
                self._store.put(key, _Entry(answer, now))
            return answer

    def keep(self, request: Request, answer: Failed) -> None:
        """Spares other pages a request that is known to fail."""
        self._store.put(self._key(request), _Entry(answer, self._now()))

    def _key(self, request: Request) -> Hashable:
        headers = {
            (name.lower(), value)
            for name, value in request.headers.items()
            if name not in CONDITIONS and name.lower() not in INCIDENTAL_HEADERS
        }
        return self._crawl, self._login(), without_cache_buster(request.address), frozenset(headers)


def _may_be_shared(answer: Response | Failed, keeps_failures: bool) -> bool:
    """A page that has failed is tried again, and must then not meet the same stored failure."""
    if isinstance(answer, Failed):
        return keeps_failures and (answer.of_host or answer.final)
    varies = answer.headers.get("Vary", "").lower()
    is_settled = answer.status < 500 and answer.status not in (401, 408, 429)
    return (is_settled or keeps_failures) and "referer" not in varies
