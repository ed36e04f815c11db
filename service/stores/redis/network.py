"""Keeps a node for every primary, sends each command to the right one, and reconnects."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from typing import Any

from redis import exceptions
from redis.crc import key_slot

from service.errors import Invalid, NotFound, Refusal, Unavailable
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


class Network:
    def __init__(self, address: Address) -> None:
        self.trouble: str | None = None
        self.changed: Callable[[list[bytes] | None], None] = lambda _: None
        """Told which keys have changed since they were read; None if any may have."""
        self._topology = Topology(address)
        self._nodes: dict[str, Node] = {}
        self._primaries: dict[str, Options] = {}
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
        await self._check()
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
        if not (node := self._nodes.get(self._owner(tag))):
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
            elif isinstance(error, exceptions.ReadOnlyError | exceptions.NoScriptError):
                node.close()
            raise Unavailable(f"{_fault(error, node.name)}; retry") from None

    async def _beat(self) -> None:
        pause = _FIRST_RETRY_SECONDS
        while True:
            await asyncio.sleep(pause)
            if not self.trouble:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_BEAT_SECONDS):
                        await self._alarm.wait()
            self._alarm.clear()
            await self._check()
            pause = min(2 * pause, _BEAT_SECONDS) if self.trouble else _FIRST_RETRY_SECONDS

    async def _check(self) -> None:
        faults = [str(fault) for fault in await self.survey()]
        faults += [_FULL for node in self._nodes.values() if node.is_full]
        if faults and not self.trouble:
            logger.error("%s; predictions go on, and writes are refused", faults[0])
        elif self.trouble and not faults:
            logger.info("Redis takes writes again")
        self.trouble = faults[0] if faults else None

    async def survey(self) -> list[Refusal]:
        """Connect to the primaries of the moment. A fault is `Invalid` if waiting will not help."""
        try:
            shards = await self._topology.shards()
        except exceptions.RedisError as error:
            if not self._primaries:
                return [_fault(error)]
            # While the primaries answer, it is no matter that nobody can say who they are.
        else:
            self._primaries = {shown(shard.options): shard.options for shard in shards}
            self._owners = [(shard.slots, shown(shard.options)) for shard in shards]
            for name in self._nodes.keys() - self._primaries.keys():
                self._nodes.pop(name).close()
        if not self._primaries:
            return [Unavailable("the Redis Cluster has no slots assigned")]
        faults = await asyncio.gather(*map(self._visit, self._primaries))
        return [fault for fault in faults if fault]

    async def _visit(self, name: str) -> Refusal | None:
        known = node = self._nodes.get(name)
        try:
            if node and not node.error:
                await node.examine()
            else:
                node = await Node.open(self._primaries[name], self.changed, self._alarm.set)
            # This also shows whether the writing link still lives.
            ((seconds, microseconds),) = await node.writes.call(("TIME",))
        except (Invalid, exceptions.RedisError) as error:
            self._nodes.pop(name, None)
            if node:
                node.close()
            return error if isinstance(error, Invalid) else _fault(error, name)
        if name == self._owner(keys.LIST_TAG):
            self._clock_offset = int(seconds) + int(microseconds) / 1e6 - time.monotonic()
        self._nodes[name] = node
        if node is not known or not node.tracks:
            self.changed(None)
        return None

    def _owner(self, tag: str) -> str:
        slot = key_slot(tag.encode())
        return next((name for slots, name in self._owners if slot in slots), "")


def _fault(error: exceptions.RedisError, name: str = "") -> Refusal:
    server = f"Redis at {name}" if name else "Redis"
    if isinstance(error, exceptions.AuthenticationError):
        return Invalid(f"{server} refused the user or password; check them in --redis")
    state = "refused" if isinstance(error, exceptions.ResponseError) else "is away"
    return Unavailable(f"{server} {state} ({str(error).rstrip('.')[:200]})")
