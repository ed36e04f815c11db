import math

import numpy as np
import pytest

from headrace import Producer
from tests.redis_servers import RedisServer, events_key
from tests.servers import Server, eventually

EVENTS = [({"n": np.int64(i % 7), "gap": math.nan}, "ab"[i % 7 > 3]) for i in range(600)]


@pytest.fixture(scope="module")
def redis():
    with RedisServer() as running:
        yield running


@pytest.fixture(scope="module")
def server(redis):
    with Server("--redis", redis.url) as running:
        yield running


def test_entries_that_arrive_twice_are_learned_once(redis, server, name):
    with Producer(redis.url, name) as producer:
        producer.learn({"n": 1}, "a", weight=2)
        assert [producer.learn_many(iter(EVENTS)) for _ in range(2)] == [600, 600]
    for _, fields in redis.xrange(events_key(name)):
        redis.xadd(events_key(name), fields)
    server.create(name, classes=["a", "b"], learner="logistic")
    eventually(lambda: server.show(name)["duplicates"] == 1201)
    assert server.show(name)["events"] == 1201


def test_predictions_are_read_from_a_position_and_meet_their_labels(redis, server, name):
    server.create(name, classes=["a", "b"], learner="logistic")
    producer = Producer(redis, name)
    producer.learn_many(EVENTS)
    producer.predict({"n": 6}, np.int64(1))
    first = next(producer.predictions(idle_seconds=30))
    assert (first["id"], first["prediction"]) == ("1", "b") and first["probabilities"]["b"] > 0.5
    assert list(producer.predictions(first["position"], idle_seconds=0.01)) == []
    producer.predict({"n": 0}, "second")
    assert next(producer.predictions(first["position"], idle_seconds=30))["prediction"] == "a"
    producer.label(1, "b")
    eventually(lambda: server.show(name)["events"] == 601)


def test_a_missing_label_is_not_sent_as_a_request_for_a_prediction(redis, name):
    with pytest.raises(ValueError, match="y is missing"):
        Producer(redis, name).learn({"n": 1}, math.nan)
    assert not redis.exists(events_key(name))
