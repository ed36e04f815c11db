import numpy as np
import pytest
from pydantic import ValidationError

from learners.explain import weights
from tests.learners.support import Model


@pytest.mark.parametrize("gamma", [0.1, 1, None])
def test_the_features_approximate_the_rbf_kernel(gamma):
    """One perceptron update stores the mapped event, so a score is a dot product with it."""
    options = {"kernel": "rbf", "gamma": gamma, "components": 8192, "intercept_rate": 0}
    model = Model("binary", learner={"kind": "perceptron", **options}, features={"scale": "none"})
    points = np.random.default_rng(0).normal(size=(50, 3))
    xs = [dict(zip("abc", point, strict=True)) for point in points.tolist()]
    model.learn(xs[:1], [True])
    exact = np.exp(-(gamma or 1 / 3) * ((points - points[0]) ** 2).sum(1))
    assert model.predict(xs)[:, 0] == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize("kind", ["logistic", "svm", "perceptron"])
def test_it_learns_a_circle_and_has_no_named_weights(kind):
    points = np.random.default_rng(1).normal(size=(1500, 2))
    inside = (points**2).sum(1) < 1.4
    model = Model("binary", learner={"kind": kind, "kernel": "rbf"})
    outputs = model.learn([{"a": a, "b": 100 * b} for a, b in points.tolist()], inside)[:, 0]
    assert np.mean(((outputs > 0.5 * (kind == "logistic")) == inside)[500:]) > 0.88
    assert weights(model.pipeline, model.labels, 0, 10) is None


def test_gamma_without_the_kernel_is_refused():
    with pytest.raises(ValidationError, match='gamma needs "kernel": "rbf"'):
        Model("binary", learner={"kind": "svm", "gamma": 1})
