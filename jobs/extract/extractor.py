"""The turn's side of the extraction process."""

import asyncio
import atexit
import contextlib
import os
import pickle
import signal
import subprocess
import sys
from collections import deque
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from jobs.extract.content import Extracted
from jobs.extract.helper import LENGTH, framed
from jobs.policy.common.limits import Limits, variable
from jobs.policy.content.results import Content, ExtractOptions, Failed

_PROJECT = Path(__file__).resolve().parents[2]
_MOST_BACKLOG_BYTES = 3 * 2**20

Process = subprocess.Popen[bytes]
# Starting one takes longer than most turns of a continuous job, so an idle one awaits the next.
_spare: dict[Limits, Process] = {}


class Extractor:
    """Starts the helper process on first use, and again after a document has ended it."""

    def __init__(self, limits: Limits, leaves_spare: bool = True) -> None:
        self._limits = limits
        self._leaves_spare = leaves_spare
        self._waiting: deque[tuple[bytes, asyncio.Future[Extracted]]] = deque()
        self._unsent: list[bytes] = []
        self._backlog = 0
        self._pipe: asyncio.WriteTransport | None = None
        self._keeper: asyncio.Task[None] | None = None

    @property
    def is_behind(self) -> bool:
        return self._backlog > _MOST_BACKLOG_BYTES

    async def extract(self, content: Content, reading: ExtractOptions) -> Extracted:
        request = framed((content, _pickled(reading)))
        answer: asyncio.Future[Extracted] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, answer))
        self._backlog += len(request)
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._send)
        self._unsent.append(request)
        if self._keeper is None or self._keeper.done():
            self._keeper = asyncio.create_task(self._keep_running())
        return await answer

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
        process = _spare_or_new(self._limits)
        assert process.stdin and process.stdout
        loop, answers = asyncio.get_running_loop(), asyncio.StreamReader(limit=2**22)
        with contextlib.ExitStack() as stack:
            stack.callback(self._let_go, process)
            reading, _ = await loop.connect_read_pipe(
                lambda: asyncio.StreamReaderProtocol(answers), _twin(process.stdout)
            )
            stack.callback(reading.close)
            self._pipe, _ = await loop.connect_write_pipe(asyncio.Protocol, _twin(process.stdin))
            self._unsent = [request for request, _ in self._waiting]
            self._send()
            try:
                while True:
                    (length,) = LENGTH.unpack(await answers.readexactly(LENGTH.size))
                    self._answer(pickle.loads(await answers.readexactly(length)))
            except asyncio.IncompleteReadError:
                return process.wait()

    def _let_go(self, process: Process) -> None:
        if self._pipe and not self._pipe.is_closing():
            self._pipe.abort()
        self._pipe = None
        if self._waiting or not self._leaves_spare:
            _end(process)
        else:
            _end_spare()
            _spare[self._limits] = process

    def _answer(self, result: Extracted) -> None:
        request, answer = self._waiting.popleft()
        self._backlog -= len(request)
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


def _spare_or_new(limits: Limits) -> Process:
    if limits in _spare and _spare[limits].poll() is None:
        return _spare.pop(limits)
    process = subprocess.Popen(
        [sys.executable, "-m", "jobs.extract.helper"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=_PROJECT,
        start_new_session=True,  # Ctrl-C is for the parent, which still has to save
    )
    assert process.stdin
    process.stdin.write(framed(limits))
    return process


def _twin(pipe: IO[bytes]) -> IO[Any]:
    """For an event loop to close, while the pipe stays open for the next."""
    return os.fdopen(os.dup(pipe.fileno()), pipe.mode, buffering=0)


def _end(process: Process) -> None:
    with process:
        process.kill()


@atexit.register
def _end_spare() -> None:
    while _spare:
        _end(_spare.popitem()[1])
