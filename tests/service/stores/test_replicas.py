"""Several servers on one Redis."""

from concurrent.futures import ThreadPoolExecutor

from service.events import entries
from service.stores.redis import keys
from tests.redis_servers import events_key
from tests.servers import Server, eventually
from tests.service.model.support import asked, stream
from tests.service.stores.support import PROBE, gaps, paused, produce, state, unbroken, wait_for


def snapshots_until_trimmed(redis, name, position):
    """Feed the model until its log starts after that entry. Returns the events sent."""
    sent = []

    def is_trimmed():
        produce(redis, name, events := stream(200, seed=len(sent)))
        sent.extend(events)
        return not redis.xrange(events_key(name), "-", position)

    eventually(is_trimmed)
    return sent


def test_creating_and_deleting_reach_every_replica_and_leave_no_keys(replicas, redis, name):
    one, other = replicas
    redis.set("not-ours", 1)
    one.create(name)
    assert other.one(name, "learn", x=PROBE, y=1)["status"] == "learned"
    produce(redis, name, asked(stream(1)))
    eventually(lambda: redis.exists(keys.of(name).predictions))
    other.call("DELETE", f"/models/{name}")
    eventually(lambda: one.get(f"/models/{name}").status_code == 404)
    assert redis.keys(f"*{name}*") == []
    assert one.put(f"/models/{name}", json={"task": "binery"}).status_code == 422
    assert one.create(name, "regression")["events"] == 0
    assert other.call("GET", f"/models/{name}")["task"] == "regression"
    assert redis.getdel("not-ours") == b"1"


def test_of_two_replicas_creating_a_model_at_once_one_does(replicas, name):
    with ThreadPoolExecutor(2) as pool:
        replies = pool.map(lambda r: r.put(f"/models/{name}", json={"task": "binary"}), replicas)
    assert sorted(reply.status_code for reply in replies) == [200, 201]


def test_a_rollback_gives_the_earlier_predictions_on_every_replica(replicas, redis, name):
    one, other = replicas
    one.create(name)
    one.many(name, "learn", stream(500))
    probes = [{"x": event["x"]} for event in stream(50, seed=1)]
    version = one.one(name, "versions")["version"]
    before = one.many(name, "predict", probes)["predictions"]
    produce(redis, name, stream(1000, seed=2, flipped=1.0))
    wait_for(name, 1500, other)
    assert other.many(name, "predict", probes)["predictions"] != before
    other.one(name, "rollback", version=version)
    assert other.many(name, "predict", probes)["predictions"] == before
    eventually(lambda: one.many(name, "predict", probes)["predictions"] == before)


def test_the_log_is_trimmed_and_a_replica_left_behind_loads_the_snapshot(replicas, redis, name):
    one, other = replicas
    one.create(name, learner="logistic")
    produce(redis, name, events := stream(1))
    wait_for(name, 1, other)
    with paused(other):
        (second,) = produce(redis, name, events)
        events += events + snapshots_until_trimmed(redis, name, second)
    wait_for(name, len(events), *replicas)
    assert state(other, name) == state(one, name) == unbroken(one, name, events)
    assert gaps(other, name) == []
    assert f"{name} differs" not in one.output() + other.output()


def test_lag_counts_the_entries_still_to_come(replicas, redis, name):
    one, other = replicas
    one.create(name)
    with paused(other):
        with paused(one):
            for _ in range(100):
                redis.xadd(events_key(name), {"batch": b'{"x": {"a": "b"}, "y": 1}\n' * 1000})
        behind = eventually(lambda: (report := one.show(name))["lag"] > 20 and report)
    assert behind["lag"] >= 100 - behind["events"] // 1000
    wait_for(name, 100_000, one)
    eventually(lambda: one.show(name)["lag"] == 0)


def test_a_model_that_is_idle_adds_nothing_to_its_log(replicas, redis, name):
    one, other = replicas
    for model in (name, f"{name}-busy"):
        one.create(model, learner="logistic")
    produce(redis, name, stream(10))
    wait_for(name, 10, other)
    eventually(lambda: all(r.show(name, "history")["points"][0]["time"] for r in replicas))
    for _ in range(2):  # Two ticks of another model show that time has passed.
        (last,) = produce(redis, f"{name}-busy", stream(1))
        eventually(lambda last=last: redis.xrange(events_key(f"{name}-busy"), b"(" + last))
    assert redis.xlen(events_key(name)) <= 10 + len(replicas)


def test_a_replica_that_differs_takes_the_others_snapshot(replicas, redis, name):
    one, other = replicas
    one.create(name, learner="logistic")
    wait_for(name, 0, other)
    produce(redis, name, stream(1))
    wait_for(name, 1, *replicas)
    with paused(other):
        # One replica learns an entry that the other will never see, nor miss.
        hidden, _ = produce(redis, name, stream(2, seed=1))
        wait_for(name, 3, one)
        redis.xdel(events_key(name), hidden)
    wait_for(name, 2, other)
    generation = redis.hget(keys.MODELS, name).decode()
    redis.xadd(events_key(name), entries.signed(entries.command("save"), generation, 1.0))
    eventually(lambda: state(one, name) == state(other, name))
    assert f"{name} differs from another server's" in one.output() + other.output()


def test_a_new_replica_carries_only_its_models_and_is_ready_once_caught_up(replicas, redis, name):
    one, _ = replicas
    for model in (f"{name}-in", f"{name}-out"):
        one.create(model, learner="logistic")
    with paused(*replicas):
        produce(redis, f"{name}-in", stream(5000))
        with Server("--redis", redis.url, "--models", "none, *-in") as new:
            (model,) = new.call("GET", "/models")["models"]
            assert (model["name"], model["events"], model["lag"]) == (f"{name}-in", 5000, 0)
            assert "carries only" in new.get(f"/models/{name}-out").json()["detail"]
            assert new.put("/models/other", json={"task": "binary"}).status_code == 422
            assert new.stop() == 0
    newest = redis.hget(keys.of(f"{name}-in").state, "newest:id")
    assert keys.position(newest) > 0


def test_without_a_shared_secret_hosted_learners_are_refused(replicas, redis, name):
    one, _ = replicas
    for spec in ({"learner": "tree"}, {"challengers": {"other": "tree"}}):
        refusal = one.put(f"/models/{name}", json={"task": "binary", **spec})
        assert (refusal.status_code, "HEADRACE_SECRET" in refusal.text) == (422, True)
    assert not redis.exists(*keys.of(name))
    one.create(name)
    refusal = one.put(f"/models/{name}/challengers/other", json="tree")
    assert (refusal.status_code, "HEADRACE_SECRET" in refusal.text) == (422, True)
    assert not one.show(name)["challengers"]


def test_a_replica_asked_for_anothers_check_says_how_to_get_one(replicas, name):
    one, other = replicas
    one.create(name)
    address = one.one(name, "check")["url"]
    assert one.get(address).is_success
    for path in (address, f"/models/{name}/check"):
        refusal = other.get(path)
        assert (refusal.status_code, "check?wait=true" in refusal.text) == (404, True)
