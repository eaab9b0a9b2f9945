"""kombu's filesystem transport, made safe against kills and full disks.

kombu creates a message's file before it writes it, and a worker that reads an empty file ends.
Here a file gets its name only when it is whole, and what cannot be read is dropped: a message
is only a wake-up, and the next tick sends another.
"""

import base64
import contextlib
import json
import logging
import os
import time
import uuid
from functools import cached_property
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps, loads

logger = logging.getLogger(__name__)


class Channel(filesystem.Channel):
    supports_fanout = False
    # kombu keeps the routing table in files that a kill can leave empty as well. Every process
    # declares the same queues, so the table in memory is enough.
    get_table = virtual.Channel.get_table
    _delete = virtual.Channel._delete

    @cached_property
    def data_folder_in(self) -> Path:
        folder = Path(self.transport_options["folder"])
        folder.mkdir(exist_ok=True)
        return folder

    def _put(self, queue: str, payload: dict[str, Any], **kwargs: Any) -> None:
        name = f"{time.time_ns()}_{uuid.uuid4().hex}"
        draft = self.data_folder_in / f"{name}.draft"
        try:
            self.data_folder_in.mkdir(exist_ok=True)
            draft.write_text(dumps(payload))
            draft.rename(self.data_folder_in / f"{name}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str) -> dict[str, Any]:
        for path in sorted(self.data_folder_in.glob(f"*.{queue}.msg")):
            try:
                data = path.read_bytes()
                path.unlink()  # only one worker's unlink succeeds
            except OSError:
                continue
            if payload := _message(data):
                return payload
            logger.warning("Dropped the unreadable broker message %s.", path.name)
        raise Empty


def _message(data: bytes) -> dict[str, Any] | None:
    try:
        payload = loads(data)
        json.loads(base64.b64decode(payload["body"]))
        whole = payload["headers"]["task"] and payload["properties"]["delivery_tag"]
    except (ValueError, LookupError, TypeError):
        return None
    return payload if whole else None


class Transport(filesystem.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        """Waits by reading names alone, which costs an idle worker half as much."""
        if timeout is not None:
            until = time.monotonic() + timeout
            while not self._has_mail() and time.monotonic() < until:
                time.sleep(self.polling_interval)
            timeout = max(until - time.monotonic(), 0)
        super().drain_events(connection, timeout)

    def _has_mail(self) -> bool:
        endings = tuple(f".{queue}.msg" for queue in self._callbacks)
        with contextlib.suppress(OSError):
            names = os.listdir(self.client.transport_options["folder"])  # noqa: PTH208
            return any(name.endswith(endings) for name in names)
        return False
