"""One model's trouble is no other's."""

import asyncio
import json

import pytest

from service.catalog import Catalog
from service.errors import Invalid, NotFound
from service.events import entries
from service.model.model import Model
from service.spec import ModelSpec
from service.stores.sqlite import SqliteStore
from tests.servers import ndjson
from tests.service.model.support import stream

EVENT = json.dumps({"x": {"a": 1}, "y": 1}).encode()


@pytest.fixture
def run(tmp_path):
    """Runs a coroutine with a started catalog, and then stops that."""

    async def main(test):
        catalog = Catalog(SqliteStore(tmp_path), snapshot_bytes=1 << 25)
        await catalog.start()
        try:
            async with asyncio.timeout(60):
                return await test(catalog)
        finally:
            await catalog.stop()

    return lambda test: asyncio.run(main(test))


def create(catalog, name, **spec):
    return catalog.create(name, Model(ModelSpec.model_validate({"task": "binary", **spec})))


async def until(check):
    while not check():
        await asyncio.sleep(0)


def test_deleting_a_model_does_not_wait_for_it_to_learn_its_backlog(run):
    async def test(catalog):
        runner, events = await create(catalog, "busy"), stream(1000) * 100
        backlog = [runner.write(entries.events("learn", ndjson(events))) for _ in range(2)]
        await until(lambda: runner.model.scores.events)
        await catalog.delete("busy")
        for refusal in await asyncio.gather(*backlog, return_exceptions=True):
            assert isinstance(refusal, NotFound)
        assert runner.model.scores.events < len(events)

    run(test)


def test_a_model_that_cannot_be_saved_leaves_the_others_to_be(run, caplog):
    async def test(catalog):
        runners = [await create(catalog, name) for name in ("unsavable", "bystander")]
        for runner in runners:
            await runner.send("learn", EVENT)
        runners[0].model.rejects.append({"event": object()})
        return runners

    unsavable, bystander = run(test)
    assert unsavable.keeper.position == 0
    assert bystander.keeper.position == bystander.place.position > 0
    assert "unsavable: no snapshot was written" in caplog.text


def test_a_model_whose_clock_fails_stops_alone(run):
    async def test(catalog):
        broken = await create(catalog, "broken")
        broken.model.desk.waiting = None
        bystander = await create(catalog, "bystander", labels={"wait_seconds": 0.1, "default": 0})
        await bystander.send("predict", b'{"x": {"a": 1}, "id": 1}')
        await until(lambda: bystander.model.scores.events)
        assert broken.failure

    run(test)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"classes": [1, 10**30]}, "as a string"),
        ({"labels": {"wait_seconds": 1, "default": 10**30}}, "as a string"),
        ({"features": {"types": {"\ud800": "text"}}}, "Unicode"),
    ],
)
def test_a_spec_that_cannot_be_stored_is_refused(run, spec, words):
    async def test(catalog):
        with pytest.raises(Invalid, match=words):
            await create(catalog, "odd", task="multiclass", **spec)
        assert not catalog.runners

    run(test)
