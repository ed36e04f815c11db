"""The compiled linear learners against the rules written out slowly, and against River."""

import math
from collections import defaultdict

import numpy as np
import pytest
from pydantic import ValidationError
from river import datasets, linear_model, optim, preprocessing

from learners import Classifier, Regressor, explain
from learners.spec import LearningSpec
from tests.learners.support import Model

CLASSES = 3


class Reference:
    """Weights by (name, output), on unscaled features. The intercept's name is empty."""

    def __init__(self, task, spec):
        self.task, self.spec = task, spec
        self.outputs = range(CLASSES if task == "multiclass" else 1)
        self.w, self.squares, self.z, self.batch = (defaultdict(float) for _ in range(4))
        self.counts = [0.0] * CLASSES
        self.past = []

    def scores(self, x, weights):
        scores = np.array([sum(weights[n, k] * v for n, v in x.items()) for k in self.outputs])
        if self.spec.kind != "logistic":
            return scores
        odds = np.exp(scores if self.task == "multiclass" else [0, scores[0]])
        if self.spec.optimizer == "adaptive":
            odds *= np.array(self.counts[: len(odds)]) + 0.5
        return (odds / odds.sum())[-len(self.outputs) :]

    def predict(self, x):
        weights = self.w
        if self.spec.average and self.past:
            means = {key: np.mean([w.get(key, 0) for w in self.past]) for key in self.w}
            weights = defaultdict(float, means)
        return self.scores({"": 1, **x}, weights)

    def gradient(self, scores, y):
        spec, one_hot = self.spec, np.eye(CLASSES)
        if spec.kind == "logistic":
            return scores - (one_hot[y] if self.task == "multiclass" else y)
        if spec.kind == "linear":
            error = scores - y
            by_loss = {"absolute": np.sign(error), "huber": error.clip(-spec.delta, spec.delta)}
            return by_loss.get(spec.loss, error)
        margin = {"perceptron": 0, "svm": 1}[spec.kind]
        if self.task == "binary":
            sign = 1 if y else -1
            return -sign * (sign * scores <= margin)
        rival = max((k for k in self.outputs if k != y), key=lambda k: scores[k])
        return (one_hot[rival] - one_hot[y]) * (scores[y] - scores[rival] <= margin)

    def learn(self, x, y, weight):
        x = {"": 1, **x}
        scores = self.scores(x, self.w)
        for k, slope in enumerate(weight * self.gradient(scores, y)):
            for name, value in x.items():
                self.batch[name, k] += slope * value / self.spec.batch_size
        steps, rest = divmod(len(self.past) + 1, self.spec.batch_size)
        if self.spec.optimizer == "adaptive":
            p = scores[y if self.task == "multiclass" else 0]
            self.adapt(x, weight * (p * (1 - p) if self.spec.kind == "logistic" else 1))
            self.counts[y] += weight
        elif not rest:
            for key, gradient in self.batch.items():
                self.step(key, gradient, steps)
        if not rest:
            self.batch.clear()
        self.past.append(dict(self.w))

    def adapt(self, x, curvature):
        for k in self.outputs:
            rates = {}
            for name in x:
                self.squares[name, k] = min(self.squares[name, k] + self.batch[name, k] ** 2, 500)
                rate = self.spec.rate if name else 4 * self.spec.intercept_rate
                rates[name] = rate / math.sqrt(1 + self.squares[name, k])
            damping = 1 + curvature * sum(rates[name] * x[name] ** 2 for name in x)
            for name in x:
                self.descend((name, k), rates[name] / damping, self.batch[name, k])

    def step(self, key, gradient, t):
        spec, before = self.spec, self.squares[key]
        rate = spec.rate if key[0] else spec.intercept_rate
        n = self.squares[key] = before + gradient**2
        if spec.optimizer == "sgd":
            self.descend(key, rate / t**spec.decay, gradient)
        elif spec.optimizer == "adagrad":
            self.descend(key, rate / math.sqrt(n + 1e-8), gradient)
        else:
            l1, l2 = self.penalties(key)
            self.z[key] += gradient - (math.sqrt(n) - math.sqrt(before)) / rate * self.w[key]
            z, stiffness = self.z[key], (1 + math.sqrt(n)) / rate + l2
            self.w[key] = 0 if abs(z) <= l1 else -(z - np.sign(z) * l1) / stiffness

    def descend(self, key, rate, gradient):
        l1, l2 = self.penalties(key)
        w = self.w[key] - rate * (gradient + l2 * self.w[key])
        self.w[key] = np.sign(w) * max(abs(w) - rate * l1, 0)

    def penalties(self, key):
        return (self.spec.l1, self.spec.l2) if key[0] else (0, 0)


OPTIONS = {
    "sgd": {"optimizer": "sgd", "rate": 0.1, "intercept_rate": 0.03},
    "decay": {"optimizer": "sgd", "rate": 0.3, "decay": 0.5},
    "penalties": {"optimizer": "sgd", "rate": 0.1, "l1": 0.05, "l2": 0.2},
    "batches": {"optimizer": "sgd", "rate": 0.3, "batch_size": 4, "decay": 0.3, "l2": 0.1},
    "average": {"optimizer": "sgd", "rate": 0.1, "average": True},
    "averaged batches": {"optimizer": "sgd", "rate": 0.1, "batch_size": 3, "average": True},
    "adagrad": {"optimizer": "adagrad", "rate": 0.3, "l1": 0.02, "l2": 0.1},
    "ftrl": {"optimizer": "ftrl", "rate": 0.3, "intercept_rate": 0.1, "l1": 0.8, "l2": 0.5},
    "adaptive": {"optimizer": "adaptive", "rate": 0.2, "l1": 0.01, "l2": 0.05},
}
LEARNERS = [
    *(
        (t, {"kind": k})
        for k in ("logistic", "svm", "perceptron")
        for t in ("binary", "multiclass")
    ),
    ("regression", {"kind": "linear"}),
    ("regression", {"kind": "linear", "loss": "absolute"}),
    ("regression", {"kind": "linear", "loss": "huber", "delta": 0.7}),
]


