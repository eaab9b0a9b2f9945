"""The server's end of a WebSocket, as a page of a `Site`."""

import base64
import hashlib
import struct
from itertools import cycle

from tests.site import Answer

_KEY_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
_TEXT, _BINARY, _CLOSE = 1, 2, 8


def websocket(talk):
    """`talk` gets an iterator of the page's messages, and yields its own. Then it hangs up."""

    def answer(request):
        key = hashlib.sha1((request.headers["Sec-WebSocket-Key"] + _KEY_SUFFIX).encode())
        headers = {"Upgrade": "websocket", "Connection": "Upgrade"}
        headers["Sec-WebSocket-Accept"] = base64.b64encode(key.digest()).decode()
        if offered := request.headers["Sec-WebSocket-Protocol"]:
            headers["Sec-WebSocket-Protocol"] = offered.split(",")[-1].strip()
        return Answer(lambda: map(_frame, talk(_messages(request.rfile))), 101, headers)

    return answer


def saying(*messages):
    """It says these, and then stays open."""

    def talk(heard):
        yield from messages
        list(heard)

    return websocket(talk)


def _frame(message):
    kind, body = (_TEXT, message.encode()) if isinstance(message, str) else (_BINARY, message)
    if len(body) < 126:
        return bytes([128 | kind, len(body)]) + body
    return struct.pack("!BBQ", 128 | kind, 127, len(body)) + body


def _messages(stream):
    """Only short ones."""
    while (head := stream.read(2)) and (kind := head[0] & 15) != _CLOSE:
        mask = stream.read(4)
        body = bytes(a ^ b for a, b in zip(stream.read(head[1] & 127), cycle(mask)))
        yield body.decode() if kind == _TEXT else body
