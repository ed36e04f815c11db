"""Answers small single events straight from uvicorn's HTTP parser, with no ASGI task.

That task and its messages cost more than a prediction does. Anything out of the ordinary, and
any request that is to be refused for its head, goes the usual way, to the same door.
"""

import asyncio
import functools
import re
from time import perf_counter
from typing import Any

import msgspec
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from service.errors import Refusal
from service.events.batch import Verb
from service.http import events
from service.http.bodies import SMALL_BYTES
from service.http.door import VERBS, Door, refused, reply_headers
from service.http.guard import Headers, scope_for
from service.runner import Reply, Runner
from service.settings import Scope

_UNUSUAL = (b"transfer-encoding", b"expect", b"upgrade")


class _Cycle:
    """What uvicorn needs of a request under way, to queue others behind it and to drain."""

    response_started = response_complete = disconnected = False
    keep_alive = True
    message_event = asyncio.Event()


class Express(HttpToolsProtocol):
    _runner: Runner | None = None
    """Of the request that is being read, if it comes this way."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._door: Door = self.config.app  # type: ignore[assignment]

    def on_headers_complete(self) -> None:
        route = _route(self.url) if len(self.url) < 200 else None
        self._runner = None
        if route and self._is_ordinary(headers := dict(self.headers)):
            name, self._verb, scope = route
            runner = self._door.catalog.runners.get(name)
            try:
                self._door.guard.check(headers, scope)
                self._door.bodies.check(headers, SMALL_BYTES)
            except Refusal:
                runner = None
            if runner and runner.is_serving:
                self._runner, self._body = runner, b""
                self.cycle = _Cycle()  # type: ignore[assignment]
                return
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._runner:
            self._body += body
        else:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if not (runner := self._runner):
            return super().on_message_complete()
        verb, body, request = self._verb, self._body, (self.cycle, self._verb, perf_counter())
        try:
            if verb == "predict" and (reply := events.predict_at_once(runner, body)):
                return self._respond(*request, 200, reply)
            sent = runner.send(verb, events.single(body))
        except Exception as error:
            return self._respond(*request, *refused(error))
        self._door.bodies.hold(SMALL_BYTES)
        sent.add_done_callback(functools.partial(self._finish, request, runner, body))

    def _is_ordinary(self, headers: Headers) -> bool:
        parser = self.parser
        return (
            (self.cycle is None or self.cycle.response_complete)
            and not self.flow.write_paused
            and parser.get_method() == b"POST"
            and parser.should_keep_alive()
            and parser.get_http_version() == "1.1"
            and headers.keys().isdisjoint(_UNUSUAL)
            and not events.holds_many(headers.get(b"content-type", b""))
        )

    def _finish(
        self,
        request: tuple[Any, Verb, float],
        runner: Runner,
        body: bytes,
        sent: asyncio.Future[Reply],
    ) -> None:
        self._door.bodies.release(SMALL_BYTES)
        try:
            answer = 200, events.completed(runner, request[1], body, sent.result())
        except Exception as error:
            answer = refused(error)
        self._respond(*request, *answer)

    def _respond(self, cycle: Any, verb: Verb, started: float, status: int, reply: Reply) -> None:
        cycle.response_complete = True
        if not self.transport.is_closing():
            body = msgspec.json.encode(reply)
            self.transport.write(_head(status, cycle.keep_alive) % len(body) + body)
            if not cycle.keep_alive:
                self.transport.close()
        self._door.count((verb, False, status), perf_counter() - started)
        self.on_response_complete()


@functools.lru_cache(16_384)
def _route(url: bytes) -> tuple[str, Verb, Scope | None] | None:
    """The model, the verb and the scope needed."""
    match = re.fullmatch(rb"/models/([\w.-]+)/(\w+)", url)
    if not match or not (verb := VERBS.get(match[2].decode())):
        return None
    return match[1].decode(), verb, scope_for("POST", url.decode()[1:].split("/"))


@functools.cache
def _head(status: int, keep_alive: bool) -> bytes:
    """With a gap for the content's length."""
    headers = reply_headers(status, b"%d") + [(b"connection", b"close")] * (not keep_alive)
    return STATUS_LINE[status] + b"".join(b"%b: %b\r\n" % header for header in headers) + b"\r\n"
