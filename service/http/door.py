"""The ASGI application. It guards every request, and serves events itself, ahead of the router.

FastAPI's routing and validation would cost a prediction several times what the rest does.
"""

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

MAX_IMPORT_BYTES = 8 << 30

_VERBS: dict[str, Verb] = {"predict": "predict", "learn": "learn", "label": "label"}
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
        self._catalog, self._guard, self._router = catalog, guard, router
        self._bodies = bodies.Bodies()
        self._count = latencies.add

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._router(scope, receive, send)
        method, steps, headers = (
            scope["method"],
            scope["path"][1:].split("/"),
            dict(scope["headers"]),
        )
        route = steps[2] if len(steps) == 3 and steps[0] == "models" else ""
        verb = _VERBS.get(route) if method == "POST" else None
        media = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        many = verb and (media in events.NDJSON or media == events.ARROW)
        limit = bodies.MAX_REQUEST_BYTES if many else MAX_EVENT_BYTES
        if route == "import":
            limit = MAX_IMPORT_BYTES
        cost, started = 0, perf_counter()
        try:
            self._guard.check(headers, scope_for(method, steps))
            runner = verb and await self._catalog.find(steps[1])
            cost = self._bodies.admit(headers, limit)
            body = await bodies.read(receive, limit)
            if not (verb and runner):
                return await self._route(scope, headers, body, receive, send)
            query, status = scope["query_string"], 200
            if many:
                status, reply = await events.many(runner, verb, body, query, media == events.ARROW)
            elif verb != "predict" or (reply := events.predict_at_once(runner, body)) is None:
                reply = await events.one(runner, verb, body, query)
        except Refusal as refusal:
            status, reply = refusal.status, {"detail": str(refusal)}
        except BadEvent as error:
            status, reply = Invalid.status, {"detail": str(error)}
        finally:
            self._bodies.release(cost)
        if verb:
            self._count((verb, bool(many), status), perf_counter() - started)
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


async def _respond(send: Send, status: int, reply: Any) -> None:
    body = msgspec.json.encode(reply)
    headers = [_JSON, (b"content-length", b"%d" % len(body))]
    if status in _ADVICE:
        headers.append(_ADVICE[status])
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
