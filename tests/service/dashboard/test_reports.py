"""Health in words, the overview and the top fields."""

import random

import pytest

from tests.service.dashboard.streams import clicks


def titles(server, name):
    return [finding["title"] for finding in server.show(name, "health")["findings"]]


def test_health_follows_a_model_from_birth_through_a_drift_and_back(server, name):
    server.create(name, learner={"kind": "logistic", "optimizer": "sgd", "rate": 0.02})
    assert titles(server, name) == ["No events yet"]
    server.one(name, "predict", x={"price": 1}, id="a")
    assert titles(server, name) == ["No labels yet"]
    server.many(name, "learn", clicks(50))
    assert titles(server, name) == ["Warming up"]
    server.many(name, "learn", clicks(4000, seed=1))
    assert titles(server, name) == ["Healthy"]
    server.many(name, "learn", clicks(500, seed=2, flipped=True))
    assert titles(server, name)[0] == "Loss has risen"
    server.many(name, "learn", clicks(3000, seed=3, flipped=True))
    assert titles(server, name) == ["Healthy"]


def test_a_model_that_cannot_beat_its_baseline_is_never_called_healthy(server, name):
    draw = random.Random(0)
    server.create(name, "regression", learner="linear")
    server.many(name, "learn", ({"x": {"a": draw.random()}, "y": i // 50 % 2} for i in range(2000)))
    assert titles(server, name) == ["Worse than baseline"]
    assert server.show(name, "health")["standing"]["baseline"] == "last_label"


@pytest.mark.parametrize(
    ("task", "learner", "metric"),
    [
        ("binary", "logistic", "log_loss"),
        ("binary", "svm", "error_rate"),
        ("regression", "linear", "mae"),
    ],
)
def test_the_standing_agrees_with_the_window_metrics(server, name, task, learner, metric):
    def loss(window):
        return window[metric] if metric in window else 1 - window["accuracy"]

    server.create(name, task, learner=learner)
    server.many(name, "learn", (e | {"y": int(e["y"]), "weight": 1 + e["y"]} for e in clicks(1500)))
    standing, metrics = server.show(name, "health")["standing"], server.show(name)
    baseline = metrics["baselines"][standing["baseline"]]
    assert standing["metric"] == metric
    assert standing["loss"] == pytest.approx(loss(metrics["window"]))
    assert standing["baseline_loss"] == pytest.approx(loss(baseline["window"]))


def test_one_reject_is_no_trouble_but_many_are(server, name):
    bad = {"x": {}, "y": "perhaps"}
    server.create(name)
    server.many(name, "learn", [*clicks(500), bad])
    assert titles(server, name) == ["Healthy"]
    server.many(name, "learn", [*clicks(1), *[bad] * 50])
    worst = server.show(name, "health")["findings"][0]
    assert (worst["level"], worst["title"]) == ("warning", "Rejecting events")
    assert "perhaps" in worst["detail"]


def test_the_overview_is_searched_and_paged_with_trouble_first(server, name):
    for letter in "abc":
        server.create(f"{name}-{letter}", labels={"max_waiting": 1})
    server.many(f"{name}-c", "predict", [{"x": {}, "id": i} for i in range(3)])
    pages = [
        server.call(
            "GET", "/overview", params={"search": name.upper(), "limit": 2, "offset": offset}
        )
        for offset in (0, 2)
    ]
    assert [[model["name"][-1] for model in page["models"]] for page in pages] == [
        ["c", "a"],
        ["b"],
    ]
    assert pages[0]["matches"] == 3
    assert pages[0]["models"][0]["findings"][0]["title"] == "Waiting room full"


@pytest.mark.parametrize("learner", ["auto", "logistic", "naive_bayes"])
def test_the_field_that_decides_comes_first_and_asking_changes_nothing(server, name, learner):
    server.create(name, learner=learner)
    server.many(name, "learn", clicks(600))
    before = server.one(name, "predict", x={"price": 0.1}), server.show(name)
    fields = server.show(name, "fields")["fields"]
    assert fields[0]["field"] == "price"
    assert {field["field"] for field in fields} == {"price", "country", "noise"}
    assert (server.one(name, "predict", x={"price": 0.1}), server.show(name)) == before


def test_each_field_says_how_it_is_read(server, name):
    x = {"n": "3.5", "ok": True, "url": "http://a/?b=c", "title": "red shoes", "at": "2024-05-01"}
    server.create(name, learner="logistic")
    server.many(name, "learn", [{"x": x | {"rare": i % 2 or None}, "y": i % 2} for i in range(4)])
    report = server.show(name, "fields")
    assert {field["field"]: field["read_as"] for field in report["fields"]} == {
        "n": ["number"],
        "rare": ["number"],
        "ok": ["boolean"],
        "url": ["category"],
        "title": ["text"],
        "at": ["date"],
    }
    assert [field["field"] for field in report["fields"] if field["missing"]] == ["rare"]
    examples = {field["field"]: field["example"] for field in report["fields"]}
    assert examples == x | {"n": 3.5, "rare": 1, "at": None}
