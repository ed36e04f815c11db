"""Keeps a node for every primary, sends each command to the right one, and reconnects."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from typing import Any

from redis import exceptions
from redis.crc import key_slot

from service.errors import Invalid, NotFound, Unavailable
from service.stores.redis import keys, scripts
from service.stores.redis.address import Address, Options, shown
from service.stores.redis.link import Command
from service.stores.redis.node import Node
from service.stores.redis.topology import Topology

logger = logging.getLogger("headrace")

_BEAT_SECONDS = 1.0
_FIRST_RETRY_SECONDS = 0.05
_FULL = "Redis is full; raise its maxmemory, or delete a model"
_MISLED = (exceptions.AskError, exceptions.ClusterDownError, exceptions.TryAgainError)
_MISLED_OR_RESET = (*_MISLED, exceptions.ReadOnlyError, exceptions.NoScriptError)


class Network:
    def __init__(self, address: Address) -> None:
        self.trouble: str | None = None
        self.changed: Callable[[list[bytes] | None], None] = lambda _: None
        """Told which keys have changed since they were read; None if any may have."""
        self._topology = Topology(address)
        self._nodes: dict[str, Node] = {}
        self._owners: list[tuple[range, str]] = []
        self._clock_offset = time.time() - time.monotonic()
        self._alarm = asyncio.Event()
        self._heart: asyncio.Task[None] | None = None

    @property
    def is_crowded(self) -> bool:
        return any(node.is_crowded for node in self._nodes.values())

    def now(self) -> float:
        """By Redis's clock, so that one server's wrong clock cannot end every wait."""
        return time.monotonic() + self._clock_offset

    async def start(self) -> None:
        with contextlib.suppress(Invalid):
            await self.survey()
        self._heart = asyncio.create_task(self._beat())

    def close(self) -> None:
        if self._heart:
            self._heart.cancel()
        self._topology.close()
        while self._nodes:
            self._nodes.popitem()[1].close()

    async def read(self, tag: str, *commands: Command) -> list[Any]:
        return await self._call(tag, commands, writing=False)

    async def write(self, tag: str, *commands: Command) -> list[Any]:
        return await self._call(tag, commands, writing=True)

    async def _call(self, tag: str, commands: tuple[Command, ...], writing: bool) -> list[Any]:
        slot = key_slot(tag.encode())
        node = self._nodes.get(next((name for slots, name in self._owners if slot in slots), ""))
        if not node:
            raise Unavailable(f"{self.trouble or 'Redis is not connected'}; retry")
        try:
            return await (node.writes if writing else node.reads).call(*commands)
        except exceptions.OutOfMemoryError:
            node.is_crowded = True
            raise Unavailable(f"{_FULL}, and retry") from None
        except exceptions.RedisError as error:
            if str(error).startswith(scripts.GONE):
                raise NotFound(f"the model {tag} has been deleted") from None
            if isinstance(error, _MISLED):
                self._alarm.set()
            elif isinstance(error, _MISLED_OR_RESET):
                node.close()
            raise Unavailable(f"{_described(error, node.name)}; retry") from None

    async def _beat(self) -> None:
        pause = _FIRST_RETRY_SECONDS
        while True:
            await asyncio.sleep(pause)
            if not self.trouble:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._alarm.wait(), _BEAT_SECONDS)
            self._alarm.clear()
            with contextlib.suppress(Invalid):
                await self.survey()
            pause = min(2 * pause, _BEAT_SECONDS) if self.trouble else _FIRST_RETRY_SECONDS

    async def survey(self) -> None:
        """Connect to the primaries of the moment. Raises `Invalid` if waiting will not help."""
        errors: list[Exception] = []
        try:
            shards = await self._topology.shards()
        except exceptions.RedisError as error:
            errors.append(error)
            visits = [self._visit(name, None) for name in self._nodes]
        else:
            wanted = {shown(shard.options): shard.options for shard in shards}
            for name in self._nodes.keys() - wanted.keys():
                self._nodes.pop(name).close()
            self._owners = [(shard.slots, shown(shard.options)) for shard in shards]
            visits = [self._visit(name, options) for name, options in wanted.items()]
        # While the primaries answer, it is no matter that their guide does not.
        errors = [e for e in await asyncio.gather(*visits) if e] if visits else errors
        full = any(node.is_full for node in self._nodes.values())
        self._report(_described(errors[0]) if errors else _FULL if full else None)
        for error_ in errors:
            if isinstance(error_, Invalid | exceptions.AuthenticationError):
                raise Invalid(_described(error_))

    async def _visit(self, name: str, options: Options | None) -> Exception | None:
        node = self._nodes.get(name)
        try:
            if (not node or node.error) and options:
                if node:
                    self._nodes.pop(name).close()
                node = await Node.open(options, lambda names: self.changed(names))
                node.reads.on_close = node.writes.on_close = self._alarm.set
                is_new = True
            else:
                assert node
                await node.examine()
                is_new = False
            # This also shows whether the writing link still lives.
            ((seconds, microseconds),) = await node.writes.call(("TIME",))
        except (Invalid, exceptions.RedisError) as error:
            self._nodes.pop(name, None)
            if node:
                node.close()
            return error if isinstance(error, Invalid) else _at(error, name)
        slot = key_slot(keys.LIST_TAG.encode())
        if any(slot in slots and owner == name for slots, owner in self._owners):
            self._clock_offset = int(seconds) + int(microseconds) / 1e6 - time.monotonic()
        self._nodes[name] = node
        if is_new or not node.tracks:
            self.changed(None)
        return None

    def _report(self, trouble: str | None) -> None:
        if trouble and not self.trouble:
            logger.error("%s; predictions go on, and writes are refused", trouble)
        elif self.trouble and not trouble:
            logger.info("Redis is back")
        self.trouble = trouble


def _at(error: exceptions.RedisError, name: str) -> Exception:
    kind = Invalid if isinstance(error, exceptions.AuthenticationError) else Unavailable
    return kind(_described(error, name))


def _described(error: Exception, name: str = "") -> str:
    server = f"Redis at {name}" if name else "Redis"
    if isinstance(error, exceptions.AuthenticationError):
        return f"{server} refused the user or password; check them in --redis"
    if isinstance(error, exceptions.RedisError):
        state = "refused" if isinstance(error, exceptions.ResponseError) else "is away"
        return f"{server} {state} ({str(error).rstrip('.')[:200]})"
    return str(error)
