"""What a server on the embedded store keeps through stops, kills, damage and a full disk."""

import contextlib
import resource
import signal
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest
from msgspec import msgpack

from service.events import entries
from service.snapshots import codec
from tests.servers import NDJSON, Server, eventually, ndjson
from tests.service.model.support import stream

SNAPSHOT_BYTES = 100_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("durable")


@pytest.fixture(scope="module")
def own(folder):
    """A server that a test may stop, if it leaves it running."""
    with Server("--data", folder, "--snapshot-bytes", SNAPSHOT_BYTES) as running:
        yield running


@contextlib.contextmanager
def database(folder):
    with contextlib.closing(sqlite3.connect(folder / "headrace.db")) as db, db:
        yield db


def generation_of(folder, name):
    with database(folder) as db:
        return db.execute("SELECT generation FROM models WHERE name = ?", [name]).fetchone()[0]


def state(server, name):
    report = server.show(name)
    answer = server.one(name, "predict", x={"a": 0.3, "b": 0.2})
    return report["events"], report["lifetime"], report["window"], answer


def unbroken(server, name, events):
    server.create(f"{name}-unbroken")
    server.many(f"{name}-unbroken", "learn", events)
    return state(server, f"{name}-unbroken")


def test_after_kill_9_a_resend_is_learned_once(own, name):
    events = [event | {"id": i} for i, event in enumerate(stream(5000))]
    acknowledged = []

    def send():
        with contextlib.suppress(httpx.TransportError):
            for start in range(0, len(events), 20):
                acknowledged.append(own.many(name, "learn", events[start : start + 20])["learned"])

    own.create(name)
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        eventually(lambda: sum(acknowledged) >= 2000)
        own.kill()
        sending.result()
    own.start()
    kept = own.show(name)["events"]
    assert sum(acknowledged) <= kept <= sum(acknowledged) + 20
    assert own.many(name, "learn", events)["duplicates"] == kept
    assert state(own, name) == unbroken(own, name, events)


def test_sigterm_answers_what_is_under_way_and_a_restart_goes_on_unbroken(own, name):
    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", own.port))

    def body_around_the_signal():
        yield ndjson(events[:100]) + b"\n"
        own.show(name)  # By its reply, the server has begun on the earlier request.
        own.process.send_signal(signal.SIGTERM)
        eventually(refuses_connections)
        yield ndjson(events[100:200])

    events = stream(400)
    own.create(name)
    path = f"/models/{name}/learn"
    assert (
        own.call("POST", path, content=body_around_the_signal(), headers=NDJSON)["learned"] == 200
    )
    assert own.process.wait(60) == 0
    own.start().many(name, "learn", events[200:])
    assert state(own, name) == unbroken(own, name, events)


def test_a_second_server_on_the_folder_is_refused(own, folder):
    second = Server("--data", folder)
    with contextlib.ExitStack() as stack:
        stack.push(second.launch())
        assert second.process.wait(60) == 1
        assert "another server is already using" in second.output()
    assert own.is_ready()


def test_a_full_disk_refuses_writes_loses_nothing_and_recovers(own, name):
    events, limit = stream(300), resource.prlimit(own.process.pid, resource.RLIMIT_FSIZE)
    own.create(name)
    own.many(name, "learn", events[:100])
    before = state(own, name)
    resource.prlimit(own.process.pid, resource.RLIMIT_FSIZE, (1 << 14, limit[1]))
    try:
        refused = [
            own.post(f"/models/{name}/learn", json=events[100]),
            own.post(f"/models/{name}/learn", content=ndjson(events[100:]), headers=NDJSON),
            own.put(f"/models/{name}-new", json={"task": "binary"}),
            own.delete(f"/models/{name}"),
        ]
        assert state(own, name) == before
    finally:
        resource.prlimit(own.process.pid, resource.RLIMIT_FSIZE, limit)
    assert [response.status_code for response in refused] == [503] * 4
    assert "disk" in refused[0].json()["detail"]
    own.many(name, "learn", events[100:])
    own.kill()
    assert state(own.start(), name) == unbroken(own, name, events)


def test_snapshots_bound_the_log(own, folder, name):
    own.create(name, learner="logistic", check={"events": 0})
    generation = generation_of(folder, name)
    body, sent = ndjson(stream(500)), 0
    while sent < 60 * SNAPSHOT_BYTES:
        own.call("POST", f"/models/{name}/learn", content=body, headers=NDJSON)
        sent += len(body)

    def stored(table, column):
        with database(folder) as db:
            sql = f"SELECT total(length({column})) FROM {table} WHERE generation = ?"
            return db.execute(sql, [generation]).fetchone()[0]

    tables = {"log": "entry", "snapshots": "head", "parts": "content"}
    eventually(lambda: sum(map(stored, tables, tables.values())) < sent / 3)


@pytest.fixture(scope="module")
def damaged(own, folder):
    """Four models with two snapshots each, three of them damaged while the server was down."""
    generations = {}
    for name in ("halved", "future", "crashing", "bystander"):
        own.create(name)
        generations[name] = generation_of(folder, name)
        own.many(name, "learn", stream(3000))
        own.many(name, "learn", stream(100, seed=1))
    before = state(own, "halved")
    assert own.stop() == 0

    def change_newest(db, name, change):
        sql = "SELECT rowid, head FROM snapshots WHERE generation = ? ORDER BY position DESC"
        row, head = db.execute(sql, [generations[name]]).fetchone()
        db.execute("UPDATE snapshots SET head = ? WHERE rowid = ?", [change(head), row])

    with database(folder) as db:
        change_newest(db, "halved", lambda head: head[: len(head) // 2])
        change_newest(db, "future", lambda head: head.replace(b" %d " % codec.FORMAT, b" 99 ", 1))
        entry = entries.signed(entries.command("explode"), generations["crashing"], 1.0)
        sql = "INSERT INTO log (generation, entry) VALUES (?, ?)"
        db.execute(sql, [generations["crashing"], msgpack.encode(entry)])
    return SimpleNamespace(server=own.start(), before=before)


def test_a_snapshot_cut_in_half_gives_way_to_the_previous_one_and_the_log(damaged):
    assert state(damaged.server, "halved") == damaged.before
    assert "halved: a snapshot is damaged" in damaged.server.output()


@pytest.mark.parametrize(("model", "cause"), [("future", "format 99"), ("crashing", "explode")])
def test_what_cannot_be_read_or_applied_stops_that_model_alone(damaged, model, cause):
    server = damaged.server
    for route in ("predict", "learn"):
        response = server.post(f"/models/{model}/{route}", json={"x": {}, "y": 1})
        assert response.status_code == 503
    described = server.call("GET", f"/models/{model}")
    assert (described["state"], cause in described["detail"]) == ("stopped", True)
    readiness = server.call("GET", "/readyz")
    assert (readiness["status"], "has stopped" in readiness["detail"]) == ("degraded", True)
    assert server.one("bystander", "learn", x={}, y=1)["status"] == "learned"
    server.call("DELETE", f"/models/{model}")
    assert server.create(model)["state"] == "serving"
