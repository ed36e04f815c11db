"""The linear counterparts: the same loss and penalty, minimised over all events at once."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge, SGDClassifier
from sklearn.svm import LinearSVC

from learners.check.counterpart import Problem
from learners.compiled import Floats

_LEAST_PENALTY = 1e-10
"""Stands for none, and picks one answer where features are collinear."""
_NEWTON_WEIGHTS = 300
_REWEIGHTINGS = 20


def logistic(problem: Problem) -> Any:
    """scikit-learn minimises C * (sum of losses) + l1_ratio |w| + (1 - l1_ratio) w ** 2 / 2."""
    strength, l1_ratio = _strength(problem)
    classes = len(np.unique(problem.y))
    solver: dict[str, Any] = {"solver": "lbfgs", "tol": 1e-6, "max_iter": _passes(problem, 5)}
    if problem.l1 and not problem.l2 and classes == 2:
        # It penalises the intercept as a weight, so that feature is made large.
        solver = {"solver": "liblinear", "tol": 1e-5, "max_iter": 30, "intercept_scaling": 100}
    elif problem.l1:
        # Its steps cost as much for a feature that is absent.
        passes = np.clip(1e8 // (np.prod(problem.x.shape) * classes), 5, 500)
        solver = {"solver": "saga", "tol": 1e-4, "max_iter": int(passes)}
    elif problem.x.shape[1] * (classes - 1) <= _NEWTON_WEIGHTS:
        solver = {"solver": "newton-cholesky", "tol": 1e-9, "max_iter": 100}
    return LogisticRegression(
        C=1 / strength, l1_ratio=l1_ratio, random_state=problem.seed, **solver
    )


def least_squares(problem: Problem) -> Any:
    """Ridge minimises the sum of squares + alpha w ** 2; ElasticNet takes their weighted mean."""
    strength, l1_ratio = _strength(problem)
    if not problem.l1:
        return Ridge(strength, tol=1e-8, max_iter=300)
    return ElasticNet(strength / problem.weights.sum(), l1_ratio=l1_ratio, max_iter=200)


def svm(problem: Problem) -> Any:
    if problem.l1 or not problem.l2:
        return _by_passes(problem, "hinge", rate=0.01)
    return LinearSVC(
        loss="hinge", C=1 / problem.l2, max_iter=_passes(problem, 4), random_state=problem.seed
    )


def perceptron(problem: Problem, rate: float) -> Any:
    return _by_passes(problem, "perceptron", rate)


class Reweighted(BaseEstimator):  # type: ignore[misc]
    """Huber's loss, or with no `delta` the absolute error, by reweighted least squares.

    scikit-learn's HuberRegressor fits its own delta, and QuantileRegressor is far slower.
    """

    def __init__(self, problem: Problem, delta: float | None) -> None:
        self.problem, self.delta = problem, delta

    def fit(self, x: Any, y: Floats) -> Self:
        least = self.delta or 1e-4 * float(y.std())
        weights = self.problem.weights
        for _ in range(_REWEIGHTINGS):
            self._last = least_squares(self.problem._replace(weights=weights)).fit(x, y, weights)
            residuals = np.maximum(np.abs(y - self._last.predict(x)), least)
            weights = self.problem.weights * (self.delta or 1) / residuals
        self.coef_, self.intercept_ = self._last.coef_, self._last.intercept_
        return self

    def predict(self, x: Any) -> Any:
        return self._last.predict(x)


def _by_passes(problem: Problem, loss: str, rate: float) -> Any:
    """Not averaged under l1, with which the averaged weights come out far worse than the last."""
    strength, l1_ratio = _strength(problem)
    return SGDClassifier(
        loss,
        penalty="elasticnet",
        alpha=strength / len(problem.y),
        l1_ratio=l1_ratio,
        learning_rate="constant",
        eta0=rate,
        average=not problem.l1,
        max_iter=_passes(problem),
        random_state=problem.seed,
    )


def _strength(problem: Problem) -> tuple[float, float]:
    strength = max(problem.l1 + problem.l2, _LEAST_PENALTY)
    return strength, problem.l1 / strength


def _passes(problem: Problem, speed: int = 1) -> int:
    """As many passes over the events as about a second allows a solver of that speed."""
    work = problem.x.size * (len(np.unique(problem.y)) - 1)
    return speed * int(np.clip(5e7 // work, 10, 500))
