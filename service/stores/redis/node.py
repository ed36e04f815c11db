"""One primary: its two links, and whether it is fit to hold models."""

import contextlib
from collections.abc import Callable
from typing import Self

from redis import exceptions

from service.errors import Invalid
from service.stores.redis import scripts
from service.stores.redis.address import Options, shown
from service.stores.redis.link import Link
from service.stores.redis.topology import info

_CROWDED = 0.7


class Node:
    """Writes have a link to themselves, so that none waits behind a large read."""

    def __init__(self, name: str, reads: Link, writes: Link) -> None:
        self.name, self.reads, self.writes = name, reads, writes
        self.tracks = False
        """Whether it tells of changes. Some hosted servers do not, and must be polled."""
        self.is_crowded = self.is_full = False

    @classmethod
    async def open(
        cls,
        options: Options,
        changed: Callable[[list[bytes] | None], None],
        closed: Callable[[], None],
    ) -> Self:
        with contextlib.ExitStack() as undo:
            undo.callback((reads := await Link.open(options)).close)
            undo.callback((writes := await Link.open(options)).close)
            node = cls(shown(options), reads, writes)
            await node.examine()
            await writes.call(*(("SCRIPT", "LOAD", script.source) for script in scripts.ALL))
            with contextlib.suppress(exceptions.ResponseError):
                await reads.track(changed)
                node.tracks = True
            undo.pop_all()

        def close() -> None:
            node.close()
            closed()

        reads.on_close = writes.on_close = close
        return node

    @property
    def error(self) -> exceptions.RedisError | None:
        return self.reads.error or self.writes.error

    async def examine(self) -> None:
        """Raises `Invalid` for a server that will never do as it is set up."""
        facts = await info(self.reads, "server", "memory", "replication")
        if int(facts["redis_version"].partition(".")[0]) < 7 or "role" not in facts:
            raise Invalid(
                f"{self.name} is not Redis 7.0 or later, or Valkey; "
                "for a Sentinel, write redis+sentinel://host:port/name"
            )
        if (policy := facts.get("maxmemory_policy", "")).startswith("allkeys"):
            raise Invalid(
                f"Redis at {self.name} has maxmemory-policy {policy}, and so would drop events "
                "and models that it has acknowledged; set it to noeviction"
            )
        if facts["role"] != "master":
            raise exceptions.ReadOnlyError("it is a replica, not the primary")
        used = int(facts.get("used_memory", 0)) - int(facts.get("mem_not_counted_for_evict", 0))
        limit = int(facts.get("maxmemory", 0))
        self.is_crowded, self.is_full = used > _CROWDED * limit > 0, used > limit > 0

    def close(self) -> None:
        self.reads.close()
        self.writes.close()
