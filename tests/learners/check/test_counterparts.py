import json
from dataclasses import replace

import numpy as np
import pytest

from learners.check import CheckOptions, Subject, check, check_events
from learners.check.counterpart import Fit
from learners.check.counterparts import counterparts_of
from learners.linear.specs import LogisticSpec
from learners.registry import KINDS
from learners.spec import LearningSpec

SPECS = [
    pytest.param({"task": task, "learner": learner}, id=f"{'-'.join(learner.values())}-{task}")
    for learner in [
        *({"kind": kind} for kind in KINDS),
        *({"kind": kind, "kernel": "rbf"} for kind in ("logistic", "linear", "svm")),
    ]
    for task in KINDS[learner["kind"]].tasks
]
ODD_STREAMS = {
    "no features": lambda i, y: ({}, y),
    "constant features": lambda i, y: ({"a": 1, "b": "same"}, y),
    "one label": lambda i, y: ({"a": i}, 1),
    "words and ids": lambda i, y: ({"id": f"u{i}", "text": f"word{i % 3} and then more"}, y),
    "huge values": lambda i, y: ({"a": 1e90 * (i % 3), "b": i % 2 == 0}, y),
}


def subject_of(spec, events):
    return Subject.replaying(LearningSpec.model_validate(spec), events)


@pytest.mark.parametrize("spec", SPECS)
def test_every_learners_counterpart_learns(stream, spec):
    events = [(x | {"shop": f"s{i % 9}"}, y) for i, (x, y) in enumerate(stream(spec["task"], 400))]
    subject = subject_of(spec, events)
    subject.weights[::3] = 2
    report = check(subject, CheckOptions(cuts=1))
    baseline = report["baselines"]["mean" if spec["task"] == "regression" else "majority"]
    assert report["batch"]["loss"] < 0.95 * baseline["loss"]
    assert report["regret"]["curve"]
    json.dumps(report, allow_nan=False)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("spec", SPECS)
def test_every_counterpart_copes_with_tiny_and_odd_training_parts(spec):
    for name, make in ODD_STREAMS.items():
        events = [make(i, i // 2 % 2) for i in range(14)]
        subject = subject_of(spec | {"features": {"scale": "none"}}, events)
        for size in 1, 3, 12:
            fit = Fit(counterparts_of(subject, CheckOptions())[0], subject, np.arange(size), 0)
            assert np.isfinite(fit.outputs(np.arange(12, 14))).all(), (name, size)


@pytest.mark.parametrize(
    ("task", "learner"),
    [
        ("regression", {"kind": "least_squares", "l2": 30}),
        ("binary", {"kind": "lda", "l2": 30}),
        ("multiclass", {"kind": "lda"}),
    ],
)
def test_a_learner_that_is_exact_has_the_hindsight_weights(stream, task, learner):
    spec = {"task": task, "learner": learner, "features": {"scale": "none"}}
    weights = check_events(spec, stream(task, 200), cuts=1)["weights"]
    assert weights["agreement"] == pytest.approx(1, abs=1e-9)
    if task != "multiclass":
        assert weights["online"]["weights"] == pytest.approx(weights["batch"]["weights"], abs=1e-6)
        assert weights["online"]["intercept"] == pytest.approx(weights["batch"]["intercept"])


def test_the_kernels_counterpart_finds_a_circle(stream):
    events = [(x, x["x0"] ** 2 + x["x1"] ** 2 < 1.4) for x, _ in stream("binary", 600, features=2)]
    spec = {"task": "binary", "learner": {"kind": "logistic", "kernel": "rbf"}}
    report = check_events(spec, events, cuts=1)
    assert report["batch"]["accuracy"] > 0.95
    assert report["weights"] is None


def test_a_kind_that_the_check_has_never_heard_of_gets_boosted_trees(stream):
    subject = subject_of({"task": "binary", "learner": "logistic"}, stream("binary", 300))
    newcomer = LogisticSpec().model_copy(update={"kind": "newcomer"})
    report = check(replace(subject, learner=newcomer), CheckOptions(cuts=1))
    assert report["batch"]["model"] == "boosted trees"
    assert report["batch"] == report["ceiling"]


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_the_ceiling_is_not_below_a_line_where_a_line_is_the_truth(stream, task):
    spec = {"task": task, "learner": "logistic" if task == "binary" else "linear"}
    report = check_events(
        spec, stream(task, 8000 if task == "regression" else 2000, features=12), cuts=1
    )
    assert report["ceiling"]["loss"] < 1.08 * report["batch"]["loss"]


def test_a_batch_model_with_many_rare_features_is_given_a_penalty_unless_told_otherwise():
    random = np.random.default_rng(0)
    shops, labels = random.integers(300, size=(2000, 5)), random.random(2000) < 0.5
    xs = [{f"c{j}": f"v{level}" for j, level in enumerate(row)} for row in shops]
    spec, events = {"task": "binary", "learner": "logistic"}, list(zip(xs, labels, strict=True))
    assert check_events(spec, events, cuts=1)["batch"]["loss"] < 0.7
    faint = spec | {"learner": {"kind": "logistic", "l2": 1e-6}}
    assert check_events(faint, events, cuts=1)["batch"]["loss"] < 0.7
    assert check_events(spec, events, cuts=1, l2=0)["batch"]["loss"] > 1


def test_with_many_classes_there_is_no_ceiling_but_still_a_verdict():
    events = [({"hint": f"h{i % 60}"}, i % 60) for i in range(900)]
    report = check_events({"task": "multiclass", "learner": "logistic"}, events, cuts=1)
    assert report["ceiling"] is None
    assert report["batch"]["accuracy"] == 1
