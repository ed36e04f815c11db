import json

import pytest

from learners.check import check_events

PHRASES = ("on a par", "online ahead", "batch ahead", "too little data")
LOGISTIC = {"task": "binary", "learner": "logistic"}


def outcome(report):
    assert [phrase for phrase in PHRASES if phrase in report["verdict"]] == [report["outcome"]]
    json.dumps(report, allow_nan=False)
    return report["outcome"]


@pytest.mark.parametrize(
    ("task", "learner"),
    [("binary", "logistic"), ("multiclass", "logistic"), ("regression", "linear")],
)
def test_on_a_stationary_stream_regret_falls_and_the_two_are_on_a_par(stream, task, learner):
    report = check_events({"task": task, "learner": learner}, stream(task, 10_000), cuts=2)
    assert outcome(report) == "on a par"
    early, middle, last = (report["regret"]["curve"][i]["average"] for i in (1, 19, 99))
    assert early > middle > last > 0
    assert last < min(early / 4, 0.1 * report["batch"]["loss"])
    assert report["weights"]["agreement"] > 0.99


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_on_a_stationary_stream_the_auto_learner_is_on_a_par_with_boosted_trees(stream, task):
    report = check_events({"task": task, "learner": "auto"}, stream(task, 10_000), cuts=2)
    assert (outcome(report), report["batch"]["model"]) == ("on a par", "boosted trees")


def test_a_gap_that_is_certain_but_small_is_a_par_unless_the_tolerance_is_zero(stream):
    events = stream("binary", 20_000, features=12)
    report = check_events(LOGISTIC, events, cuts=2)
    assert report["differences"]["batch"]["low"] > 0
    assert outcome(report) == "on a par"
    assert outcome(check_events(LOGISTIC, events, cuts=2, tolerance=0)) == "batch ahead"


def test_on_a_drifting_stream_online_is_ahead_because_it_keeps_learning(stream):
    report = check_events(LOGISTIC, stream("binary", 6000, period=1100), cuts=2)
    assert outcome(report) == "online ahead"
    assert "a stream that changes" in report["verdict"]
    assert report["regret"]["total"] < 0


@pytest.mark.parametrize(("task", "kind"), [("binary", "logistic"), ("regression", "linear")])
def test_with_a_ruinous_rate_batch_is_ahead(stream, task, kind):
    learner = {"kind": kind, "optimizer": "sgd", "rate": 50}
    spec = {"task": task, "learner": learner, "features": {"scale": "standard"}}
    report = check_events(spec, stream(task, 2000), cuts=2)
    assert outcome(report) == "batch ahead"
    assert "lower rate" in report["verdict"]


def test_where_no_line_will_do_the_advice_points_past_linear_models(stream):
    events = [(x, x["x0"] * x["x1"] > 0) for x, _ in stream("binary", 3000)]
    report = check_events(LOGISTIC, events, cuts=2)
    assert outcome(report) == "on a par"
    assert "boosted trees do better" in report["verdict"]


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("size", [0, 1, 2, 3, 30])
def test_a_few_events_are_too_little_data_but_give_the_hindsight_fit(stream, task, size):
    report = check_events({"task": task}, stream(task, size))
    assert outcome(report) == "too little data"
    assert (report["hindsight"] is None) == (size == 0)


def test_many_events_with_hardly_a_positive_are_too_little_data(stream):
    events = [(x, i in (1200, 1900)) for i, (x, _) in enumerate(stream("binary", 2000))]
    report = check_events(LOGISTIC, events)
    assert outcome(report) == "too little data"
    assert report["batch"]["loss"] < 0.05, "a training part of one class gives its share"
