"""Two stores on one Redis, stopped at the worst moments."""

import asyncio

import pytest

from service.errors import Unavailable
from service.snapshots.codec import Snapshot
from service.stores.base import FIRST_LOG, Answer, Key, Place
from service.stores.redis import keys
from service.stores.redis.store import MAX_PREDICTIONS, RedisStore
from tests.redis_servers import RedisServer


@pytest.fixture
def run():
    """Runs a coroutine with a Redis, two stores, a model's key and three places in its log."""

    async def main(test, redis):
        stores, key = [RedisStore(redis.url), RedisStore(redis.url)], Key("m", "generation")
        for store in stores:
            await store.watch(lambda name: None, lambda: None)
        await store.create(key, snapshot("first"))
        appended = [await store.append(key, {b"n": b"1"}) for _ in range(3)]
        places = [Place(entry.position, passed=n) for n, entry in enumerate(appended, 1)]
        try:
            await test(redis, *stores, key, places)
        finally:
            for store in stores:
                await store.close()

    with RedisServer() as redis:
        yield lambda test: asyncio.run(main(test, redis))


def snapshot(name):
    return Snapshot(name.encode(), {name}, {name: b"part"})


def test_a_holder_that_paused_past_its_lease_writes_nothing(run):
    async def test(redis, sleeper, other, key, places):
        assert (await sleeper.lease(key, places[2], Place(), True)).granted
        assert not (await other.lease(key, places[1], Place(), True)).granted
        redis.hincrbyfloat(keys.of("m").state, "lease_until", -3600)
        assert (await other.lease(key, places[1], Place(), True)).granted
        await other.save(key, places[1], snapshot("other"), keep=0)
        before = await other.load(key)
        for late in (snapshot("late"), Snapshot(b"late", set(), {})):
            with pytest.raises(Unavailable, match="took the lease"):
                await sleeper.save(key, places[2], late, keep=places[1].position)
        assert await other.load(key) == before
        assert redis.xlen(keys.of("m").events) == 3
        assert not (await sleeper.lease(key, places[0], places[1], True)).granted

    run(test)


def test_a_snapshot_of_a_lost_tail_is_refused(run):
    async def test(redis, store, _, key, places):
        assert (await store.lease(key, places[2], Place(), True)).granted
        redis.xdel(keys.of("m").events, keys.entry_id(places[2].position))
        with pytest.raises(Unavailable, match="has lost"):
            await store.save(key, places[2], snapshot("unsound"), keep=0)
        assert await store.newest(key) == Place()

    run(test)


def test_a_change_to_the_list_that_was_cut_short_is_finished_by_the_next(run):
    async def test(redis, store, _, key, places):
        redis.delete(keys.MODELS)
        assert not await store.create(Key("m", "second"), snapshot("second"))
        assert await store.models() == [key]
        redis.lpush(keys.DELETED, key.generation)
        assert await store.create(Key("m", "third"), snapshot("third"))
        assert not await store.restore(key, places[0], snapshot("deleted"))
        assert await store.models() == [Key("m", "third")]

    run(test)


def test_predictions_are_bounded_and_none_is_repeated(run):
    async def test(redis, one, other, key, places):
        answers = [Answer(1, i, str(i), b"1", b"null") for i in range(MAX_PREDICTIONS + 1000)]
        await one.publish(key, FIRST_LOG, answers[:-500])
        await other.publish(key, FIRST_LOG, answers[-1500:])
        facts = redis.xinfo_stream(keys.of("m").predictions)
        assert facts["entries-added"] == len(answers)
        assert facts["length"] < MAX_PREDICTIONS + 200

    run(test)
