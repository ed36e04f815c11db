"""Finds the primaries, and the hash slots that each serves."""

from typing import Any, NamedTuple

from redis import exceptions
from redis.crc import REDIS_CLUSTER_HASH_SLOTS

from service.stores.redis.address import Address, Options, shown
from service.stores.redis.link import Link

_ALL_SLOTS = range(REDIS_CLUSTER_HASH_SLOTS)


class Shard(NamedTuple):
    slots: range
    options: Options


class Topology:
    """Keeps a link to one server that knows: a Sentinel, or any node of a Cluster."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._guides = list(address.seeds)
        self._link: Link | None = None
        self._is_alone = False

    async def shards(self) -> list[Shard]:
        if self._is_alone:
            return [Shard(_ALL_SLOTS, self._guides[0])]
        for left in reversed(range(len(self._guides))):
            try:
                return await self._ask(self._guides[0])
            except exceptions.RedisError as error:
                self.close()
                self._guides.append(self._guides.pop(0))
                if not left or isinstance(error, exceptions.AuthenticationError):
                    raise
        raise AssertionError

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    async def _ask(self, guide: Options) -> list[Shard]:
        if not self._link or self._link.error:
            self._link = await Link.open(guide)
        if name := self._address.primary:
            (found,) = await self._link.call(("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name))
            if not found:
                raise exceptions.ResponseError(f"the Sentinel watches no primary named {name}")
            return [Shard(_ALL_SLOTS, self._at(guide, *found))]
        if (await info(self._link, "cluster")).get("cluster_enabled") != "1":
            self._is_alone = True
            self.close()
            return await self.shards()
        (table,) = await self._link.call(("CLUSTER", "SLOTS"))
        members = [self._at(guide, *node[:2]) for row in table for node in row[2:]]
        everyone = [guide, *members, *self._address.seeds]
        self._guides = list({shown(options): options for options in everyone}.values())
        return [Shard(range(row[0], row[1] + 1), self._at(guide, *row[2][:2])) for row in table]

    def _at(self, guide: Options, host: bytes | None, port: Any) -> Options:
        """A node that gives no host has that of the one which was asked."""
        where = {"host": host.decode() if host else guide["host"], "port": int(port)}
        return self._address.options | where


async def info(link: Link, *sections: str) -> dict[str, str]:
    """Hosted servers block CONFIG, but not this."""
    (text,) = await link.call(("INFO", *sections))
    lines = (line.partition(":") for line in text.decode(errors="replace").splitlines())
    return {name: value for name, _, value in lines}
