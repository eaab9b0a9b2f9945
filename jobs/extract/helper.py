"""The process in which extraction runs, so that a document can hang or crash only that.

It reads requests from standard input and answers each, in order, on standard output.
"""

import contextlib
import fcntl
import gc
import pickle
import resource
import signal
import struct
import sys
from functools import lru_cache

from jobs.extract.content import Extracted, extract
from jobs.policy.common.limits import Limits, variable
from jobs.policy.common.text import one_line
from jobs.policy.content.results import Content, ExtractOptions, Failed

LENGTH = struct.Struct("!Q")


def framed(value: object) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def _receive() -> object:
    header = sys.stdin.buffer.read(LENGTH.size)
    if len(header) < LENGTH.size:
        raise EOFError
    return pickle.loads(sys.stdin.buffer.read(LENGTH.unpack(header)[0]))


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
    gc.freeze()
    gc.set_threshold(50_000)
    while True:
        request = _receive()
        assert isinstance(request, tuple)
        sys.stdout.buffer.write(framed(_answer(request[0], unpickled(request[1]), limits)))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with contextlib.suppress(EOFError, pickle.UnpicklingError):  # the turn has ended
        main()
