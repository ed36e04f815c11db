"""What every registered learner must do, in every task that it supports."""

import itertools
import json
import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from river import evaluate, metrics

from learners import Classifier, Regressor
from learners.errors import BadEvent
from learners.pipeline import LEARN, PEEK
from learners.registry import KINDS
from tests.learners.support import Model, fingerprint, not_finite, schedule, stream

SIZE = 120

# Options that bring state or code of their own: name -> (learner, features).
VARIANTS = {
    "batches": ({"kind": "logistic", "optimizer": "sgd", "batch_size": 7, "decay": 0.1}, {}),
    "ftrl": ({"kind": "logistic", "optimizer": "ftrl", "l1": 0.1, "l2": 0.1}, {}),
    "hashed": ({"kind": "logistic"}, {"max_names": 16, "crosses": [["a", "colour"]]}),
    "averaged": ({"kind": "perceptron", "average": True}, {"spatial_sign": True}),
    "adagrad": ({"kind": "svm", "optimizer": "adagrad", "l2": 0.01}, {"scale": "standard"}),
    "huber": ({"kind": "linear", "loss": "huber", "average": True}, {"scale": "minmax"}),
    "textbook": ({"kind": "linear", "optimizer": "sgd", "rate": 0.05}, {"scale": "standard"}),
    "rbf": ({"kind": "logistic", "kernel": "rbf"}, {}),
    "forgetful": ({"kind": "least_squares", "forgetting": 0.99, "max_features": 6}, {}),
    "singular": ({"kind": "lda"}, {"scale": "none"}),
    "unpenalised": ({"kind": "least_squares", "l2": 0}, {"scale": "none"}),
}
CASES = {
    f"{learner['kind']}-{task}-{name}": {"task": task, "learner": learner, "features": features}
    for name, (learner, features) in [
        *(("default", ({"kind": kind}, {})) for kind in KINDS),
        *VARIANTS.items(),
    ]
    for task in KINDS[learner["kind"]].tasks
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture
def events(case):
    return stream(case["task"], SIZE)


def unbroken(case, events, delay=0):
    return Model(**case).run(events, schedule(len(events), delay))


def answers(model):
    """Every output served, without the columns of classes that had not yet appeared."""
    return {i: row[~np.isnan(row)].tolist() for i, (row, _) in model.served.items()}


def estimator(case):
    options = case["learner"], case["features"]
    if case["task"] == "regression":
        return Regressor(*options)
    return Classifier(*options, multiclass=case["task"] == "multiclass")


def pieces(steps, cuts):
    return [steps[start:end] for start, end in itertools.pairwise([0, *cuts, len(steps)])]


@pytest.mark.parametrize("delay", [0, 9])
def test_saving_and_resuming_anywhere_changes_nothing(case, events, delay):
    model = Model(**case)
    for steps in pieces(schedule(SIZE, delay), [1, 2, 3, 17, 41, 64, 101]):
        saved, served = model.save(), model.served
        model = Model(**case).load(saved)
        assert fingerprint(model.save()) == fingerprint(saved)
        model.served = served
        model.run(events, steps)
    whole = unbroken(case, events, delay)
    assert answers(model) == answers(whole)
    assert fingerprint(model.save()) == fingerprint(whole.save())


def test_saved_state_shares_nothing_with_a_model(case, events):
    first, rest = pieces(schedule(SIZE), [100])
    model = Model(**case).run(events, first)
    saved = model.save()
    before = fingerprint(saved)
    model.run(events, rest)
    Model(**case).load(saved).run(events, rest)
    assert fingerprint(saved) == before


@pytest.mark.parametrize("delay", [0, 9])
def test_any_split_into_blocks_gives_the_same_model(case, events, delay):
    steps, whole = schedule(SIZE, delay), unbroken(case, events, delay)
    some = np.sort(np.random.default_rng(1).choice(range(1, len(steps)), 12, replace=False))
    for cuts in (range(1, len(steps)), some):
        model = Model(**case)
        for block in pieces(steps, cuts):
            model.run(events, block)
        assert answers(model) == answers(whole)
        assert fingerprint(model.save()) == fingerprint(whole.save())


def test_learn_one_equals_learn_block(case, events):
    one_by_one, at_once = estimator(case), estimator(case)
    for event in events:
        one_by_one.learn_one(*event)
    at_once.learn_block(*zip(*events, strict=True))
    assert fingerprint(one_by_one.__getstate__()) == fingerprint(at_once.__getstate__())


def test_predicting_changes_nothing(case, events):
    model = Model(**case)
    for steps in pieces(schedule(SIZE), [1, 50]):
        before = fingerprint(model.save())
        model.predict([{}, events[60][0], {"a": 1e9, "unseen": 2.5, "colour": "mauve"}])
        assert fingerprint(model.save()) == before
        model.run(events, steps)
    assert answers(model) == answers(unbroken(case, events))


def test_predictions_inside_a_block_change_nothing(case, events):
    steps = [taken for step in schedule(SIZE) for taken in ((PEEK, step[1]), step)]
    model = Model(**case).run(events, steps)
    assert fingerprint(model.save()) == fingerprint(unbroken(case, events).save())


def test_a_rejected_event_changes_nothing(case, events):
    model = estimator(case)
    model.learn_block(*zip(*events[:30], strict=True))
    before = fingerprint(model.__getstate__())
    x, y = {"a": 5.0, "unseen": 1.0}, "unseen" if case["task"] == "multiclass" else 1
    for bad in [({**x, "z": math.inf}, y, 1), (x, None, 1), (x, [y], 1), (x, y, -1)]:
        with pytest.raises(BadEvent):
            model.learn_one(*bad)
        with pytest.raises(BadEvent):
            model.learn_block(*zip((x, y, 1), bad, strict=True))
    assert fingerprint(model.__getstate__()) == before


def test_an_event_of_weight_zero_teaches_nothing(case, events):
    model = unbroken(case, events)
    before = fingerprint(model.save())
    ignored = [({**x, "a": 1e6}, y, 0.0) for x, y, _ in events]
    model.run(ignored, [(LEARN, i) for i in range(20)])
    assert fingerprint(model.save()) == before


def test_the_order_of_keys_does_not_matter(case, events):
    rng = np.random.default_rng(2)
    shuffled = [({str(k): x[k] for k in rng.permutation(list(x))}, y, w) for x, y, w in events]
    assert fingerprint(unbroken(case, shuffled).save()) == fingerprint(
        unbroken(case, events).save()
    )


def fingerprints():
    models = {name: unbroken(case, stream(case["task"], 60)) for name, case in CASES.items()}
    return {name: fingerprint(model.save()) for name, model in models.items()}


def test_the_hash_seed_does_not_matter():
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    printed = subprocess.check_output(
        [sys.executable, "-m", "tests.learners.test_every_learner"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": seed},
    )
    assert json.loads(printed) == fingerprints()


def test_extreme_values_leave_state_and_predictions_finite(case, events):
    rng = np.random.default_rng(3)
    extremes = [1.7e308, -1.7e308, 1e154, 1e-300, 5e-324, 0.0, 1e9, math.nan]
    for i in [0, 1, 2, *range(30, 90, 2)]:
        x, y, _ = events[i]
        x = {**x, "a": float(rng.choice(extremes)), "wild": float(rng.choice(extremes))}
        y = float(rng.choice([1e100, -1e100, 1e-300])) if case["task"] == "regression" else y
        events[i] = x, y, float(rng.choice([1e12, 1, 1e-300]))
    model = unbroken(case, events)
    assert not_finite(model.save()) == []
    assert np.isfinite(model.predict([x for x, _, _ in events])).all()
    assert all(outputs and np.isfinite(outputs).all() for outputs in [*answers(model).values()][1:])


def test_a_new_model_answers(case):
    prediction = estimator(case).predict_one({"a": 1.0})
    expected = {"binary": bool, "multiclass": type(None), "regression": float}
    assert type(prediction) is expected[case["task"]]


def test_a_closed_list_of_classes_is_answered_from_the_start(case, events):
    if case["task"] == "multiclass":
        classes = sorted({y for _, y, _ in events})
        model = Model(**case, classes=classes).run(events, schedule(SIZE))
        assert {len(outputs) for outputs in answers(model).values()} == {len(classes)}


def test_probabilities_sum_to_one(case, events):
    model = unbroken(case, events, delay=9)
    if case["task"] != "regression" and model.pipeline.probabilistic:
        for outputs in filter(None, answers(model).values()):
            assert 0 <= min(outputs) <= max(outputs) <= 1
            assert case["task"] == "binary" or sum(outputs) == pytest.approx(1)


def test_it_learns_inside_rivers_evaluation(case):
    pairs = [(x, y) for x, y, _ in stream(case["task"], 800, seed=4)]
    regression = case["task"] == "regression"
    model = estimator(case)
    model.learn_block(*zip(*pairs[:600], strict=True))
    model = pickle.loads(pickle.dumps(model))
    metric = metrics.R2() if regression else metrics.Accuracy()
    score = evaluate.progressive_val_score(pairs[600:], model, metric).get()
    # Without features, R2 is 0 and accuracy about 0.5.
    assert score > (0.3 if regression else 0.62)


if __name__ == "__main__":
    print(json.dumps(fingerprints()))
