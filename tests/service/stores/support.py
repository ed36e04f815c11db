"""What the tests of replicas and faults share."""

import contextlib
import json
import signal

from tests.redis_servers import events_key, predictions_key
from tests.servers import eventually

PROBE = {"a": 0.3, "b": 0.2}


def fields(event):
    return {key: value if key == "id" else json.dumps(value) for key, value in event.items()}


def produce(redis, name, events, **options):
    """One entry for each event."""
    with redis.pipeline(transaction=False) as pipeline:
        for event in events:
            pipeline.xadd(events_key(name), fields(event), **options)
        return pipeline.execute()


def published(redis, name):
    return [entry for _, entry in redis.xrange(predictions_key(name))]


def metrics(server, name):
    """Empty while the server lacks the model."""
    response = server.get(f"/models/{name}/metrics")
    return response.json() if response.is_success else {}


def wait_for(name, count, *servers):
    for server in servers:
        try:
            eventually(lambda server=server: metrics(server, name).get("events") == count)
        except AssertionError:
            raise AssertionError((count, metrics(server, name), server.output())) from None


def state(server, name):
    report = server.show(name)
    return report["lifetime"], report["window"], server.one(name, "predict", x=PROBE)


def unbroken(server, name, events):
    """The state of a model that has learned just these."""
    server.create(twin := f"{name}-unbroken", learner="logistic")
    server.many(twin, "learn", events)
    return state(server, twin)


def gaps(server, name):
    return [(gap["cause"], gap["entries"]) for gap in server.show(name)["gaps"]]


def status(server):
    return server.call("GET", "/readyz")["status"]


def accepts(server, name, **event):
    response = server.post(f"/models/{name}/learn", json=event)
    assert response.status_code in (200, 503), response.text
    return response.is_success


@contextlib.contextmanager
def paused(*servers):
    for server in servers:
        server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for server in servers:
            server.process.send_signal(signal.SIGCONT)
