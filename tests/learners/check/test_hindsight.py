import numpy as np
import pytest
from scipy.special import expit, softmax

from learners.check import CheckOptions, Subject, check, check_events
from learners.spec import LearningSpec


def hindsight(task, learner, events, weights=1.0, **options):
    spec = {"task": task, "learner": learner, "features": {"scale": "none"}}
    subject = Subject.replaying(LearningSpec.model_validate(spec), events)
    subject.weights[:] = weights
    return check(subject, CheckOptions(cuts=1, **options))["hindsight"]


def table(events, fit):
    """The events as a matrix, whether each cell was there, and the fit's weights in that order."""
    names = list(fit["weights"])
    x = np.array([[x.get(name, 0.0) for name in names] for x, _ in events])
    return x, x != 0, np.array([y for _, y in events], float), np.array([*fit["weights"].values()])


def thinned(events):
    """Only every fifth event has x0."""
    return [(x if i % 5 == 0 else dict(list(x.items())[1:]), y) for i, (x, y) in enumerate(events)]


SLOPES = {
    "logistic": lambda scores, y: expit(scores) - y,
    "squared": lambda scores, y: scores - y,
    "huber": lambda scores, y: (scores - y).clip(-1, 1),
}


@pytest.mark.parametrize("loss", SLOPES)
@pytest.mark.parametrize("penalty", [{}, {"l2": 0.1}, {"l1": 0.02}])
def test_the_fit_is_where_the_online_learners_steps_add_up_to_nothing(stream, loss, penalty):
    """The online learner weighs each loss, and penalises a feature in each event that has it."""
    task = "binary" if loss == "logistic" else "regression"
    kind = {"kind": "logistic"} if loss == "logistic" else {"kind": "linear", "loss": loss}
    events, weights = thinned(stream(task, 300)), np.tile([1.0, 3.0], 150)
    fit = hindsight(task, {**kind, "optimizer": "sgd", **penalty}, events, weights)
    x, present, y, w = table(events, fit)
    slopes = weights * SLOPES[loss](x @ w + fit["intercept"], y)
    pull = present.sum(0) * (penalty.get("l2", 0) * w + penalty.get("l1", 0) * np.sign(w))
    assert np.count_nonzero(w) >= 3
    assert (slopes @ x + pull)[w != 0] == pytest.approx(0, abs=0.1)
    assert slopes.sum() == pytest.approx(0, abs=0.1)


def test_ftrl_has_its_penalty_once_and_a_request_can_replace_it(stream):
    events = stream("binary", 200)
    learner = {"kind": "logistic", "optimizer": "ftrl", "l2": 20}
    for l2, options in (20, {}), (3, {"l2": 3}), (0, {"l2": 0}):
        fit = hindsight("binary", learner, events, **options)
        x, _, y, w = table(events, fit)
        assert (y - expit(x @ w + fit["intercept"])) @ x == pytest.approx(l2 * w, abs=1e-5)


def test_the_absolute_loss_leaves_half_of_the_targets_on_each_side(stream):
    events = [(x, y + 100 * (i % 10 == 0)) for i, (x, y) in enumerate(stream("regression", 400))]
    fit = hindsight("regression", {"kind": "linear", "loss": "absolute"}, events)
    x, _, y, w = table(events, fit)
    assert (y > x @ w + fit["intercept"]).mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("classes", [2, 3])
def test_in_multiclass_each_class_has_its_weights(stream, classes):
    events = [(x, y % classes) for x, y in stream("multiclass", 300)]
    fit = hindsight("multiclass", "logistic", events)
    names = list(map(str, range(classes)))
    x = np.array([[1, *x.values()] for x, _ in events])
    rows = [fit["intercept"], *(fit["weights"][name] for name in events[0][0])]
    chances = softmax(x @ [[row[name] for name in names] for row in rows], axis=1)
    truth = np.eye(classes)[[y for _, y in events]]
    assert x.T @ (chances - truth) == pytest.approx(0, abs=1e-5)


def test_classes_that_a_line_separates_get_finite_weights_and_the_report_says_how(stream):
    events = [(x, x["x0"] > 0) for x, _ in stream("binary", 300)]
    fit = hindsight("binary", "logistic", events)
    assert fit["penalty"] == {"l1": 0, "l2": 1, "per_event": False}
    assert 2 < fit["weights"]["x0"] < 10


def test_regret_is_the_online_loss_less_the_best_fixed_models():
    """With no features, the best fixed prediction is the mean, 1. SGD at rate 1 repeats labels."""
    learner = {"kind": "linear", "optimizer": "sgd", "rate": 1}
    spec = {"task": "regression", "learner": learner, "features": {"scale": "none"}}
    regret = check_events(spec, [({}, 2), ({}, 0)] * 5)["regret"]
    assert regret["curve"] == [{"events": n, "total": 3 * n, "average": 3} for n in range(1, 11)]
