"""An open WebSocket, and a handshake that follows no redirect."""

import asyncio
import contextlib
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any, cast

import aiohttp
from yarl import URL

from jobs.http.errors import NETWORK_ERRORS

# The codes with which a socket ends.
NORMAL, ABNORMAL, TOO_LARGE = 1000, 1006, 1009
_SENDING_SECONDS = 5
_CLOSING_SECONDS = 0.2


class SocketResponse(aiohttp.ClientWebSocketResponse):
    @property
    def handshake(self) -> aiohttp.ClientResponse:
        return self._response


class WebSocket:
    """Its methods raise no network error. `receive` tells of the end."""

    def __init__(self, socket: SocketResponse) -> None:
        self._socket = socket
        self.protocol = socket.protocol or ""
        self.headers = socket.handshake.headers

    async def receive(self) -> str | bytes | int:
        """The next message, or the code with which the socket has ended."""
        message = await self._socket.receive()
        if message.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
            return cast(str | bytes, message.data)
        if message.type == aiohttp.WSMsgType.CLOSE:
            return int(message.data or NORMAL)
        is_too_large = getattr(message.data, "code", None) == TOO_LARGE
        return TOO_LARGE if is_too_large else ABNORMAL

    async def send(self, data: str | bytes) -> None:
        try:
            async with asyncio.timeout(_SENDING_SECONDS):
                if isinstance(data, str):
                    await self._socket.send_str(data)
                else:
                    await self._socket.send_bytes(data)
        except NETWORK_ERRORS:
            await self.close()

    async def close(self) -> None:
        with contextlib.suppress(*NETWORK_ERRORS):
            async with asyncio.timeout(_CLOSING_SECONDS):
                await self._socket.close()


class _NotUpgraded(Exception):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self.response = response


async def stop_unless_upgraded(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """The middleware that `connect` needs. aiohttp would follow a handshake's redirect."""
    response = await send(request)
    is_upgraded = response.status == HTTPStatus.SWITCHING_PROTOCOLS
    if not is_upgraded and "Sec-WebSocket-Key" in request.headers:
        raise _NotUpgraded(response)
    return response


async def connect(
    session: aiohttp.ClientSession,
    url: URL,
    protocols: Sequence[str],
    most_bytes: int,
    **options: Any,
) -> WebSocket | aiohttp.ClientResponse:
    """The socket, or the answer that the server gave in its place."""
    try:
        socket = await session.ws_connect(
            url, protocols=protocols, max_msg_size=most_bytes, **options
        )
    except _NotUpgraded as refusal:
        return refusal.response
    return WebSocket(cast(SocketResponse, socket))
