"""The two clients: the same calls, awaited or blocking."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from headrace.calls import Calls
from headrace.session import Session
from headrace.transport import Blocking, NonBlocking

_Arguments = ParamSpec("_Arguments")
_Reply = TypeVar("_Reply")


class AsyncClient(Calls):
    """`Client` for asyncio. Use it on one event loop, and close it there."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 30.0,
        retry_seconds: float = 10.0,
    ) -> None:
        super().__init__(Session(NonBlocking, url, token, timeout, retry_seconds))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


def _blocking(
    call: Callable[Concatenate[Calls, _Arguments], Coroutine[Any, Any, _Reply]],
) -> "Callable[Concatenate[Client, _Arguments], _Reply]":
    @functools.wraps(call)
    def method(self: "Client", /, *args: _Arguments.args, **named: _Arguments.kwargs) -> _Reply:
        try:
            call(self._calls, *args, **named).send(None)
        except StopIteration as end:
            return cast(_Reply, end.value)
        raise AssertionError("a blocking transport never suspends")

    return method


class Client:
    """Talks to the service at `url`. Threads can share it, and so can forked workers.

    `url` and `token` default to HEADRACE_URL and HEADRACE_TOKEN. A call that gets no answer
    within `timeout`, or finds the server down or busy, is retried for `retry_seconds`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 30.0,
        retry_seconds: float = 10.0,
    ) -> None:
        self._calls = Calls(Session(Blocking, url, token, timeout, retry_seconds))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    predict = _blocking(Calls.predict)
    learn = _blocking(Calls.learn)
    label = _blocking(Calls.label)
    learn_many = _blocking(Calls.learn_many)
    predict_many = _blocking(Calls.predict_many)
    label_many = _blocking(Calls.label_many)
    create = _blocking(Calls.create)
    models = _blocking(Calls.models)
    describe = _blocking(Calls.describe)
    delete = _blocking(Calls.delete)
    metrics = _blocking(Calls.metrics)
    history = _blocking(Calls.history)
    curves = _blocking(Calls.curves)
    rejects = _blocking(Calls.rejects)
    drift = _blocking(Calls.drift)
    weights = _blocking(Calls.weights)
    queries = _blocking(Calls.queries)
    explain = _blocking(Calls.explain)
    check = _blocking(Calls.check)
    add_challenger = _blocking(Calls.add_challenger)
    remove_challenger = _blocking(Calls.remove_challenger)
    promote = _blocking(Calls.promote)
    save_version = _blocking(Calls.save_version)
    versions = _blocking(Calls.versions)
    rollback = _blocking(Calls.rollback)
    export_model = _blocking(Calls.export_model)
    import_model = _blocking(Calls.import_model)
    close = _blocking(Calls.close)
