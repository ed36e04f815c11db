import inspect
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import headrace
from headrace import AsyncClient, Client
from tests.servers import ROOT, Server, free_port

EVENTS = [({"n": i % 7, "c": f"c{i % 3}"}, i % 7 > 3) for i in range(1000)]


@pytest.fixture
def client(connect, server, name):
    server.create(name, learner="logistic")
    return connect(server.url)


def test_it_imports_nothing_heavy():
    heavy = ["numba", "river", "numpy", "pyarrow", "redis", "aiohttp", "asyncio", "service"]
    code = f"import sys, headrace; headrace.Client(); print(sys.modules.keys() & {heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"


def test_both_clients_have_the_same_calls():
    def calls(kind):
        return {n: inspect.signature(getattr(kind, n)) for n in dir(kind) if not n.startswith("_")}

    assert calls(Client) == calls(AsyncClient)


def test_predict_learn_and_label(client, name):
    assert client.learn(name, {"a": 1}, True, weight=2)["status"] == "learned"
    answer = client.predict(name, {"a": 1}, id=7)
    assert answer["prediction"] is True and answer["probabilities"]["true"] > 0.5
    assert [query["id"] for query in client.queries(name)] == ["7"]
    assert [client.label(name, 7, False) for _ in range(2)] == ["learned", "duplicate"]
    assert client.learn(name, {"a": 1}, True, id=7)["status"] == "duplicate"
    assert client.metrics(name)["events"] == 2


