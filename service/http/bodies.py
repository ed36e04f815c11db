"""Takes in request bodies, within a limit for each and a budget for all."""

import asyncio

from starlette.types import Message, Receive

from service.errors import Overloaded, Refusal, TooLarge, Unsupported
from service.http.guard import Headers

MAX_REQUEST_BYTES = 64 << 20
_BUDGET_BYTES = 256 << 20
SMALL_BYTES = 1 << 14
"""What any request is taken to cost, and the size up to which it may use the reserve."""
_RESERVE_BYTES = 64 << 20
_STALL_SECONDS = 30
_NOTHING_YET: Message = {"type": "http.request", "body": b"", "more_body": True}


class Bodies:
    def __init__(self) -> None:
        self._in_use = 0

    def admit(self, headers: Headers, limit: int) -> int:
        """Set room aside for a request, to be given back with `release`."""
        self.hold(cost := self.check(headers, limit))
        return cost

    def check(self, headers: Headers, limit: int) -> int:
        """The room that a request needs, if there is as much."""
        if headers.get(b"content-encoding", b"identity") != b"identity":
            raise Unsupported("Content-Encoding: send the body uncompressed")
        size = int(headers.get(b"content-length", 0))
        if size > limit:
            raise _too_large(limit)
        if b"transfer-encoding" in headers:
            size = min(limit, MAX_REQUEST_BYTES)
        cost = min(max(size, SMALL_BYTES), _BUDGET_BYTES // 2)
        if self._in_use + cost > _BUDGET_BYTES + (_RESERVE_BYTES if cost == SMALL_BYTES else 0):
            raise Overloaded("too many requests are waiting; retry shortly, or send fewer at once")
        return cost

    def hold(self, cost: int) -> None:
        self._in_use += cost

    def release(self, cost: int) -> None:
        self._in_use -= cost


async def read(receive: Receive, limit: int) -> bytes:
    # A request that has much room set aside must not hold it by sending nothing.
    message = await receive() if limit < MAX_REQUEST_BYTES else _NOTHING_YET
    chunks, size = [], 0
    while True:
        if message["type"] == "http.disconnect":
            raise Refusal("the request was cut short")
        chunks.append(message["body"])
        if (size := size + len(chunks[-1])) > limit:
            raise _too_large(limit)
        if not message["more_body"]:
            break
        try:
            async with asyncio.timeout(_STALL_SECONDS):
                message = await receive()
        except TimeoutError:
            raise Refusal(f"no more of the body came for {_STALL_SECONDS} s") from None
    return b"".join(chunks) if size < 1 << 22 else await asyncio.to_thread(b"".join, chunks)


def _too_large(limit: int) -> TooLarge:
    return TooLarge(
        f"the body is over {limit >> 20:,} MiB; send many events as application/x-ndjson, "
        f"in requests of up to {MAX_REQUEST_BYTES >> 20} MiB"
    )
