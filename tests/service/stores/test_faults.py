"""A Redis that is away, full, or has lost something."""

import contextlib
import shutil
import signal

import httpx

from service.stores.redis import keys
from tests.redis_servers import events_key
from tests.servers import eventually, ndjson
from tests.service.model.support import stream
from tests.service.stores.support import (
    PROBE,
    accepts,
    gaps,
    paused,
    produce,
    state,
    status,
    unbroken,
    wait_for,
)


def trained(replicas, redis, name, count=100):
    replicas[0].create(name, learner="logistic")
    produce(redis, name, events := stream(count))
    wait_for(name, count, *replicas)
    return events


def is_alive(server):
    with contextlib.suppress(httpx.TransportError):
        return server.get("/healthz").is_success


def test_while_redis_is_away_predictions_go_on_and_writes_are_refused(replicas, redis, name):
    one, other = replicas
    trained(replicas, redis, name)
    before, said = state(one, name), len(one.output())
    redis.kill()
    eventually(lambda: status(one) == "degraded")
    assert state(one, name) == before
    refused = one.post(f"/models/{name}/learn", json={"x": PROBE, "y": 1})
    assert (refused.status_code, "Redis" in refused.json()["detail"]) == (503, True)

    other.kill()
    other.launch()
    eventually(lambda: is_alive(other), seconds=120)
    assert not other.is_ready()
    assert other.get(f"/models/{name}").status_code == other.get("/models").status_code == 503

    redis.start()
    produce(redis, name, stream(1))
    wait_for(name, 101, *replicas)
    eventually(lambda: accepts(one, name, x=PROBE, y=1, id="again"))
    eventually(other.is_ready)
    assert one.output()[said:].count("ERROR") == 1


def test_a_write_to_a_stalled_redis_is_refused_and_sent_only_once(replicas, redis, name):
    one, _ = replicas
    trained(replicas, redis, name)
    with paused(redis):
        assert not accepts(one, name, x=PROBE, y=1)
    eventually(lambda: accepts(one, name, x=PROBE, y=1, id="after"))
    assert one.show(name)["events"] in (101, 102)


def test_a_trimmed_head_is_reported_and_the_furthest_state_goes_on(replicas, redis, name):
    one, other = replicas
    events = trained(replicas, redis, name)
    with paused(other):
        produce(redis, name, more := stream(50, seed=1))
        wait_for(name, 150, one)
        one.process.send_signal(signal.SIGSTOP)
        produce(redis, name, last := stream(30, seed=2), maxlen=10, approximate=False)
    wait_for(name, 110, other)  # The one that knows less is first to go on.
    one.process.send_signal(signal.SIGCONT)
    wait_for(name, 160, *replicas)
    expected = unbroken(one, name, events + more + last[-10:])
    assert state(one, name) == state(other, name) == expected
    assert gaps(one, name) == gaps(other, name) == [("trimmed", 20)]


def test_a_new_replica_gets_a_trimmed_logs_model_from_one_that_runs(replicas, redis, name):
    one, other = replicas
    trained(replicas, redis, name)
    redis.xtrim(events_key(name), 0, approximate=False)
    other.kill()
    assert state(other.start(), name) == state(one, name)
    other.one(name, "learn", x=PROBE, y=1)
    wait_for(name, 101, *replicas)
    assert gaps(one, name) == gaps(other, name) == []


def test_a_lost_tail_is_reported_and_can_be_sent_again(replicas, redis, name, tmp_path):
    events = trained(replicas, redis, name)
    shutil.copytree(redis.folder / "appendonlydir", tmp_path / "backup")
    produce(redis, name, lost := [e | {"id": i} for i, e in enumerate(stream(20, seed=1))])
    wait_for(name, 120, *replicas)
    redis.kill()
    shutil.copytree(tmp_path / "backup", redis.folder / "appendonlydir", dirs_exist_ok=True)
    with paused(*replicas):
        produce(redis.start(), name, later := stream(30, seed=2))
    wait_for(name, 130, *replicas)
    produce(redis, name, lost)
    wait_for(name, 150, *replicas)
    expected = unbroken(replicas[0], name, events + later + lost)
    for replica in replicas:
        eventually(lambda replica=replica: gaps(replica, name) == [("lost_tail", 20)])
        assert state(replica, name) == expected


def test_a_deleted_stream_is_not_taken_for_the_old_one(replicas, redis, name):
    trained(replicas, redis, name)
    with paused(*replicas):
        redis.delete(events_key(name))
        produce(redis, name, stream(150, seed=1))
    wait_for(name, 250, *replicas)
    assert gaps(replicas[0], name) == [("flushed", None)]


def test_a_flushed_model_is_put_back_from_memory(replicas, redis, name):
    one, other = replicas
    events = trained(replicas, redis, name)
    with paused(*replicas):
        redis.flushall()
        produce(redis, name, later := stream(10, seed=1))
    wait_for(name, 110, *replicas)
    assert status(one) == status(other) == "degraded"
    expected = unbroken(one, name, events + later)
    assert state(one, name) == state(other, name) == expected
    other.kill()
    with paused(one):
        assert state(other.start(), name) == expected
        assert gaps(other, name) == [("flushed", None)]


def test_a_lost_model_whose_name_was_taken_can_still_be_exported(replicas, redis, name):
    one, other = replicas
    trained(replicas, redis, name)
    before = state(one, name)
    other.kill()
    with paused(one):
        redis.flushall()
        other.start().create(name)
    eventually(lambda: "export it" in one.call("GET", "/readyz").get("detail", ""))
    assert not accepts(one, name, x=PROBE, y=1)
    other.call(
        "PUT", f"/models/{name}-kept/import", content=one.get(f"/models/{name}/export").content
    )
    assert state(other, f"{name}-kept") == state(one, name) == before
    one.call("DELETE", f"/models/{name}")
    wait_for(name, 0, *replicas)


def test_a_snapshot_cut_in_half_gives_way_to_the_previous_one_and_the_log(replicas, redis, name):
    one, other = replicas
    trained(replicas, redis, name)
    assert other.stop() == 0
    head = redis.hget(keys.of(name).state, "newest:head")
    redis.hset(keys.of(name).state, "newest:head", head[: len(head) // 2])
    assert state(other.start(), name) == state(one, name)
    assert f"{name}: a snapshot is damaged" in other.output()


def test_a_full_redis_refuses_writes_until_snapshots_have_made_room(replicas, redis, name):
    one, other = replicas
    one.create(name, learner="logistic", check={"events": 0})
    wait_for(name, 0, other)
    body = ndjson([{"x": {"a": 1}, "y": 1}]) + b" " * 90_000
    try:
        redis.config_set("maxmemory", 1)
        refused = one.post(f"/models/{name}/learn", json={"x": PROBE, "y": 1})
        assert (refused.status_code, "full" in refused.json()["detail"]) == (503, True)
        redis.config_set("maxmemory", 0)
        used = redis.info("memory")["used_memory"]
        with paused(*replicas):
            for _ in range(100):
                redis.xadd(events_key(name), {"batch": body})
            redis.config_set("maxmemory", used + 4_000_000)
        eventually(lambda: accepts(one, name, x=PROBE, y=1, id="after"))
        wait_for(name, 101, *replicas)
    finally:
        redis.config_set("maxmemory", 0)
