"""The process in which extraction runs, so that a document can hang or crash only that.

It reads requests from standard input and answers each, in order, on standard output.
"""

import contextlib
import fcntl
import gc
import os
import pickle
import resource
import select
import signal
import struct
import sys
from functools import lru_cache

from jobs.extract.content import Extracted, extract
from jobs.policy.common.limits import Limits, variable
from jobs.policy.common.text import one_line
from jobs.policy.content.results import Content, ExtractOptions, Failed

LENGTH = struct.Struct("!Q")
# The status with which it ends by itself after a while without work, to give its memory back.
HAD_NO_WORK, _IDLE_SECONDS = 75, 30


def framed(value: object) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def _receive() -> object:
    return pickle.loads(_read(LENGTH.unpack(_read(LENGTH.size))[0]))


def _read(size: int) -> bytearray:
    """It reads no further, so that `select` tells whether a request waits."""
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        if not (count := os.readv(sys.stdin.fileno(), [rest])):
            raise EOFError
        rest = rest[count:]
    return data


def _answer(content: Content, reading: ExtractOptions, limits: Limits) -> Extracted:
    # The alarm's default action ends the process, which also stops a parser stuck in C.
    signal.setitimer(signal.ITIMER_REAL, limits.extract_seconds)
    try:
        return extract(content, reading, limits)
    except Exception as error:
        cause = one_line(str(error))[:200] or type(error).__name__
        return Failed(
            f"Its text could not be extracted ({cause}). It is damaged, or needs more than "
            f"{limits.extract_mb:,} MB ({variable('extract_mb')}).",
            final=True,
        )
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def main() -> None:
    limits = _receive()
    assert isinstance(limits, Limits)
    with contextlib.suppress(ValueError, OSError):  # macOS does not enforce this limit
        resource.setrlimit(resource.RLIMIT_AS, (limits.extract_mb * 2**20,) * 2)
    # With wide pipes there is work to do while the turn saves a batch.
    with contextlib.suppress(AttributeError, OSError):  # only Linux can widen them
        for pipe in (sys.stdin, sys.stdout):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)
    unpickled = lru_cache(maxsize=64)(pickle.loads)
    os.nice(5)  # the turn that feeds it, and the console, come first
    gc.freeze()
    gc.set_threshold(50_000)
    while True:
        if not select.select([sys.stdin], [], [], _IDLE_SECONDS)[0]:
            sys.exit(HAD_NO_WORK)
        request = _receive()
        assert isinstance(request, tuple)
        sys.stdout.buffer.write(framed(_answer(request[0], unpickled(request[1]), limits)))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with contextlib.suppress(EOFError):  # the turn has ended
        main()
