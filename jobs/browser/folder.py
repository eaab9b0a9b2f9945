"""The folder for all that a browser writes. It is removed however the worker ends."""

import asyncio
import contextlib
import tempfile
from asyncio.subprocess import DEVNULL, PIPE, Process
from pathlib import Path

# It waits for the end of its input, and then for the browser, whose id is in the profile's lock.
_REMOVER = """
lock=$(read _; readlink "$1/profile/SingletonLock")
for _ in $(seq 100); do kill -0 "${lock##*-}" && sleep 0.1 || break; done
rm -rf -- "$1"
"""
_REMOVING_SECONDS = 2


class BrowserFolder:
    """A process of its own removes it, since a worker that is killed could not."""

    def __init__(self, path: Path, remover: Process) -> None:
        self.path, self.profile = path, path / "profile"
        self._remover = remover

    @classmethod
    async def make(cls) -> "BrowserFolder":
        path = tempfile.mkdtemp(prefix="browser-")  # a short name, since it will hold a socket
        remover = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _REMOVER, "crawladmin", path),
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=DEVNULL,
            start_new_session=True,
        )
        return cls(Path(path), remover)

    async def remove(self) -> None:
        assert self._remover.stdin
        self._remover.stdin.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._remover.wait(), _REMOVING_SECONDS)
