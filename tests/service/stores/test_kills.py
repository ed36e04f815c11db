"""Each event is learned once, whatever is killed. KILLS sets how many times that happens."""

import contextlib
import itertools
import os
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
from redis import RedisError

from service.events import entries
from service.model import reports
from service.model.model import Model
from service.spec import ModelSpec
from service.stores.redis import keys
from tests.redis_servers import events_key
from tests.servers import eventually, ndjson
from tests.service.model.support import stream
from tests.service.stores.support import PROBE, fields, gaps, published, state, wait_for

KILLS = int(os.environ.get("KILLS", 3))


def until_acknowledged(send, *arguments):
    for attempt in itertools.count():
        with contextlib.suppress(httpx.TransportError, RedisError):
            if send(*arguments, attempt):
                return
        assert attempt < 5000
        time.sleep(0.02)


def folded(log, generation):
    model = Model(ModelSpec(task="binary"))
    for item in entries.read(log, generation, model.reader, lambda: 1000):
        if not isinstance(item, entries.Command):  # The replicas' notes to each other.
            list(model.apply(item, lambda: 1000))
    report = reports.metrics(model)
    return report["lifetime"], report["window"], model.predict(PROBE)


def test_replicas_equal_one_unbroken_run_through_kills_of_each_and_of_redis(replicas, redis, name):
    replicas[0].create(name)
    wait_for(name, 0, *replicas)
    key, is_over, log = events_key(name), threading.Event(), {}

    def request(events, attempt):
        headers = {"content-type": "application/x-ndjson"} if len(events) > 1 else {}
        server = replicas[(attempt + len(log)) % 2]
        reply = server.post(f"/models/{name}/learn", content=ndjson(events), headers=headers)
        assert reply.status_code in (200, 503), reply.text
        return reply.is_success

    def entry(events, attempt):
        return redis.xadd(key, fields(*events))

    def batch(events, attempt):
        return redis.xadd(key, {"batch": ndjson(events)})

    def predict_then_label(events, attempt):
        ((x, y, id),) = map(dict.values, events)
        return redis.xadd(key, fields({"x": x, "id": id})) and entry([{"id": id, "y": y}], attempt)

    def keep_sending(send, size):
        for turn in itertools.count():
            if is_over.wait(0.02):
                return turn * size
            ids = (f"{send.__name__}-{size}-{turn}-{i}" for i in range(size))
            events = [event | {"id": next(ids)} for event in stream(size, seed=turn)]
            until_acknowledged(send, events)

    def copy_log(attempt):
        log.update(redis.xrange(key, b"(" + next(reversed(log), b"0-0")))
        return True

    def keep_copying():
        while not is_over.wait(0.02):
            until_acknowledged(copy_log)

    jobs = [(request, 1), (request, 20), (entry, 1), (batch, 20), (predict_then_label, 1)]
    with ThreadPoolExecutor(len(jobs) + 1) as pool:
        copier, senders = pool.submit(keep_copying), [pool.submit(keep_sending, *j) for j in jobs]
        try:
            for victim in itertools.islice(itertools.cycle([redis, *replicas]), KILLS):
                goal = len(log) + 100
                eventually(lambda goal=goal: len(log) > goal)
                victim.kill()
                victim.start()
        finally:
            is_over.set()
    copier.result()
    wait_for(name, sum(sender.result() for sender in senders), *replicas)

    added = redis.xinfo_stream(key)["entries-added"]
    copy_log(0)
    assert added <= len(log), "the log was trimmed before it was copied"
    expected = folded(log.values(), redis.hget(keys.MODELS, name).decode())
    for replica in replicas:
        assert state(replica, name) == expected
        assert gaps(replica, name) == []
        assert f"{name} differs" not in replica.output()
    asked = Counter(e[b"id"] for e in log.values() if e.keys() == {b"x", b"id"})
    eventually(lambda: Counter(entry[b"id"] for entry in published(redis, name)) == asked)
