"""Learners hosted from River, through a real server."""

import pickle
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from learners.contract import Pickled
from service.errors import Invalid
from service.snapshots import archive, codec
from tests.learners.support import stream
from tests.servers import Server, eventually

EVENTS = [{"x": x, "y": y} for x, y, _ in stream("binary", 900)]
PROBES = [{"x": event["x"]} for event in EVENTS[:20]]
SECRET = "the secret of these tests"


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture(scope="module")
def signer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signer")
    with Server("--data", folder, env={"HEADRACE_SECRET": SECRET}) as running:
        yield running


def answers(server, name):
    return server.many(name, "predict", PROBES)["predictions"]


def export(server, name):
    server.create(name, learner="tree")
    server.many(name, "learn", EVENTS[:300])
    return server.get(f"/models/{name}/export").content


def test_a_hosted_model_survives_kill_9_and_needs_its_secret(server, name, tmp_path):
    spec = {"learner": "forest", "challengers": {"near": "knn", "bayes": "naive_bayes"}}
    server.create(name, **spec)
    server.many(name, "learn", EVENTS)
    with Server("--data", tmp_path, "--snapshot-bytes", 20_000) as own:
        assert stat.S_IMODE((tmp_path / "secret").stat().st_mode) == 0o600
        own.create(name, **spec)
        own.create("native")
        own.many(name, "learn", EVENTS[:300])
        version, saved = own.one(name, "versions")["version"], answers(own, name)
        own.many(name, "learn", EVENTS[300:600])
        own.many(name, "learn", EVENTS[600:620])
        own.kill()
        own.start()
        own.many(name, "learn", EVENTS[620:])
        assert answers(own, name) == answers(server, name) != saved
        assert own.show(name)["challengers"] == server.show(name)["challengers"]
        own.one(name, "rollback", version=version)
        assert answers(own, name) == saved

        own.kill()
        own.env["HEADRACE_SECRET"] = SECRET
        own.start()
        refusal = own.post(f"/models/{name}/predict", json=PROBES[0])
        assert refusal.status_code == 503
        assert "HEADRACE_SECRET" in refusal.json()["detail"]
        assert own.one("native", "predict", x={})["prediction"] is False


def test_an_export_opens_under_its_own_secret_alone(server, signer, name):
    file = export(signer, name)
    signer.call("PUT", f"/models/{name}-copy/import", content=file)
    assert answers(signer, f"{name}-copy") == answers(signer, name)
    refusal = server.put(f"/models/{name}/import", content=file)
    assert refusal.status_code == 422
    assert "HEADRACE_SECRET" in refusal.json()["detail"]


@pytest.mark.parametrize("how", ["foreign", "tampered", "unsigned", "signed"])
@pytest.mark.parametrize("place", ["champion", "version"])
def test_pickled_bytes_are_opened_only_when_signed(signer, name, tmp_path, monkeypatch, how, place):
    export(signer, name)
    version = signer.one(name, "versions")["version"]
    file, secret = signer.get(f"/models/{name}/export").content, SECRET.encode()
    saved = codec.decode(*archive.unpack(file), secret)
    part = saved["controls"]["versions"]["learners"][0]
    part.names = ()
    learner = part.tree if place == "version" else saved["lineup"]["champion"]["learner"]
    state, trap = learner["state"]["learner"], pickle.dumps(Trap(tmp_path / "opened"))
    original, sign = state["pickled"], codec.signing.signature
    state["pickled"] = trap if how == "unsigned" else Pickled(trap)
    forged = {"foreign": sign(trap, b"another secret"), "tampered": sign(original, secret)}
    if how in forged:
        monkeypatch.setattr(
            codec.signing, "signature", lambda s, key: forged[how] if s == trap else sign(s, key)
        )

    file = archive.pack(codec.encode(saved, (), secret))
    reply = signer.put(f"/models/{name}-copy/import", content=file)
    if reply.is_success:
        reply = signer.post(f"/models/{name}-copy/rollback", json={"version": version})
    assert not reply.is_success
    assert (tmp_path / "opened").exists() == (how == "signed")
    assert how not in forged or "HEADRACE_SECRET" in reply.json()["detail"]


def test_without_a_secret_pickled_state_is_neither_written_nor_read():
    tree = {"state": Pickled(bytes(3 << 20))}
    with pytest.raises(Invalid, match="HEADRACE_SECRET"):
        codec.encode(tree)
    snapshot = codec.encode(tree, (), b"secret")
    assert codec.decode(snapshot.head, snapshot.parts, b"secret") == tree
    with pytest.raises(codec.Unreadable, match="HEADRACE_SECRET"):
        codec.decode(snapshot.head, snapshot.parts)


def test_other_models_answer_while_a_slow_forest_learns(server, name):
    server.create(name, learner={"kind": "forest", "n_models": 30})
    server.create(f"{name}-other")
    events, progress = EVENTS * 3, set()
    with ThreadPoolExecutor() as pool:
        learning = pool.submit(server.many, name, "learn", events)
        eventually(lambda: server.show(name)["events"])
        while not learning.done():
            server.one(f"{name}-other", "learn", **EVENTS[0])
            progress.add(server.show(name)["events"])
    assert learning.result()["learned"] == len(events)
    assert len(progress - {len(events)}) > 3


def test_a_single_prediction_of_least_squares_has_an_interval(server, name):
    server.create(name, "regression", learner="least_squares")
    assert server.one(name, "predict", x={"a": 1})["interval"] is None
    server.many(name, "learn", [{"x": x, "y": y} for x, y, _ in stream("regression", 200)])
    reply = server.one(name, "predict", x={"a": 1})
    low, high = reply["interval"]
    assert low < reply["prediction"] < high < low + 20
    assert server.one(name, "predict", x={"a": 1}, id="e1")["interval"] == [low, high]
