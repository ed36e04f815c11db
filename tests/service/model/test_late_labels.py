import numpy as np
import pytest
from river import datasets, evaluate, linear_model, metrics, optim, stream

from service.events import entries
from service.model.ledger import Ledger
from tests.servers import ndjson
from tests.service.model import support
from tests.service.model.support import Fold, answered, asked, replies

X = {"a": 1.0}


def test_served_metrics_equal_rivers_delayed_progressive_validation():
    events = list(datasets.Phishing())

    def delay(x, y):
        return 1 + int(40 * x["is_popular"] + 25 * x["long_url"] + 7 * y)

    theirs = metrics.Accuracy() + metrics.LogLoss()
    river_model = linear_model.LogisticRegression(optim.SGD(0.05), intercept_lr=0.05)
    evaluate.progressive_val_score(events, river_model, theirs, delay=delay)

    learner = {"kind": "logistic", "optimizer": "sgd", "rate": 0.05}
    fold = Fold(learner=learner, features={"scale": "none"})
    schedule = stream.simulate_qa(events, None, delay)
    fold.feed([{"id": i, "x": x} if y is None else {"id": i, "y": y} for i, x, y in schedule])
    ours = fold.metrics()["lifetime"]
    assert [ours["accuracy"], ours["log_loss"]] == pytest.approx(theirs.get(), abs=1e-9)


@pytest.mark.parametrize("room", [10**6, 300], ids=["roomy", "overflowing"])
def test_labelling_only_the_clicks_gives_calibrated_predictions(room):
    rng = np.random.default_rng(0)
    fold = Fold(labels={"wait_seconds": 10, "default": False, "max_waiting": room})
    chances, clicks = [], 0
    for second in range(200):
        ids = range(100 * second, 100 * second + 100)
        told = fold.send({"id": id, "x": {"a": rng.normal(), "ad": f"ad{id % 7}"}} for id in ids)
        chances += [reply["probabilities"]["true"] for reply in told]
        fold.time += 1
        clicks += len(fold.send({"id": id, "y": True} for id in ids if rng.random() < 0.02))
    assert np.mean(chances[3000:]) == pytest.approx(clicks / len(chances), rel=0.1)
    assert bool(fold.metrics()["labels"]["evicted"]) == (room == 300)


def test_every_prediction_and_label_is_accounted_for():
    fold = Fold(labels={"wait_seconds": 60, "max_waiting": 10})
    fold.send({"id": i, "x": X} for i in range(15))
    fold.send({"id": f"stray{i}", "y": 1} for i in range(12))
    fold.wait(30)
    statuses = [reply["status"] for reply in fold.send({"id": i, "y": 1} for i in (0, 5, 6, 6))]
    assert statuses == ["expired", "learned", "learned", "duplicate"]
    fold.wait(30)
    report = fold.metrics()
    assert (report["events"], report["duplicates"]) == (2, 1)
    assert report["labels"] == {
        "waiting": 0,
        "held": 0,
        "early": 0,
        "defaulted": 0,
        "evicted": 5,
        "expired": 8,
        "late_labels": 1,
        "early_evicted": 2,
        "early_expired": 10,
        "delay_seconds": pytest.approx(
            dict.fromkeys(["mean", "p50", "p90", "p99", "max"], 30), 0.05
        ),
    }


def test_the_waiting_room_is_bounded_in_bytes_too():
    fold = Fold(labels={"max_waiting_bytes": 10_000})
    fold.send({"id": i, "x": {"wide": [0.5] * 100}} for i in range(50))
    fold.restart()
    labels = fold.metrics()["labels"]
    assert 5_000 < fold.model.desk.waiting_bytes <= 10_000
    assert labels["waiting"] + labels["evicted"] == 50


def test_a_class_may_appear_while_predictions_wait():
    fold = Fold("multiclass", learner="logistic")
    assert fold.send([{"id": "blind", "x": X}]) == [{"prediction": None, "probabilities": {}}]
    assert [query["id"] for query in fold.queries()] == ["blind"]
    fold.send([{"x": X, "y": "cat"}, {"x": {"a": -1}, "y": "dog"}])
    (served,) = fold.send([{"id": "later", "x": X}])
    fold.send([{"x": X, "y": "eel"}, {"id": "later", "y": "fox"}, {"id": "blind", "y": "cat"}])

    assert fold.send([{"id": "later", "x": X}]) == [served]
    assert list(served["probabilities"]) == ["cat", "dog"]
    assert list(fold.model.predict(X)["probabilities"]) == ["cat", "dog", "eel", "fox"]
    assert fold.metrics()["events"] == 5
    assert fold.metrics()["lifetime"]["confusion"]["fox"] == {served["prediction"]: 1}


def test_queries_are_the_unlabelled_predictions_most_in_doubt():
    fold = Fold(labels={"wait_seconds": 60, "default": False})
    fold.feed(support.stream(500))
    events = support.stream(2500, seed=1)
    doubts = [-abs(reply["probabilities"]["true"] - 0.5) for reply in fold.send(asked(events))]
    fold.feed(answered(events)[::2])
    ranked = sorted(range(1, 2500, 2), key=doubts.__getitem__, reverse=True)
    assert [query["id"] for query in fold.queries(30)] == list(map(str, ranked[:30]))


def test_numbered_predictions_cannot_make_a_producers_labels_look_like_repeats():
    fold = Fold()
    fold.apply(entries.events("predict", ndjson([{"x": X, "id": 1}]), producer="app", seq=10**9))
    entry = entries.events("learn", ndjson([{"x": X, "y": 1}]), producer="app", seq=0)
    statuses = [reply["status"] for reply in replies(fold.apply(entry) + fold.apply(entry))]
    assert statuses == ["learned", "duplicate"]


def test_a_few_ids_that_stay_do_not_keep_the_many_that_left():
    ledger = Ledger()
    for i in range(50_000):
        ledger.add(str(i), b"")
        if i % 500:
            ledger.pop(str(i))
    assert (len(ledger), ledger.oldest()) == (100, "0")
    assert sum(len(part.tree["ids"]) for part, _ in ledger.save()["pages"]) < 1500
