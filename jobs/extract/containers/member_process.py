"""The process that parses a container's members, so that one can hang or crash only that."""

import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn

from jobs.extract.documents import RawFile
from jobs.extract.documents.document import ParsedFile
from jobs.policy.content.results import Failed

_Parser = Callable[[str, RawFile], ParsedFile | Failed]


class MemberCrashed(Exception):
    """Its parser has ended the process, or has run out of memory."""


class MemberProcess:
    """Forked on first use, and again after a member has ended it."""

    def __init__(self, parse: _Parser) -> None:
        self._parse = parse
        self._child: tuple[int, Connection] | None = None

    def read(self, file_type: str, file: RawFile, seconds: float) -> ParsedFile | Failed:
        """Raises TimeoutError or MemberCrashed."""
        _, pipe = self._child = self._child or self._fork()
        try:
            pipe.send((file_type, file, seconds))
            found: ParsedFile | Failed = pipe.recv()
        except (EOFError, OSError):
            raise (TimeoutError if self.close() == -signal.SIGALRM else MemberCrashed) from None
        except MemoryError:
            self.close()  # or the rest of this answer would be taken for the next
            raise
        return found

    def close(self) -> int:
        """Returns the process's exit status."""
        if not self._child:
            return 0
        (pid, pipe), self._child = self._child, None
        pipe.close()
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def _fork(self) -> tuple[int, Connection]:
        ours, theirs = Pipe()
        if not (pid := os.fork()):
            ours.close()
            self._serve(theirs)
        theirs.close()
        return pid, ours

    def _serve(self, pipe: Connection) -> NoReturn:
        try:
            # The alarm's default action ends the process, which also stops a parser stuck in C.
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            while True:
                file_type, file, seconds = pipe.recv()
                signal.setitimer(signal.ITIMER_REAL, seconds)
                found = self._parse(file_type, file)
                signal.setitimer(signal.ITIMER_REAL, 0)
                pipe.send(found)
        finally:
            os._exit(0)