def sparse_events(task, size=60):
    rng = np.random.default_rng(0)
    for _ in range(size):
        x = {name: rng.normal() for name in "abcd" if rng.random() < 0.7}
        score = x.get("a", 0) - x.get("b", 0) + rng.normal(0.3, 0.5)
        labels = {"binary": int(score > 0), "multiclass": int(score > -0.5) + int(score > 0.7)}
        yield x, labels.get(task, score), rng.uniform(0.3, 2)


@pytest.mark.parametrize(
    ("task", "learner"),
    [
        pytest.param(
            task, learner | options, id="-".join([task, *map(str, learner.values()), name])
        )
        for task, learner in LEARNERS
        for name, options in OPTIONS.items()
        if (task, name) != ("regression", "adaptive")
    ],
)
def test_kernel_matches_the_written_rule(task, learner):
    classes = list(range(CLASSES)) if task == "multiclass" else None
    model = Model(task, learner=learner, features={"scale": "none"}, classes=classes)
    reference, expected = Reference(task, model.spec.learner), []
    for x, y, weight in sparse_events(task):
        expected.append(reference.predict(x))
        reference.learn(x, y, weight)
    outputs = model.learn(*zip(*sparse_events(task), strict=True))
    np.testing.assert_allclose(outputs, expected, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("optimizer", ["adaptive", "sgd", "adagrad", "ftrl"])
def test_a_standardised_target_makes_its_unit_and_origin_irrelevant(optimizer):
    xs, ys, _ = zip(*sparse_events("regression"), strict=True)
    plain, moved = (
        Model("regression", learner={"kind": "linear", "optimizer": optimizer}).learn(xs, targets)
        for targets in (ys, [1e6 * y - 3e7 for y in ys])
    )
    np.testing.assert_allclose((moved[1:] + 3e7) / 1e6, plain[1:], atol=1e-6)


def test_li_hangs_example_takes_seven_updates():
    model = Model("binary", learner="perceptron", features={"scale": "none"})
    xs, ys = [{"u": 3, "v": 3}, {"u": 4, "v": 3}, {"u": 1, "v": 1}] * 10, [1, 1, -1] * 10
    assert (model.learn(xs, ys)[:, 0] * ys <= 0).sum() == 7
    table = explain.weights(model.pipeline, model.labels, 0, 10)
    assert (table["weights"], table["intercept"]) == ({"u": 1, "v": 1}, -3)


def assert_same_answers(ours, theirs, events, answer):
    for x, y in events:
        assert answer(ours, x) == pytest.approx(answer(theirs, x), rel=1e-7, abs=1e-9)
        ours.learn_one(x, y)
        theirs.learn_one(x, y)


@pytest.mark.parametrize(
    ("options", "optimizer"),
    [
        ({"optimizer": "sgd", "rate": 0.005, "intercept_rate": 0.01}, optim.SGD(0.005)),
        ({"optimizer": "sgd", "rate": 0.05, "intercept_rate": 0.01, "l2": 0.1}, optim.SGD(0.05)),
        ({"optimizer": "adagrad", "rate": 0.1, "intercept_rate": 0}, optim.AdaGrad(0.1)),
    ],
)
def test_scaled_logistic_regression_matches_river(options, optimizer):
    theirs = preprocessing.StandardScaler() | linear_model.LogisticRegression(
        optimizer, intercept_lr=options["intercept_rate"], l2=options.get("l2", 0.0)
    )
    ours = Classifier({"kind": "logistic", **options}, {"scale": "standard"})
    events = datasets.Phishing().take(400)
    assert_same_answers(ours, theirs, events, lambda model, x: model.predict_proba_one(x)[True])


def test_linear_regression_matches_river_at_half_its_rate():
    theirs = linear_model.LinearRegression(optim.SGD(0.01), intercept_lr=0.01)
    ours = Regressor({"kind": "linear", "optimizer": "sgd", "rate": 0.02}, {"scale": "none"})
    events = [(x, y) for x, y, _ in sparse_events("regression")]
    assert_same_answers(ours, theirs, events, lambda model, x: model.predict_one(x))


def test_perceptron_matches_river():
    theirs, ours = linear_model.Perceptron(), Classifier("perceptron", {"scale": "none"})
    events = [(x, bool(y)) for x, y, _ in sparse_events("binary", 300)]
    assert_same_answers(ours, theirs, events, lambda model, x: model.predict_one(x))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"learner": {"kind": "logistic", "decay": 0.5}}, 'need "optimizer": "sgd"'),
        ({"learner": {"kind": "svm", "optimizer": "ftrl", "intercept_rate": 0}}, "above 0"),
        ({"learner": {"kind": "logistic", "optimizer": "adam"}}, "optimizer"),
        ({"learner": {"kind": "logistic", "rat": 0.1}}, "rat"),
        ({"learner": {"kind": "logistic", "rate": math.nan}}, "rate"),
        ({"learner": "linear"}, "linear cannot do binary; use one of"),
        ({"classes": ["a", "b", "c"]}, "a binary task has two"),
        ({"classes": [3, "3"]}, "named once"),
        ({"task": "regression", "classes": [1, 2]}, "regression has none"),
        ({"task": "ranking"}, "task"),
    ],
)
def test_a_mistaken_spec_is_refused_with_its_cause(spec, message):
    with pytest.raises(ValidationError, match=message):
        LearningSpec.model_validate({"task": "binary", **spec})
