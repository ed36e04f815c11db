"""One HTTP exchange, blocking or not. Each library is the lightest of its kind for a small call."""

import http.client
import io
import os
import selectors
import time
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple, Protocol
from urllib.parse import SplitResult

if TYPE_CHECKING:
    import aiohttp

_SURELY_OPEN_SECONDS = 0.05
_LARGE_BYTES = 1 << 20
"""aiohttp writes a file in pieces, but bytes all at once."""


class Request(NamedTuple):
    method: str
    path: str
    body: bytes | None
    headers: dict[str, str]
    timeout: float


class NoReply(Exception):
    def __init__(self, cause: BaseException, sent: bool) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.sent = sent
        """Whether the server may have had the request."""


class Transport(Protocol):
    async def send(self, request: Request) -> tuple[int, bytes]: ...

    async def pause(self, seconds: float) -> None: ...

    async def close(self) -> None: ...


class Blocking:
    """Its coroutines never suspend. Threads can share it, and so can forked processes."""

    def __init__(self, address: SplitResult) -> None:
        self._address = address
        self._idle = defaultdict[int, list[tuple[http.client.HTTPConnection, float]]](list)
        """By process: open connections, and when each was last used."""

    async def send(self, request: Request) -> tuple[int, bytes]:
        idle, connection = self._idle[os.getpid()], None
        try:
            connection = _reused(idle) or self._connected(request.timeout)
            connection.sock.settimeout(request.timeout)
            path = self._address.path + request.path
            connection.request(request.method, path, request.body, request.headers)
            response = connection.getresponse()
            body = response.read()
        except BaseException as error:
            if connection:
                connection.close()
            if isinstance(error, OSError | http.client.HTTPException):
                raise NoReply(error, sent=connection is not None) from error
            raise
        if connection.sock:
            idle.append((connection, time.monotonic()))
        return response.status, body

    async def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    async def close(self) -> None:
        for connection, _ in self._idle.pop(os.getpid(), ()):
            connection.close()

    def _connected(self, timeout: float) -> http.client.HTTPConnection:
        is_secure = self._address.scheme == "https"
        kind = http.client.HTTPSConnection if is_secure else http.client.HTTPConnection
        connection = kind(self._address.netloc, timeout=timeout)
        connection.connect()
        return connection


def _reused(
    idle: list[tuple[http.client.HTTPConnection, float]],
) -> http.client.HTTPConnection | None:
    """An idle connection that the server has not closed meanwhile."""
    while True:
        try:
            connection, used = idle.pop()
        except IndexError:
            return None
        if time.monotonic() - used < _SURELY_OPEN_SECONDS:
            return connection
        with selectors.DefaultSelector() as selector:
            selector.register(connection.sock, selectors.EVENT_READ)
            if not selector.select(0):
                return connection
        connection.close()


class NonBlocking:
    """asyncio and aiohttp take long to import, so a program that blocks never does."""

    def __init__(self, address: SplitResult) -> None:
        self._url = address.geturl()
        self._session: aiohttp.ClientSession | None = None

    async def send(self, request: Request) -> tuple[int, bytes]:
        import aiohttp

        body = request.body or b""
        session = self._session = self._session or aiohttp.ClientSession()
        try:
            async with session.request(
                request.method,
                self._url + request.path,
                data=io.BytesIO(body) if len(body) > _LARGE_BYTES else body,
                headers=request.headers,
                timeout=aiohttp.ClientTimeout(request.timeout),
                allow_redirects=False,
            ) as response:
                return response.status, await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            sent = not isinstance(error, aiohttp.ClientConnectorError)
            raise NoReply(error, sent) from error

    async def pause(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    async def close(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()
