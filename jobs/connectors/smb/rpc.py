"""Remote procedure calls through a server's named pipes: as much of DCE/RPC as a few calls need."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from uuid import UUID

from smbprotocol.exceptions import SMBResponseException
from smbprotocol.header import NtStatus

from jobs.connectors.smb.connection import ONE_CREDIT, ServerConnection
from jobs.connectors.smb.failures import SESSION_IS_LOST
from jobs.policy.access.security_descriptor import sid_bytes, sid_text

_PIPES = "IPC$"
_READ_AND_WRITE = 0x12_019F
_REQUEST, _RESPONSE, _BIND, _BOUND = 0, 2, 11, 12
_FIRST_AND_LAST, _LAST = 3, 2
_LITTLE_ENDIAN = 0x10
_FRAGMENT = 4280
_LARGEST_ANSWER = 2**24
_NDR = UUID("8a885d04-1ceb-11c9-9fe8-08002b104860").bytes_le + struct.pack("<I", 2)


class Interface(NamedTuple):
    pipe: str
    uuid: str
    version: int


class CallFailed(Exception):
    """The server works, but refuses the call or does not know it."""

    def __init__(self, status: int = NtStatus.STATUS_NOT_SUPPORTED) -> None:
        super().__init__(f"status {status:#x}")
        self.status = status


class NdrReader:
    """Reads an answer field by field. Each field begins at a multiple of four bytes."""

    def __init__(self, data: bytes) -> None:
        self._data, self._offset = data, 0

    def take(self, size: int) -> bytes:
        taken = self._data[self._offset : self._offset + size]
        if len(taken) < size:
            raise CallFailed
        self._offset += size + -size % 4
        return taken

    def numbers(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}I", self.take(4 * count))

    def number(self) -> int:
        return self.numbers(1)[0]

    def skip_text(self) -> None:
        self.take(2 * self.numbers(3)[2])

    def sid(self) -> str:
        return sid_text(self.take(8 + 4 * self.number()))


def ndr_text(text: str) -> bytes:
    data = f"{text}\0".encode("utf-16-le", "surrogatepass")
    return struct.pack("<III", len(data) // 2, 0, len(data) // 2) + data + bytes(-len(data) % 4)


def ndr_sid(sid: str) -> bytes:
    data = sid_bytes(sid)
    return struct.pack("<I", data[1]) + data


class NamedPipe:
    def __init__(self, server: ServerConnection, handle: bytes) -> None:
        self._server, self._handle, self._calls = server, handle, 0

    def bind(self, interface: Interface) -> None:
        offer = struct.pack("<HHIB3xHBx", _FRAGMENT, _FRAGMENT, 0, 1, 0, 1)
        syntax = UUID(interface.uuid).bytes_le + struct.pack("<I", interface.version)
        self._exchange(_BIND, offer + syntax + _NDR, _BOUND)

    def call(self, operation: int, *arguments: bytes | int) -> NdrReader:
        """A number is sent as four bytes, so 0 is also a null pointer. Raises CallFailed."""
        data = b"".join(a if isinstance(a, bytes) else struct.pack("<I", a) for a in arguments)
        request = struct.pack("<IHH", len(data), 0, operation) + data
        answer = self._exchange(_REQUEST, request, _RESPONSE)
        if status := int.from_bytes(answer[-4:], "little"):
            raise CallFailed(status)
        return NdrReader(answer[:-4])

    def _exchange(self, kind: int, body: bytes, expected: int) -> bytes:
        self._calls += 1
        header = (5, 0, kind, _FIRST_AND_LAST, _LITTLE_ENDIAN, 16 + len(body), 0, self._calls)
        self._server.write_to_pipe(self._handle, struct.pack("<BBBBIHHI", *header) + body)
        answer = unread = b""
        while len(answer) < _LARGEST_ANSWER:
            while len(unread) < max(24, length := int.from_bytes(unread[8:10], "little")):
                if not (part := self._server.read(_PIPES, self._handle, 0, ONE_CREDIT)):
                    raise CallFailed
                unread += part
            if unread[2] != expected or unread[4] != _LITTLE_ENDIAN or length < 24:
                raise CallFailed
            answer += unread[24:length]
            if unread[3] & _LAST:
                return answer
            unread = unread[length:]
        raise CallFailed


@contextmanager
def pipe_to(server: ServerConnection, interface: Interface) -> Iterator[NamedPipe]:
    """Raises CallFailed. The server forgets the handles of the calls when the pipe closes."""
    try:
        handle = server.open(_PIPES, [interface.pipe], _READ_AND_WRITE)
        with server.closing(_PIPES, handle):
            (pipe := NamedPipe(server, handle)).bind(interface)
            yield pipe
    except SMBResponseException as error:
        if error.status in SESSION_IS_LOST:
            raise
        raise CallFailed(error.status) from None
