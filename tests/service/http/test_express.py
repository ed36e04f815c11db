"""The short way through the server gives what the usual way gives."""

import http.client
import json
import socket

import pytest

from benchmarks.load import request


def replies(connection, count):
    """The next replies on a raw connection, as statuses and bodies."""
    file, found = connection.makefile("rb"), []
    for _ in range(count):
        status = int(file.readline().split()[1])
        length = int(http.client.parse_headers(file)["content-length"])
        found.append((status, json.loads(file.read(length))))
    return found


@pytest.mark.parametrize(
    ("verb", "body"),
    [
        ("predict", '{"x": {"a": 1}}'),
        ("predict", '{"x": {"a": Infinity}}'),
        ("predict", '{"x": {"a": 1}, "id": 7}'),
        ("predict", ""),
        ("learn", '{"x": {"a": 1}, "y": 2}'),
        ("learn", "\n"),
        ("label", '{"y": 1}'),
    ],
)
def test_a_chunked_body_gets_the_same_reply(server, name, verb, body):
    server.create(name, learner="logistic")
    short = server.post(f"/models/{name}/{verb}", content=body)
    usual = server.post(f"/models/{name}/{verb}", content=iter([body.encode()]))
    assert (short.status_code, short.json()) == (usual.status_code, usual.json())
    assert short.headers["content-type"] == usual.headers["content-type"]


def test_pipelined_requests_are_answered_in_order_and_see_earlier_writes(server, name):
    server.create(name, learner="logistic")
    path, x = f"/models/{name}", {"a": "b"}
    script = [
        request(f"{path}/predict", {"x": x}),
        request(f"{path}/learn", {"x": x, "y": 1}),
        request(f"{path}/predict", {"x": x}),
        request("/models/absent/predict", {"x": x}),
        request(f"{path}/label", {"id": 1, "y": 1}),
    ]
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.sendall(b"".join(script))
        statuses, (before, learned, after, _, label) = zip(*replies(connection, 5), strict=True)
    assert statuses == (200, 200, 200, 404, 200)
    assert learned == before | {"status": "learned"}
    assert after["probabilities"]["true"] > before["probabilities"]["true"]
    assert label == {"status": "waiting"}


def test_a_request_may_come_a_byte_at_a_time_and_one_cut_short_is_not_learned(server, name):
    server.create(name, learner="logistic")
    message = request(f"/models/{name}/learn", {"x": {"a": 1}, "y": 1})
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in message:
            connection.sendall(bytes([byte]))
        assert replies(connection, 1)[0][0] == 200
        connection.sendall(message[:-1])
    server.one(name, "learn", x={}, y=0)
    assert server.show(name)["events"] == 2
