"""Requests to one server, with the rules on when one may be sent again."""

import os
import random
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import SplitResult, urlsplit

import msgspec

from headrace import errors
from headrace.transport import NoReply, Request, Transport

DEFAULT_URL = "http://127.0.0.1:8000"
_LONGEST_PAUSE_SECONDS = 2.0
_TURNED_AWAY = 429
_jitter = random.SystemRandom().uniform


class Session:
    def __init__(
        self,
        transport: Callable[[SplitResult], Transport],
        url: str | None,
        token: str | None,
        timeout: float,
        retry_seconds: float,
    ) -> None:
        self._url = (url or os.environ.get("HEADRACE_URL") or DEFAULT_URL).rstrip("/")
        self.transport = transport(_address(self._url))
        token = (os.environ.get("HEADRACE_TOKEN", "") if token is None else token).strip()
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._timeout, self._retry_seconds = timeout, retry_seconds

    async def json(self, method: str, path: str, body: bytes | None = None, **how: Any) -> Any:
        reply = await self.call(method, path, body, **how)
        try:
            return msgspec.json.decode(reply) if reply else None
        except ValueError:
            raise errors.HeadraceError(f"{self._url} does not answer as Headrace does") from None

    async def call(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        *,
        media_type: str = "application/json",
        once: bool = False,
        extra_seconds: float = 0.0,
    ) -> bytes:
        """With `once`, the request is sent again only if the server surely did not act on it."""
        headers = self._headers if body is None else {"Content-Type": media_type, **self._headers}
        request = Request(method, path, body, headers, self._timeout + extra_seconds)
        deadline, pause, in_doubt = None, 0.02, False
        while True:
            try:
                status, reply = await self.transport.send(request)
            except NoReply as failure:
                error: errors.HeadraceError = errors.Unavailable(f"{self._url}: {failure}")
                error.__cause__ = failure.__cause__
                in_doubt |= failure.sent
            else:
                if status < 300 or (in_doubt and (method, status) == ("DELETE", 404)):
                    return reply
                error = errors.of_reply(status, reply)
                if not isinstance(error, errors.Unavailable):
                    raise error
                in_doubt |= status != _TURNED_AWAY
            if once and in_doubt:
                advice = (
                    f"{method} {path} may have been done; look at the model before repeating it"
                )
                raise errors.Uncertain(f"{advice} ({error})", error.status) from error
            deadline = deadline or time.monotonic() + self._retry_seconds
            if (left := deadline - time.monotonic()) <= 0:
                raise error
            await self.transport.pause(min(pause * _jitter(0.5, 1), left))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _address(url: str) -> SplitResult:
    address = urlsplit(url)
    if "@" in address.netloc:
        raise ValueError("the URL has a user in it; pass a token instead")
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        raise ValueError(f"{url!r} is not a server's URL, such as {DEFAULT_URL}")
    return address
