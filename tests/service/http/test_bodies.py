"""Bodies as people send them, bad ones, and the limits."""

import asyncio
import codecs
import contextlib
import json
import socket

import pytest

from service.errors import Refusal
from service.http import bodies
from tests.servers import NDJSON, eventually, ndjson
from tests.service.model.support import stream

GOOD = b'{"x": {"a": 1}, "y": 1}'


def nested(depth):
    return b'{"y": 1, "x": %b1%b}' % (b'{"a":' * depth, b"}" * depth)


BAD = {
    "is not JSON": b'{"x": {"a": 1}, "y"',
    "UTF-8": b'{"x": {"a": "\xe9"}, "y": 1}',
    "must be an object": b"[1]",
    "features go inside x": b'{"a": 1, "y": 1}',
    "x: missing": b'{"y": 1}',
    "y: missing": b'{"x": {"a": 1}}',
    "not one of this model's classes": b'{"x": {"a": 1}, "y": 2}',
    "x.a: is infinite": b'{"x": {"a": Infinity}, "y": 1}',
    "weight:": b'{"x": {"a": 1}, "y": 1, "weight": -1}',
    "id:": b'{"x": {"a": 1}, "y": 1, "id": 1.5}',
    "nested more than 32": nested(33),
    "20,000 features": json.dumps({"x": {"v": [1] * 20_001}, "y": 1}).encode(),
}


def learn(server, name, body, **options):
    return server.post(f"/models/{name}/learn", content=body, **options)


def test_a_bad_event_is_refused_with_its_cause_and_teaches_nothing(server, name):
    server.create(name)
    for cause, body in BAD.items():
        response = learn(server, name, body)
        assert response.status_code == 422
        assert cause in response.json()["detail"]
    assert server.call("GET", f"/models/{name}")["features"] == server.show(name)["events"] == 0
    rejects = server.show(name, "rejects")
    assert rejects["total"] == len(BAD)
    assert rejects["rejects"][-1]["event"] == BAD["is not JSON"].decode()


def test_bad_lines_stop_no_others(server, name):
    server.create(name)
    huge = json.dumps({"x": {"a": "a" * 2**20}, "y": 1}).encode()
    bad = {**BAD, "over 1 MiB": huge}
    body = b"".join(b"%b\n\n%b\n" % (line, GOOD) for line in bad.values())
    receipt = learn(server, name, body, headers=NDJSON, params={"predictions": True}).json()
    assert (receipt["learned"], len(receipt["predictions"])) == (len(bad), 2 * len(bad))
    for i, (cause, reject) in enumerate(zip(bad, receipt["rejected"], strict=True)):
        assert (reject["line"], cause in reject["error"]) == (3 * i + 1, True)
    assert learn(server, name, b"\n".join(BAD.values()), headers=NDJSON).status_code == 422


def test_events_at_the_limits_are_learned(server, name):
    server.create(name, learner="logistic")
    assert learn(server, name, nested(32)).status_code == 200
    assert server.one(name, "learn", x={"v": [1] * 20_000}, y=1, id="i" * 256)


def test_the_class_past_the_limit_is_rejected(server, name):
    server.create(name, "multiclass", learner="perceptron")
    receipt = server.many(name, "learn", [{"x": {}, "y": i} for i in [*range(1001), 5]])
    assert (receipt["learned"], [r["line"] for r in receipt["rejected"]]) == (1001, [1001])


def test_a_file_as_people_save_it_is_learned_like_a_clean_one(server, name):
    clean = ndjson(stream(40))
    files = [
        clean,
        codecs.BOM_UTF8 + clean.replace(b"\n", b"\r\n") + b"\r\n",
        b"\n \n" + clean.replace(b"\n", b" \n\t\r\n  ") + b"\n\n",
        iter([clean[:100], clean[100:]]),
    ]
    reports = []
    for i, body in enumerate(files):
        server.create(f"{name}-{i}")
        headers = {"content-type": "Application/X-NDJSON; charset=utf-8"}
        receipt = learn(server, f"{name}-{i}", body, headers=headers).json()
        assert receipt == {"learned": 40, "duplicates": 0, "rejected": []}
        reports.append(server.show(f"{name}-{i}"))
    assert reports == [reports[0]] * len(files)


@pytest.mark.parametrize("route", ["learn", "predict", "explain"])
def test_one_event_is_json_whatever_curl_calls_it(server, name, route):
    form = {"content-type": "application/x-www-form-urlencoded"}
    assert server.put(f"/models/{name}", content='{"task": "binary"}', headers=form).is_success
    body = codecs.BOM_UTF8 + json.dumps(json.loads(GOOD), indent=2).encode() + b"\r\n"
    reply = server.call("POST", f"/models/{name}/{route}", content=body, headers=form)
    assert "prediction" in reply


def test_many_events_sent_as_one_are_told_the_media_type(server, name):
    server.create(name)
    assert "application/x-ndjson" in learn(server, name, GOOD + b"\n" + GOOD).json()["detail"]


def test_a_producers_repeats_are_skipped_however_they_are_cut(server, name):
    events, unbroken = stream(100), f"{name}-unbroken"
    server.create(name, max_ids=1)
    server.create(unbroken)
    server.many(unbroken, "learn", events)
    receipts = [
        server.many(name, "learn", events[start:stop], producer="app", seq=start)
        for start, stop in [(0, 60), (0, 10), (40, 100)]
    ]
    assert [(r["learned"], r["duplicates"]) for r in receipts] == [(60, 0), (0, 10), (40, 20)]
    assert server.show(name)["lifetime"] == server.show(unbroken)["lifetime"]
    for query in ("producer=app", "seq=1", "producer=app&seq=-1", "prodcuer=app&seq=1"):
        assert learn(server, name, GOOD, headers=NDJSON, params=query).status_code == 422


@contextlib.contextmanager
def announcing(server, name, size):
    """Promise so large a body, send none of it, and give the server's first status."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(
            f"POST /models/{name}/learn HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            f"Content-Type: application/x-ndjson\r\nContent-Length: {size}\r\n\r\n".encode()
        )
        yield int(connection.recv(100).split()[1])


def test_too_large_a_body_is_refused_before_it_is_sent(server, name):
    server.create(name)
    with announcing(server, name, 2**26 + 1) as status:
        assert status == 413
    assert learn(server, name, b" " * 2**20 + GOOD).status_code == 413
    assert learn(server, name, iter([b" " * 2**20, GOOD])).status_code == 413


def test_overload_turns_large_requests_away_and_passes(server, name):
    def bulk():
        return learn(server, name, GOOD + b" " * 100_000, headers=NDJSON)

    server.create(name)
    with contextlib.ExitStack() as connections:
        for _ in range(4):
            assert connections.enter_context(announcing(server, name, 2**26 - 1000)) == 100
        refused = bulk()
        assert (refused.status_code, "retry-after" in refused.headers) == (429, True)
        assert learn(server, name, GOOD).status_code == 200
    eventually(lambda: bulk().status_code == 200)


def test_a_large_body_that_never_begins_is_given_up(monkeypatch):
    monkeypatch.setattr(bodies, "_STALL_SECONDS", 0.01)
    reading = bodies.read(asyncio.Queue().get, bodies.MAX_REQUEST_BYTES)
    with pytest.raises(Refusal, match="no more of the body"):
        asyncio.run(asyncio.wait_for(reading, 30))
