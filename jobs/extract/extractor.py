"""The turn's side of the extraction processes."""

import asyncio
import contextlib
import math
import os
import pickle
import signal
import time
from collections import deque
from functools import lru_cache, partial
from operator import attrgetter
from typing import IO, Any, NamedTuple

from jobs.extract.content import Extracted
from jobs.extract.helper import LENGTH, framed
from jobs.extract.helper_processes import Process, end, keep_spare, spare_count, spare_or_new
from jobs.policy.common.limits import Limits, variable
from jobs.policy.content.results import Content, ExtractOptions, Failed

# Fetching stops at the first figure, and goes on at the second. In bursts it costs less.
_MOST_BACKLOG_BYTES, _LOW_BACKLOG_BYTES = 2**20, 3 * 2**18
# While this many documents wait, the answers are left to gather, so that fewer wake the turn.
_LONG_LINE, _GATHER_SECONDS = 24, 0.01
# Another process is started once this many documents wait for each, and the first for this long.
_LINE, _PATIENCE_SECONDS = 4, 0.1

_BACKLOG = attrgetter("backlog")


class Extractor:
    """Shares documents out among helper processes: one at first, and up to one for each core."""

    def __init__(self, limits: Limits, leaves_spare: bool = True) -> None:
        self._new_helper = partial(_Helper, limits, leaves_spare)
        self._helpers = [self._new_helper() for _ in range(spare_count(limits) or 1)]
        self._most = min(_cores(), limits.extract_processes)
        self._was_behind = False

    @property
    def is_behind(self) -> bool:
        limit = _LOW_BACKLOG_BYTES if self._was_behind else _MOST_BACKLOG_BYTES
        self._was_behind = min(map(_BACKLOG, self._helpers)) > limit
        return self._was_behind

    async def extract(self, content: Content, reading: ExtractOptions) -> Extracted:
        if len(self._helpers) < self._most and all(one.is_overworked for one in self._helpers):
            self._helpers.append(self._new_helper())
        return await min(self._helpers, key=_BACKLOG).ask(framed((content, _pickled(reading))))

    async def close(self) -> None:
        for helper in self._helpers:
            await helper.close()


def _cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # macOS has none
    return len(allowed(0)) if allowed else os.cpu_count() or 1


class _Request(NamedTuple):
    data: bytes
    answer: asyncio.Future[Extracted]
    made_at: float


class _Helper:
    """Starts its process on first use, and again after a document has ended it."""

    def __init__(self, limits: Limits, leaves_spare: bool) -> None:
        self.backlog = 0  # in bytes
        self._first_answer_at = math.inf
        self._limits = limits
        self._leaves_spare = leaves_spare
        self._waiting: deque[_Request] = deque()
        self._unsent: list[bytes] = []
        self._pipe: asyncio.WriteTransport | None = None
        self._keeper: asyncio.Task[None] | None = None

    @property
    def is_overworked(self) -> bool:
        """The time that its process takes to start does not count."""
        if len(self._waiting) < _LINE:
            return False
        since = max(self._waiting[0].made_at, self._first_answer_at)
        return time.monotonic() - since > _PATIENCE_SECONDS

    def ask(self, request: bytes) -> asyncio.Future[Extracted]:
        answer: asyncio.Future[Extracted] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Request(request, answer, time.monotonic()))
        self.backlog += len(request)
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._send)
        self._unsent.append(request)
        if self._keeper is None or self._keeper.done():
            self._keeper = asyncio.create_task(self._keep_running())
        return answer

    def _send(self) -> None:
        """What has arrived together goes in one write, since each wakes the other process."""
        if self._pipe and not self._pipe.is_closing():
            self._pipe.write(b"".join(self._unsent))
        self._unsent.clear()

    async def close(self) -> None:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])

    async def _keep_running(self) -> None:
        while self._waiting:
            try:
                failure = self._cause(await self._run_helper())
            except OSError as error:
                failure = Failed(f"The extraction process could not start: {error.strerror}.")
            # Answers come in order, so the oldest request is the one that it died on.
            if self._waiting:
                self._answer(failure)

    async def _run_helper(self) -> int:
        process = spare_or_new(self._limits)
        assert process.stdin and process.stdout
        loop, answers = asyncio.get_running_loop(), asyncio.StreamReader(limit=2**22)
        with contextlib.ExitStack() as stack:
            stack.callback(self._let_go, process)
            reading, _ = await loop.connect_read_pipe(
                lambda: asyncio.StreamReaderProtocol(answers), _twin(process.stdout)
            )
            stack.callback(reading.close)
            self._pipe, _ = await loop.connect_write_pipe(asyncio.Protocol, _twin(process.stdin))
            self._unsent = [request.data for request in self._waiting]
            self._send()
            arrived = bytearray()
            while more := await answers.read(2**22):
                arrived += more
                self._take_answers(arrived)
                if len(self._waiting) > _LONG_LINE and not arrived:
                    reading.pause_reading()
                    await asyncio.sleep(_GATHER_SECONDS)
                    reading.resume_reading()
            return process.wait()

    def _take_answers(self, arrived: bytearray) -> None:
        """Takes the whole answers from its start."""
        while len(arrived) >= LENGTH.size:
            if len(arrived) < (size := LENGTH.size + LENGTH.unpack_from(arrived)[0]):
                return
            self._answer(pickle.loads(arrived[LENGTH.size : size]))
            del arrived[:size]

    def _let_go(self, process: Process) -> None:
        if self._pipe and not self._pipe.is_closing():
            self._pipe.abort()
        self._pipe = None
        if self._waiting or not self._leaves_spare:
            end(process)
        else:
            keep_spare(process, self._limits)

    def _answer(self, result: Extracted) -> None:
        request, answer, _ = self._waiting.popleft()
        self.backlog -= len(request)
        self._first_answer_at = min(self._first_answer_at, time.monotonic())
        if not answer.cancelled():
            answer.set_result(result)

    def _cause(self, status: int) -> Failed:
        if status == -signal.SIGALRM:
            return Failed(
                f"Extracting its text took more than {self._limits.extract_seconds:g} s "
                f"({variable('extract_seconds')}).",
                final=True,
            )
        return Failed(
            "The extraction process ended while reading it. It is damaged, or needs more than "
            f"{self._limits.extract_mb:,} MB ({variable('extract_mb')})."
        )


@lru_cache(maxsize=64)
def _pickled(reading: ExtractOptions) -> bytes:
    """It is the same for page after page, and costs more to pickle than a page does."""
    return pickle.dumps(reading, pickle.HIGHEST_PROTOCOL)


def _twin(pipe: IO[bytes]) -> IO[Any]:
    """For an event loop to close, while the pipe stays open for the next."""
    return os.fdopen(os.dup(pipe.fileno()), pipe.mode, buffering=0)
