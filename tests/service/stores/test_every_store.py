"""What every store does alike."""

import asyncio
import functools
from uuid import uuid4

import pytest

from service.errors import NotFound
from service.snapshots.codec import Snapshot
from service.stores.base import Key, Place
from service.stores.redis.store import RedisStore
from service.stores.sqlite import SqliteStore
from tests.redis_servers import RedisServer, cluster


@pytest.fixture(scope="module")
def urls():
    with RedisServer() as single, cluster() as nodes:
        yield {"redis": single.url, "cluster": nodes[0].url}


@pytest.fixture(params=["sqlite", "redis", "cluster"])
def opener(request, urls, tmp_path):
    async def open_store():
        if request.param == "sqlite":
            return SqliteStore(tmp_path)
        store = RedisStore(urls[request.param])
        await store.watch(lambda name: None, lambda: None)
        return store

    return open_store


def with_a_model(test):
    """Runs the coroutine with a store that has one new model."""

    @functools.wraps(test, assigned=("__name__",))
    def run(opener):
        async def main():
            store, key = await opener(), Key(uuid4().hex, uuid4().hex)
            try:
                assert await store.create(key, snapshot("first", "shared"))
                await test(store, key, opener)
            finally:
                await store.close()

        asyncio.run(main())

    del run.__wrapped__
    return run


def snapshot(*names, stored=()):
    parts = {name: name.encode() * 3 for name in names if name not in stored}
    return Snapshot(names[0].encode(), set(names), parts)


def numbered(start, stop):
    return [{b"n": b"%d" % i} for i in range(start, stop)]


async def add(store, key, entries):
    appended = await asyncio.gather(*[store.append(key, entry) for entry in entries])
    return [entry.position for entry in appended]


async def read(store, key, place, until=None):
    entries = []
    while (page := await store.read(key, place, until)).entries:
        entries += page.entries
        place = Place(page.position(-1), passed=place.passed + len(page.entries))
    return entries


async def save(store, key, place, known, *names):
    lease = await store.lease(key, place, known, urgent=True)
    assert lease.granted
    await store.save(key, place, snapshot(*names, stored=lease.parts), keep=known.position)


@with_a_model
async def test_a_name_is_taken_once(store, key, opener):
    assert not await store.create(Key(key.name, "other"), snapshot("second"))
    assert key in await store.models()
    assert (await store.load(key)).heads == [(Place(), b"first")]


@with_a_model
async def test_entries_keep_the_order_of_the_calls(store, key, opener):
    entries = [*numbered(0, 300), {b"\xff": bytes(range(256)) * 20_000, b"": b""}]
    positions = await add(store, key, entries)
    assert positions == sorted(set(positions))
    assert await read(store, key, Place()) == entries


@with_a_model
async def test_a_read_starts_after_one_entry_and_ends_with_another(store, key, opener):
    positions = await add(store, key, numbered(0, 100))
    assert await read(store, key, Place(positions[9], passed=10), positions[79]) == numbered(10, 80)


@with_a_model
async def test_models_do_not_share_entries(store, key, opener):
    await store.create(other := Key(f"{key.name}2", uuid4().hex), snapshot("other"))
    await add(store, key, numbered(0, 3))
    await add(store, other, numbered(3, 5))
    assert await read(store, other, Place()) == numbered(3, 5)


@with_a_model
async def test_two_snapshots_are_kept_with_their_parts_and_the_log_from_the_older(store, key, _):
    positions = await add(store, key, numbered(0, 30))
    second, third = Place(positions[9], passed=10), Place(positions[19], passed=20)
    await save(store, key, second, Place(), "second", "shared")
    await save(store, key, third, second, "third", "shared")
    heads, parts = await store.load(key)
    assert [(place.position, head) for place, head in heads] == [
        (third.position, b"third"),
        (second.position, b"second"),
    ]
    assert parts == snapshot("second", "third", "shared").parts
    assert (await store.lease(key, Place(positions[-1]), third, True)).parts == parts.keys()
    assert await read(store, key, second) == numbered(10, 30)


@with_a_model
async def test_the_snapshot_to_keep_can_be_the_older_one(store, key, opener):
    positions = await add(store, key, numbered(0, 3))
    await save(store, key, Place(positions[0], passed=1), Place(), "damaged")
    await save(store, key, Place(positions[1], passed=2), Place(), "third")
    assert [head for _, head in (await store.load(key)).heads] == [b"third", b"first"]
    assert await read(store, key, Place()) == numbered(0, 3)


@with_a_model
async def test_a_deleted_model_takes_no_writes_and_leaves_nothing_to_the_next(store, key, opener):
    await add(store, key, numbered(0, 3))
    await store.delete(key)
    assert key not in await store.models()
    assert await store.create(later := Key(key.name, uuid4().hex), snapshot("later"))
    with pytest.raises(NotFound):
        await store.append(key, {b"n": b"stale"})
    await store.delete(key)
    assert await read(store, later, Place()) == []
    assert (await store.load(later)).parts == snapshot("later").parts


@with_a_model
async def test_everything_is_there_when_the_store_is_opened_again(store, key, opener):
    await add(store, key, numbered(0, 3))
    await store.close()
    again = await opener()
    assert key in await again.models()
    assert await read(again, key, Place()) == numbered(0, 3)
    store.close = again.close
