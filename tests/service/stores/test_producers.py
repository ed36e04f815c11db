"""Feeding a model with XADD."""

import json
import random
import time

import pytest
from redis.exceptions import NoPermissionError

from service.events import entries
from service.stores.redis import keys
from tests.redis_servers import events_key, predictions_key
from tests.servers import ROOT, eventually, ndjson
from tests.service.model.support import answered, asked, stream
from tests.service.stores.support import (
    PROBE,
    metrics,
    produce,
    published,
    state,
    unbroken,
    wait_for,
)


def test_entries_batches_and_requests_teach_the_same(replicas, redis, name):
    events = stream(900)
    produce(redis, name, events[:300])  # Before the model exists.
    replicas[0].create(name, learner="logistic")
    redis.xadd(events_key(name), {"batch": ndjson(events[300:600])})
    replicas[1].many(name, "learn", events[600:])
    wait_for(name, 900, *replicas)
    expected = unbroken(replicas[0], name, events)
    assert [state(replica, name) for replica in replicas] == [expected, expected]
    assert replicas[0].show(name)["lag"] == 0


def test_a_numbered_batch_is_learned_once(replicas, redis, name):
    replicas[0].create(name, learner="logistic")
    events = stream(30)
    for seq in (0, 0, 10):
        entry = {"batch": ndjson(events[seq : seq + 20]), "producer": "p", "seq": seq}
        redis.xadd(events_key(name), entry)
    wait_for(name, 30, *replicas)
    assert replicas[0].show(name)["duplicates"] == 30


def test_each_prediction_is_published_once_as_it_was_served(replicas, redis, name):
    one, other = replicas
    one.create(name, learner="logistic")
    one.many(name, "learn", stream(100, seed=1))
    questions = asked(stream(60))
    produce(redis, name, questions[:30])
    one.one(name, "predict", x=PROBE, id="over-http")
    redis.xadd(events_key(name), {"batch": ndjson([*questions[30:], {"x": 1, "id": "bad"}])})
    eventually(lambda: other.show(name)["waiting"] == 61)
    other.kill()
    other.start()
    served = one.many(name, "predict", questions)["predictions"]
    assert [
        (entry[b"id"], json.loads(entry[b"prediction"]), json.loads(entry[b"probabilities"]))
        for entry in published(redis, name)
    ] == [(b"%d" % i, a["prediction"], a["probabilities"]) for i, a in enumerate(served)]


def test_late_labels_are_scored_as_served_and_the_rest_expire(replicas, redis, name):
    one, other = replicas
    events, twin = stream(200), f"{name}-http"
    for model in (name, twin):
        one.create(model, learner="logistic")
    produce(redis, name, asked(events) + answered(events)[::-1])
    one.many(twin, "predict", asked(events))
    one.many(twin, "label", answered(events)[::-1])
    wait_for(name, 200, other)
    assert state(other, name) == state(one, twin)

    one.create(brief := f"{name}-brief", labels={"wait_seconds": 0.1, "default": False})
    produce(redis, brief, asked(events))
    wait_for(brief, 200, *replicas)
    assert other.show(brief)["labels"]["defaulted"] == 200


def test_producers_events_get_their_time_from_the_next_entry_not_the_last(replicas, redis, name):
    one, other = replicas
    one.create(name, learner="logistic")
    generation, long_ago = redis.hget(keys.MODELS, name).decode(), time.time() - 3600
    prediction = entries.events("predict", ndjson([{"x": PROBE, "id": "e1"}]))
    redis.xadd(events_key(name), entries.signed(prediction, generation, long_ago))
    produce(redis, name, [{"id": "e1", "y": 1}, {"id": "bad"}])
    delays = eventually(lambda: metrics(other, name).get("labels", {}).get("delay_seconds"))
    (point,), (reject,) = (
        other.show(name, "history")["points"],
        other.show(name, "rejects")["rejects"],
    )
    assert delays["max"] >= 3600
    assert point["time"] == reject["time"] >= long_ago + 3600


def test_a_far_future_id_moves_no_clock(replicas, redis, name):
    one, _ = replicas
    one.create(name, labels={"wait_seconds": 3600})
    one.one(name, "predict", x=PROBE, id="early")
    redis.xadd(events_key(name), {"x": "{}", "y": 1}, id=f"{2**63}-0")
    assert one.one(name, "label", id="early", y=1)["status"] == "learned"
    wait_for(name, 2, *replicas)


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"x": "{", "y": 1}, "x: is not JSON"),
        ({"x": b'{"a": "\xff"}', "y": 1}, "x: is not JSON in UTF-8"),
        ({"x": "{}", "y": 2}, "y: "),
        ({"price": 3, "y": 1}, "features go inside x"),
        ({"x": "{}"}, "y, id: both missing"),
        ({"batch": "{}", "seq": 1}, "producer, seq: send both"),
        ({"command": "rollback", "arguments": "{}"}, "an event has only"),
        ({"generation": "guess", "time": 9e9}, "batch: "),
    ],
)
def test_a_bad_entry_is_rejected_with_a_reason_and_blocks_nothing(
    replicas, redis, name, entry, reason
):
    replicas[0].create(name, learner="logistic")
    redis.xadd(events_key(name), entry)
    produce(redis, name, stream(1))
    wait_for(name, 1, *replicas)
    (reject,) = replicas[1].show(name, "rejects")["rejects"]
    assert reason in reject["error"]


def test_no_entry_stops_a_model(replicas, redis, name):
    shown = replicas[0].create(name, learner="logistic")["generation"]
    rng = random.Random(0)
    names = [
        "x",
        "x",
        "x",
        "y",
        "y",
        "id",
        "weight",
        "batch",
        "producer",
        "seq",
        "generation",
        "time",
        "command",
        "verb",
        "arrow",
    ]
    values = [b"", b"\xff", b"1", b"-1", b"1e999", b"NaN", b"null", b"[" * 5000, b"9" * 5000]
    values += [b'{"a": 1}', b'{"a": 1}', b'"\\ud800"', b'{"x": {}, "y": []}', b"{}\n\n[]", shown]
    with redis.pipeline(transaction=False) as pipeline:
        for _ in range(3000):
            pairs = [(rng.choice(names), rng.choice(values)) for _ in range(rng.randint(1, 3))]
            pipeline.execute_command("XADD", events_key(name), "*", *sum(pairs, ()))
        pipeline.execute()
    reports = []
    for replica in replicas:
        replica.one(name, "learn", x=PROBE, y=1, id="last")
        reports.append(replica.show(name))
    assert reports[0]["rejected"] == reports[1]["rejected"] > 2000


def test_the_documented_acl_lets_a_producer_do_its_job_and_no_more(replicas, redis, name):
    lines = (ROOT / "docs/redis.md").read_text().splitlines()
    rule = next(line for line in lines if line.startswith("ACL SETUSER producer"))
    redis.execute_command(*rule.replace("{clicks}", f"{{{name}}}").split())
    replicas[0].create(name)
    with redis.client() as producer:
        producer.auth("PASSWORD", "producer")
        producer.xadd(events_key(name), {"x": "{}", "id": "e1"})
        assert producer.xread({predictions_key(name): 0}, block=30_000)
        for command in (
            ("XREAD", "STREAMS", events_key(name), 0),
            ("XRANGE", events_key(name), "-", "+"),
            ("HGETALL", keys.MODELS),
            ("XADD", predictions_key(name), "*", "id", "e2"),
        ):
            with pytest.raises(NoPermissionError):
                producer.execute_command(*command)
        producer.connection.disconnect()
