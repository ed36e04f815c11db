from typing import get_args

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_score

from learners.check import check_events
from learners.check.options import Study

RIDGE = {"task": "regression", "learner": "least_squares", "features": {"scale": "none"}}
LOGISTIC = {"task": "binary", "learner": "logistic"}


def study(name, spec, events, **options):
    return check_events(spec, events, cuts=1, include=[name], **options)["studies"][name]


def test_leave_one_out_equals_scikit_learns_and_so_does_a_fold_for_each_event(stream):
    events = stream("regression", 20)
    x, y = [list(x.values()) for x, _ in events], [y for _, y in events]
    errors = -cross_val_score(Ridge(), x, y, cv=LeaveOneOut(), scoring="neg_mean_squared_error")
    assert study("leave_one_out", RIDGE, events)["loss"] == pytest.approx(errors.mean())
    assert study("kfold", RIDGE, events, folds=20)["loss"] == pytest.approx(errors.mean())


@pytest.mark.parametrize("name", ["holdout", "kfold", "bootstrap"])
def test_an_estimate_finds_the_noise_and_is_not_fooled_by_a_model_that_recites(stream, name):
    assert study(name, RIDGE, stream("regression", 1500))["loss"] == pytest.approx(1, abs=0.15)
    assert study(name, RIDGE, stream("regression", 60, features=50))["loss"] > 2


def test_the_learning_curve_names_overfitting_underfitting_and_a_good_fit(stream):
    plain = stream("regression", 600)
    bent = [(x, x["x0"] ** 2) for x, _ in plain]
    cases = {
        "well fitted": plain,
        "underfitting": bent,
        "overfitting": stream("regression", 100, features=40),
    }
    for diagnosis, events in cases.items():
        assert study("learning_curve", RIDGE, events)["diagnosis"] == diagnosis


def test_the_regularisation_curve_has_overfitting_at_one_end_and_underfitting_at_the_other(stream):
    events = [
        (x, y / 3 + (-1) ** i) for i, (x, y) in enumerate(stream("regression", 60, features=40))
    ]
    found = study("regularisation_curve", RIDGE, events)
    first, last = found["curve"][0], found["curve"][-1]
    assert (first["diagnosis"], last["diagnosis"]) == ("overfitting", "underfitting")
    assert first["train"] < last["train"]
    assert first["value"] < found["best"] < last["value"]


def test_a_penalty_trades_variance_for_bias(stream):
    events = stream("regression", 100, features=10)
    loose, tight = (study("bias_variance", RIDGE, events, l2=l2) for l2 in (0, 10_000))
    assert tight["bias_and_noise"] > 3 * loose["bias_and_noise"]
    assert tight["variance"] < loose["variance"]


def test_the_bounds_are_the_textbooks_and_hold_on_fresh_events(stream):
    events = stream("binary", 10_000)
    found = study("bounds", LOGISTIC, events)
    hoeffding, vc = found["hoeffding"], found["vc"]
    assert 2 * np.exp(-2 * 3000 * hoeffding["margin"] ** 2) == pytest.approx(0.05)
    growth = (2 * np.e * 7000 / 5) ** 5
    assert 4 * growth * np.exp(-7000 * vc["margin"] ** 2 / 8) == pytest.approx(0.05)
    assert vc["error_rate"] < hoeffding["at_most"] < vc["at_most"] < 0.5
    assert "independent" in hoeffding["assumptions"]
    assert study("bounds", RIDGE, stream("regression", 50))["hoeffding"] is None


@pytest.mark.parametrize("learner", ["svm", "naive_bayes", "knn", "tree"])
def test_every_study_runs_on_a_few_events_and_is_null_on_fewer(stream, learner):
    spec, names = {"task": "multiclass", "learner": learner}, get_args(Study)
    for size in 12, 5:
        studies = check_events(spec, stream("multiclass", size), include=names, cuts=1)["studies"]
        assert [studies[name] is None for name in names] == [size == 5] * len(names)
