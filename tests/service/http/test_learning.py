"""Predict, learn and label, and the controls, as a caller meets them."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from river import datasets, linear_model, metrics, optim, preprocessing

from tests.servers import eventually
from tests.service.model.support import stream

X = {"a": 1.0}


def test_the_perceptron_ends_li_hangs_example_as_the_book_does(server, name):
    server.create(name, learner="perceptron", features={"scale": "none"})
    for a, b, y in [(3, 3, 1), (4, 3, 1), (1, 1, -1)] * 8:
        server.one(name, "learn", x={"a": a, "b": b}, y=y)
    weights = server.show(name, "weights")
    assert (weights["intercept"], weights["weights"]) == (-3, {"a": 1, "b": 1})


def test_sgd_with_standard_scaling_equals_river(server, name):
    theirs = preprocessing.StandardScaler() | linear_model.LogisticRegression(optim.SGD(0.005))
    chances, accuracy, f1 = [], metrics.Accuracy(), metrics.F1()
    for x, y in datasets.Phishing():
        chances.append(theirs.predict_proba_one(x)[True])
        accuracy.update(y, chances[-1] > 0.5)
        f1.update(y, chances[-1] > 0.5)
        theirs.learn_one(x, y)

    learner = {"kind": "logistic", "optimizer": "sgd", "rate": 0.005, "intercept_rate": 0.01}
    server.create(name, learner=learner, features={"scale": "standard"})
    events = [{"x": x, "y": y} for x, y in datasets.Phishing()]
    told = server.many(name, "learn", events, predictions=True)["predictions"]
    assert [reply["probabilities"]["true"] for reply in told] == pytest.approx(chances, abs=1e-9)
    ours = server.show(name)["lifetime"]
    assert (ours["accuracy"], ours["f1"]) == pytest.approx((accuracy.get(), f1.get()))


def test_undefined_metrics_are_null(server, name):
    server.create(name)
    empty = server.show(name)["lifetime"]
    assert {value for key, value in empty.items() if key != "confusion"} == {None}
    server.one(name, "learn", x=X, y=True)
    window = server.show(name)["window"]
    assert window["auc"] is None
    assert window["log_loss"] > 0


def test_one_request_equals_a_hundred(server, name):
    events, single = stream(100), f"{name}-single"
    server.create(name)
    server.create(single)
    together = server.many(name, "learn", events, predictions=True)["predictions"]
    assert together == [server.one(single, "learn", **event) for event in events]
    assert server.show(name) == server.show(single)


def test_labels_in_any_order_are_learned_once_and_scored_as_served(server, name):
    server.create(name, "regression")
    server.many(name, "learn", [{"x": {"a": i}, "y": 2 * i} for i in range(10)])
    errors = 10 * server.show(name)["lifetime"]["mae"]
    served = [server.one(name, "predict", x={"a": a}, id=id) for a, id in [(1, "A"), (5, "B")]]
    statuses = [server.one(name, "label", id=id, y=100)["status"] for id in "BAAC"]
    served.append(server.one(name, "predict", x={"a": 9}, id="C"))

    assert statuses == ["learned", "learned", "duplicate", "waiting"]
    errors += sum(abs(100 - reply["prediction"]) for reply in served)
    report = server.show(name)
    assert (report["events"], report["lifetime"]["mae"]) == (13, pytest.approx(errors / 13))


def test_eight_clients_lose_nothing_and_each_gets_its_own_replies(server, name):
    def client(own):
        events = [{"x": X, "y": "?" if i == own else 1, "id": f"{own}.{i}"} for i in range(26)]
        return [server.post(f"/models/{name}/learn", json=e).status_code for e in events]

    server.create(name)
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(client, range(8)))
    assert statuses == [[422 if i == own else 200 for i in range(26)] for own in range(8)]
    assert server.show(name)["events"] == 200


def test_an_integer_id_is_its_digits(server, name):
    server.create(name)
    assert server.one(name, "learn", x=X, y=1, id=7)["status"] == "learned"
    assert server.one(name, "learn", x=X, y=1, id="7")["status"] == "duplicate"


def test_waits_close_on_an_idle_server(server, name):
    server.create(name, labels={"wait_seconds": 0.05, "default": False})
    server.one(name, "predict", x=X, id=1)
    eventually(lambda: server.show(name)["labels"]["defaulted"] == 1)
    assert server.one(name, "label", id=1, y=True) == {"status": "expired"}


def test_predictions_without_ids_change_nothing(server, name):
    server.create(name)
    server.many(name, "learn", stream(50))
    before = server.get(f"/models/{name}/export").content
    server.many(name, "predict", [{"x": {f"new{i}": i, "a": 1e6}} for i in range(1000)])
    server.one(name, "predict", x={"other": "word"})
    server.one(name, "explain", x={"other": "word"})
    assert server.get(f"/models/{name}/export").content == before


def test_a_poisoned_model_rolls_back_bit_for_bit(server, name):
    server.create(name, learner="logistic")
    server.many(name, "learn", stream(1000))
    probes = [{"x": event["x"]} for event in stream(50, seed=1)]
    good, version = server.many(name, "predict", probes), server.one(name, "versions")["version"]
    server.many(name, "learn", stream(3000, flipped=1))
    assert server.many(name, "predict", probes) != good
    assert len(server.show(name, "drift")["alarms"]) == 1
    server.one(name, "rollback", version=version)
    assert server.many(name, "predict", probes) == good
    kept = server.show(name, "versions")["versions"]
    assert [version["reason"] for version in kept] == ["manual", "rollback"]


def test_challengers_come_go_and_are_promoted(server, name):
    server.create(name, learner="logistic")
    path = f"/models/{name}/challengers"
    bodies = ["svm", {"kind": "svm"}, "perceptron", "linear", {"kind": "svm", "rat": 1}]
    codes = [server.put(f"{path}/fast", json=body).status_code for body in bodies]
    assert codes == [201, 200, 409, 422, 422]
    server.one(name, "promote", challenger="fast")
    assert server.one(name, "predict", x=X)["probabilities"] is None
    assert [server.delete(f"{path}/original").status_code for _ in range(2)] == [204, 404]
    spec = server.call("GET", f"/models/{name}")["spec"]
    assert (spec["learner"]["kind"], spec["challengers"]) == ("svm", {})