def test_numpy_pandas_and_datetime_values_are_taken_as_they_come(client, name):
    moment = datetime(2024, 5, 6, 7, 8)
    pairs = {
        "float": (np.float32(0.5), 0.5),
        "double": (np.float64(0.25), 0.25),
        "int": (np.int8(3), 3),
        "bool": (np.True_, True),
        "text": (np.str_("red"), "red"),
        "vector": (np.array([1.0, math.nan]), [1.0, None]),
        "decimal": (Decimal("1.5"), 1.5),
        "date": (date(2024, 5, 6), "2024-05-06"),
        "moment": (moment, moment.isoformat()),
        "stamp": (pd.Timestamp(moment), moment.isoformat()),
        "nanos": (np.datetime64(moment, "ns"), moment.isoformat()),
        "row": (pd.Series({"a": 1.5, 2: 2.5}), {"a": 1.5, "2": 2.5}),
    }
    missing = [math.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT")]
    pairs |= {f"missing{i}": (value, None) for i, value in enumerate(missing)}
    odd, plain = ({key: pair[side] for key, pair in pairs.items()} for side in (0, 1))
    client.learn(name, odd, np.True_, id=np.int64(1))
    client.learn(name, plain, True)
    assert client.describe(name)["features"] == 20
    assert client.explain(name, odd) == client.explain(name, plain)
    with pytest.raises(headrace.Invalid, match=r"x\.a: is infinite"):
        client.learn(name, odd | {"a": np.float32("inf")}, True)


def test_the_model_routes(client, name):
    client.add_challenger(name, "other", {"kind": "logistic", "l2": 0.01})
    client.add_challenger(name, "spare", "perceptron")
    client.remove_challenger(name, "spare")
    client.learn_many(name, EVENTS)
    version, weights = client.save_version(name), client.weights(name, limit=2)
    assert client.promote(name, "other")["champion"] == "other"
    assert client.weights(name, limit=2) != weights
    client.rollback(name, version)
    assert client.weights(name, limit=2) == weights
    assert version in [v["version"] for v in client.versions(name)]
    assert client.history(name)["points"] and client.curves(name) and "alarms" in client.drift(name)

    client.import_model(f"{name}-copy", client.export_model(name))
    client.delete(name)
    assert [m["name"] for m in client.models() if name in m["name"]] == [f"{name}-copy"]
    assert client.weights(f"{name}-copy", limit=2) == weights


def test_errors_carry_the_servers_reason(client, name):
    with pytest.raises(headrace.Invalid, match="not one of this model's classes") as caught:
        client.learn(name, {"a": 1}, "maybe")
    assert caught.value.status == 422 and client.rejects(name)["total"] == 1
    with pytest.raises(headrace.NotFound, match="nobody"):
        client.delete("nobody")
    with pytest.raises(headrace.Conflict, match="exists"):
        client.create(name, "regression")
    with pytest.raises(ValueError, match="not a name"):
        client.remove_challenger(name, "..")


def test_bulk_equals_one_by_one_and_numbers_lines_across_chunks(client, server, name):
    events = [
        {"x": x, "y": "maybe" if i == 700 or i < 256 else y} for i, (x, y) in enumerate(EVENTS)
    ]
    server.create(f"{name}-whole", learner="logistic")
    whole = server.many(f"{name}-whole", "learn", events, predictions="true")
    assert client.learn_many(name, iter(events), predictions=True) == whole
    assert whole["rejected"][-1]["line"] == 701
    with pytest.raises(headrace.Invalid, match="every event was rejected"):
        client.learn_many(name, events[:3])
    assert client.learn_many(name, []) == {"learned": 0, "duplicates": 0, "rejected": []}


def test_bulk_predictions_wait_for_bulk_labels(client, name):
    assert len(client.predict_many(name, [{"x": 1, "y": 2}, {"x": {"a": 1}}])["predictions"]) == 2
    client.predict_many(name, [(x, i) for i, (x, _) in enumerate(EVENTS)])
    receipt = client.label_many(name, [(i + 1, y) for i, (_, y) in enumerate(EVENTS)])
    assert (receipt["learned"], receipt["waiting"]) == (999, 1)


def test_a_named_producer_can_start_again(client, name):
    client.learn_many(name, EVENTS[:300], producer="backfill")
    receipt = client.learn_many(name, EVENTS, producer="backfill")
    assert (receipt["learned"], receipt["duplicates"]) == (700, 300)
    assert [client.learn_many(name, EVENTS)["learned"] for _ in range(2)] == [1000, 1000]


def test_a_lost_reply_is_retried_and_nothing_is_learned_twice(connect, server, relay, name):
    server.create(name, learner="logistic")
    client = connect(relay.url)
    frame = pd.DataFrame([x | {"y": y} for x, y in EVENTS])
    relay.lose = 2
    assert client.learn(name, {"n": 1}, True)["status"] == "learned"
    for events in (EVENTS, frame):
        relay.lose = 2
        client.learn_many(name, events)
    metrics = server.show(name)
    assert (metrics["events"], metrics["duplicates"]) == (2001, 2 + 4 * 256)


def test_a_command_whose_reply_is_lost_is_not_done_twice(connect, server, relay, name):
    server.create(name, learner="logistic")
    client = connect(relay.url)
    for command in (lambda: client.save_version(name), lambda: client.rollback(name, 1)):
        relay.lose = 1
        with pytest.raises(headrace.Uncertain, match="may have been done"):
            command()
    assert [v["reason"] for v in client.versions(name)] == ["manual", "rollback"]


def test_a_server_that_stays_down_is_named(connect):
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(headrace.Unavailable, match=url) as caught:
        connect(url, retry_seconds=0.05).save_version("any")
    assert not isinstance(caught.value, headrace.Uncertain)


def test_threads_share_a_client(server, name):
    server.create(name, learner="logistic")
    with Client(server.url, "") as client, ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda _: client.learn_many(name, EVENTS[:300]), range(24)))
    assert {receipt["learned"] for receipt in receipts} == {300}


def test_calls_carry_the_token_and_ride_out_a_restart(tmp_path, monkeypatch):
    with Server("--data", tmp_path, env={"HEADRACE_TOKEN": "a-token-for-tests"}) as server:
        with pytest.raises(headrace.Unauthorized), Client(server.url, "wrong") as stranger:
            stranger.models()
        monkeypatch.setenv("HEADRACE_URL", server.url)
        monkeypatch.setenv("HEADRACE_TOKEN", "a-token-for-tests")
        with Client(retry_seconds=120) as client:
            client.create("m", "binary", learner="logistic")
            client.learn_many("m", EVENTS)
            server.kill()
            server.launch()
            client.learn("m", *EVENTS[0])
            assert client.metrics("m")["events"] == 1001
