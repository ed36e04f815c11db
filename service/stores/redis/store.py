"""The store's operations, as commands and scripts."""

import asyncio
import contextlib
import secrets
from collections.abc import Callable
from itertools import chain
from operator import itemgetter
from typing import Any

import msgspec

from service.errors import Invalid, NotFound, Unavailable
from service.events.entries import Entry
from service.snapshots.codec import Snapshot
from service.stores.base import (
    Answer,
    Appended,
    Broken,
    Extent,
    Key,
    Lease,
    Page,
    Place,
    Position,
    Stored,
)
from service.stores.redis import address, keys, scripts
from service.stores.redis.link import Command
from service.stores.redis.network import Network

MAX_PREDICTIONS = 100_000
LEASE_SECONDS = 10.0
_SECONDS_BETWEEN_SNAPSHOTS = 1.0
"""A server that is less far behind than this never has the log trimmed from under it."""
_REMEMBERED_DELETIONS = 10_000
_WAIT_MILLISECONDS = 2000
_PAGE_BYTES = 1 << 21
_FIRST_COUNT, _LARGEST_COUNT = 8, 2048
_ANSWERS_AT_ONCE = 1000
_LIST = keys.MODELS, keys.DELETED


class RedisStore:
    def __init__(self, url: str) -> None:
        self._address = address.parse(url)
        self._network = Network(self._address)
        self._token = secrets.token_hex(8)
        self._counts: dict[str, int] = {}
        """How many entries make a page, going by the model's last. Redis cannot count in bytes."""

    @property
    def trouble(self) -> str | None:
        return self._network.trouble

    @property
    def is_crowded(self) -> bool:
        return self._network.is_crowded

    def own_secret(self) -> None:
        return None

    def now(self) -> float:
        return self._network.now()

    async def vet(self) -> None:
        """Refuse a Redis that can be reached and will not do. One that is away may yet come."""
        network = Network(self._address)
        with contextlib.closing(network):
            for fault in await network.survey():
                if isinstance(fault, Invalid):
                    raise fault

    async def watch(
        self, log_changed: Callable[[str | None], None], list_changed: Callable[[], None]
    ) -> None:
        def changed(names: list[bytes] | None) -> None:
            if names is None:
                log_changed(None)
            for name in [keys.MODELS] if names is None else map(bytes.decode, names):
                if name == keys.MODELS:
                    list_changed()
                elif model := keys.owner_of_log(name):
                    log_changed(model)

        self._network.changed = changed
        await self._network.start()

    async def close(self) -> None:
        self._network.close()

    async def models(self) -> list[Key]:
        (listed,) = await self._network.read(keys.LIST_TAG, ("HGETALL", keys.MODELS))
        return [Key(name.decode(), generation.decode()) for name, generation in listed.items()]

    async def lists(self, name: str) -> bool:
        return bool(*await self._network.read(keys.LIST_TAG, ("HEXISTS", keys.MODELS, name)))

    async def create(self, key: Key, snapshot: Snapshot) -> bool:
        return await self._put(key, Place(), snapshot, is_new=True)

    async def restore(self, key: Key, place: Place, snapshot: Snapshot) -> bool:
        return await self._put(key, place, snapshot, is_new=False)

    async def _put(self, key: Key, place: Place, snapshot: Snapshot, is_new: bool) -> bool:
        """On a Cluster the list is in another slot, so this also ends a change left half done."""
        parts = chain.from_iterable(snapshot.parts.items())
        found = await self._run(scripts.create, key, int(is_new), *_head(place, snapshot), *parts)
        owner = Key(key.name, found.decode())
        if await self._run_on_list(scripts.enlist, owner):
            return owner == key
        await self._run(scripts.delete, owner)
        return owner != key and await self._put(key, place, snapshot, is_new)

    async def delete(self, key: Key) -> None:
        await self._run_on_list(scripts.delist, key, _REMEMBERED_DELETIONS)
        await self._run(scripts.delete, key)

    async def was_deleted(self, key: Key) -> bool:
        (index,) = await self._network.read(keys.LIST_TAG, ("LPOS", keys.DELETED, key.generation))
        return index is not None

    def append(self, key: Key, entry: Entry, vital: bool = False) -> asyncio.Future[Appended]:
        script = scripts.append_vital if vital else scripts.append
        command = script(keys.of(key.name), key.generation, *chain.from_iterable(entry.items()))
        return asyncio.create_task(self._append(key, command, 0 if vital else self._address.copies))

    async def _append(self, key: Key, command: Command, copies: int) -> Appended:
        wait = [("WAIT", copies, _WAIT_MILLISECONDS)] if copies else []
        ids, *reached = await self._network.write(key.name, command, *wait)
        if reached and reached[0] < copies:
            raise Unavailable(
                f"the write reached {reached[0]} of Redis's replicas, not {copies}, so a failover "
                "could lose it; resend it with the same ids"
            )
        return Appended(*map(keys.position, ids))

    async def read(self, key: Key, after: Place, until: Position | None = None) -> Page:
        names, cursor = keys.of(key.name), keys.entry_id(after.position)
        count = self._counts.pop(key.name, _FIRST_COUNT)
        end = "+" if until is None else keys.entry_id(until)
        # A range says nothing of entries that have gone, so the cursor's own is looked for next.
        rows, is_there = await self._network.read(
            key.name,
            ("XRANGE", names.events, b"(" + cursor, end, "COUNT", count),
            scripts.has_entry(names, key.generation, cursor),
        )
        if not is_there and not (extent := await self.extent(key, after.position)).reaches(after):
            raise Broken(extent)
        lists = list(map(itemgetter(1), rows))
        fields = list(map(iter, lists))  # Zipped with itself, each gives names with their values.
        entries: list[Entry] = list(map(dict, map(zip, fields, fields)))
        size = sum(map(len, chain.from_iterable(lists)))
        if rows:
            fitting = len(rows) * _PAGE_BYTES // (size + 1) + 1
            self._counts[key.name] = min(fitting, _FIRST_COUNT + 4 * len(rows), _LARGEST_COUNT)
        return Page(entries, lambda i: keys.position(rows[i][0]), size, len(rows) == count)

    async def extent(self, key: Key, position: Position) -> Extent:
        id, new_log = keys.entry_id(position), secrets.token_hex(8)
        log, trimmed, added, nearest = await self._run(scripts.extent, key, id, new_log)
        return Extent(log.decode(), trimmed, added, keys.position(nearest) if nearest else None)

    async def publish(self, key: Key, log: str, answers: list[Answer]) -> None:
        for start in range(0, len(answers), _ANSWERS_AT_ONCE):
            arguments = chain.from_iterable(
                (b"%b-%010d" % (keys.entry_id(position), line), *fields)
                for position, line, *fields in answers[start : start + _ANSWERS_AT_ONCE]
            )
            await self._run(scripts.publish, key, log, MAX_PREDICTIONS, *arguments)

    async def newest(self, key: Key) -> Place:
        return _place(*await self._state(key, "newest:place"))

    async def load(self, key: Key) -> Stored:
        fields = [
            f"{age}:{f}" for age in ("newest", "previous") for f in ("place", "head", "names")
        ]
        while True:
            values = await self._state(key, *fields)
            heads = [values[:3], values[3:]] if values[3] else [values[:3]]
            names = list({name for _, _, names in heads for name in names.split()})
            commands = [("HGET", keys.of(key.name).parts, name) for name in names]
            contents = await self._network.read(key.name, *commands) if names else []
            # Another server may have saved meanwhile, and dropped the parts that it did not need.
            if values[0] in await self._state(key, "newest:place", "previous:place"):
                parts = {n.decode(): c for n, c in zip(names, contents, strict=True) if c}
                return Stored([(_place(place), head) for place, head, _ in heads], parts)

    async def lease(self, key: Key, place: Place, known: Place, urgent: bool) -> Lease:
        terms = () if urgent else (keys.entry_id(known.position), _SECONDS_BETWEEN_SNAPSHOTS)
        request = self._token, LEASE_SECONDS, keys.entry_id(place.position), place.log, *terms
        granted, newest, parts = await self._run(scripts.lease, key, *request)
        return Lease(bool(granted), _place(newest), set(map(bytes.decode, parts)))

    async def save(self, key: Key, place: Place, snapshot: Snapshot, keep: Position) -> None:
        for part in snapshot.parts.items():
            await self._run(scripts.add_part, key, self._token, LEASE_SECONDS, *part)
        kept = keys.entry_id(keep)
        await self._run(
            scripts.commit, key, self._token, kept, place.passed, *_head(place, snapshot)
        )

    async def _state(self, key: Key, *fields: str) -> list[Any]:
        command = "HMGET", keys.of(key.name).state, "generation", *fields
        ((generation, *values),) = await self._network.read(key.name, command)
        if generation != key.generation.encode():
            raise NotFound(f"the model {key.name} has been deleted")
        return list(values)

    async def _run(self, script: scripts.Script, key: Key, *arguments: Any) -> Any:
        command = script(keys.of(key.name), key.generation, *arguments)
        return (await self._network.write(key.name, command))[0]

    async def _run_on_list(self, script: scripts.Script, key: Key, *arguments: Any) -> Any:
        return (await self._network.write(keys.LIST_TAG, script(_LIST, *key, *arguments)))[0]


def _head(place: Place, snapshot: Snapshot) -> tuple[Any, ...]:
    id, names = keys.entry_id(place.position), " ".join(snapshot.names)
    return id, place.log, msgspec.json.encode(place), snapshot.head, names


def _place(text: bytes) -> Place:
    return msgspec.json.decode(text, type=Place)
