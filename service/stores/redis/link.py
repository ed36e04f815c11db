"""One connection, shared by all callers: commands are pipelined, and none is ever sent twice.

redis-py's clients would retry a write that may have happened, take a connection for each caller,
and walk every reply in Python. Only its connections are used.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any, Self

from redis import exceptions
from redis.asyncio.connection import AbstractConnection
from redis.maint_notifications import MaintNotificationsConfig

from service.stores.redis.address import Options

Command = tuple[Any, ...]

_CONNECT_SECONDS = 2
_PATIENCE_SECONDS = 4
_SLOWEST_BYTES_PER_SECOND = 4 << 20


class Link:
    """Once closed, it stays so. Calls raise redis-py's errors."""

    def __init__(self, connection: AbstractConnection) -> None:
        self.error: exceptions.RedisError | None = None
        """Why it closed."""
        self.on_close: Callable[[], None] = lambda: None
        self._connection = connection
        self._sending = asyncio.Lock()
        self._awaited = deque[asyncio.Future[Any]]()
        self._patience: float = _PATIENCE_SECONDS
        self._unanswered_bytes = 0
        self._watch_arrivals()
        self._tasks = asyncio.create_task(self._receive()), asyncio.create_task(self._time_out())

    @classmethod
    async def open(cls, options: Options) -> Self:
        options = dict(options)
        connection = options.pop("connection_class")(
            **options,
            protocol=3,
            client_name="headrace",
            driver_info=None,
            socket_timeout=None,
            socket_connect_timeout=_CONNECT_SECONDS,
            socket_read_size=1 << 20,
            maint_notifications_config=MaintNotificationsConfig(enabled=False),
        )
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await connection.connect()
        except TimeoutError:
            raise exceptions.TimeoutError("it does not answer") from None
        return cls(connection)

    async def track(self, changed: Callable[[list[bytes] | None], None]) -> None:
        """Have Redis tell of the first change to each key read here. None stands for a flush."""

        async def handle(message: list[Any]) -> None:
            changed(message[1])

        parser: Any = self._connection._get_parser()
        parser.set_invalidation_push_handler(handle)
        await self.call(("CLIENT", "TRACKING", "ON"))

    async def call(self, *commands: Command) -> list[Any]:
        """The reply to each command. They are sent at once, in the order of the calls."""
        packed = self._connection.pack_commands(commands)
        replies = [asyncio.Future[Any]() for _ in commands]
        async with self._sending:
            if self.error or not self._connection.is_connected:
                raise exceptions.ConnectionError(str(self.error or "the connection has closed"))
            self._awaited += replies
            self._unanswered_bytes += sum(map(len, packed))
            try:
                await self._connection.send_packed_command(packed, check_health=False)
            except exceptions.RedisError as error:
                self.close(error)
        results = [await reply for reply in replies]
        for result in results:
            if isinstance(result, exceptions.RedisError):
                raise result
        return results

    def close(self, error: exceptions.RedisError | None = None) -> None:
        if self.error:
            return
        self.error = error or exceptions.ConnectionError("the connection has closed")
        for task in self._tasks:
            task.cancel()
        if writer := self._connection._writer:
            writer.transport.abort()  # A plain close would wait for a stalled server to read.
        self._connection._close()  # type: ignore[no-untyped-call]
        while self._awaited:
            self._answer(self.error)
        self.on_close()

    def _watch_arrivals(self) -> None:
        """A long reply on a slow network is no stall."""
        stream: Any = self._connection._reader
        feed = stream.feed_data

        def feed_data(data: bytes) -> None:
            self._patience = _PATIENCE_SECONDS
            feed(data)

        stream.feed_data = feed_data

    def _answer(self, result: Any) -> None:
        if not (reply := self._awaited.popleft()).done():
            reply.set_result(result)
        if not self._awaited:
            self._unanswered_bytes = 0

    async def _receive(self) -> None:
        while True:
            try:
                self._answer(await self._connection.read_response())
            except exceptions.ResponseError as error:
                self._answer(error)
            except exceptions.RedisError as error:
                return self.close(error)

    async def _time_out(self) -> None:
        """Counts its own wakings, so a pause of this process is not taken for one of Redis."""
        while self._patience + self._unanswered_bytes // _SLOWEST_BYTES_PER_SECOND > 0:
            await asyncio.sleep(1)
            self._patience -= bool(self._awaited)
        self.close(exceptions.TimeoutError("it does not answer"))
