"""The ASGI application. It guards every request, and serves events itself, ahead of the router.

FastAPI's routing and validation would cost a prediction several times what the rest does.
"""

import logging
from time import perf_counter
from typing import Any

import msgspec
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from learners.errors import BadEvent
from service.catalog import Catalog
from service.errors import Invalid, Refusal
from service.events.batch import MAX_EVENT_BYTES, Verb
from service.http import bodies, events
from service.http.guard import Guard, Headers, scope_for
from service.http.latency import Latencies

logger = logging.getLogger("headrace")

MAX_IMPORT_BYTES = 8 << 30

VERBS: dict[str, Verb] = {"predict": "predict", "learn": "learn", "label": "label"}
_JSON = (b"content-type", b"application/json")
_ADVICE = {
    401: (b"www-authenticate", b"Bearer"),
    429: (b"retry-after", b"1"),
    503: (b"retry-after", b"1"),
}


class Door:
    def __init__(
        self, catalog: Catalog, guard: Guard, latencies: Latencies, router: ASGIApp
    ) -> None:
        self.catalog, self.guard, self._router = catalog, guard, router
        self.bodies = bodies.Bodies()
        self.count = latencies.add

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._router(scope, receive, send)
        if scope["path"].startswith("/models/"):
            # FastAPI would redirect, which curl and many clients do not follow.
            scope["path"] = scope["path"].removesuffix("/")
        method, steps, headers = (
            scope["method"],
            scope["path"][1:].split("/"),
            dict(scope["headers"]),
        )
        route = steps[2] if len(steps) == 3 and steps[0] == "models" else ""
        verb = VERBS.get(route) if method == "POST" else None
        many = verb and events.holds_many(headers.get(b"content-type", b""))
        limit = bodies.MAX_REQUEST_BYTES if many else MAX_EVENT_BYTES
        if route == "import":
            limit = MAX_IMPORT_BYTES
        cost, started = 0, perf_counter()
        try:
            self.guard.check(headers, scope_for(method, steps))
            runner = verb and await self.catalog.find(steps[1])
            cost = self.bodies.admit(headers, limit)
            body = await bodies.read(receive, limit)
            if not (verb and runner):
                return await self._route(scope, headers, body, receive, send)
            query, status = scope["query_string"], 200
            if many:
                status, reply = await events.many(runner, verb, body, query, many == events.ARROW)
            else:
                reply = await events.one(runner, verb, body, query)
        except (Refusal, BadEvent) as error:
            status, reply = refused(error)
        finally:
            self.bodies.release(cost)
        if verb:
            self.count((verb, bool(many), status), perf_counter() - started)
        await _respond(send, status, reply)

    async def _route(
        self, scope: Scope, headers: Headers, body: bytes, receive: Receive, send: Send
    ) -> None:
        """Hand over to FastAPI. A body is JSON whatever `curl -d` calls it."""
        unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        scope["headers"] = list((headers | dict([_JSON])).items())
        await self._router(scope, receive_again, send)


def refused(error: Exception) -> tuple[int, dict[str, Any]]:
    if isinstance(error, Refusal | BadEvent):
        return getattr(error, "status", Invalid.status), {"detail": str(error)}
    logger.error("a request failed", exc_info=error)
    return 500, {"detail": "the server failed; its log says why"}


def reply_headers(status: int, length: bytes) -> list[tuple[bytes, bytes]]:
    advice = [_ADVICE[status]] if status in _ADVICE else []
    return [_JSON, (b"content-length", length), *advice]


async def _respond(send: Send, status: int, reply: Any) -> None:
    body = msgspec.json.encode(reply)
    headers = reply_headers(status, b"%d" % len(body))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
