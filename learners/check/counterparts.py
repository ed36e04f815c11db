"""Each kind of learner's batch counterpart. A kind that is not named here gets boosted trees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble

from learners.check import linear, losses
from learners.check.counterpart import Counterpart, Problem
from learners.check.penalty import USUAL_PENALTY, Penalty
from learners.check.subject import Subject

MAX_BOOSTED_CLASSES = 50
"""Boosting grows a tree for each class in each round."""


def counterpart_of(subject: Subject, penalty: Penalty | None) -> Counterpart:
    choose = _BY_KIND.get(subject.learner.kind)
    counterpart = choose(subject, subject.learner) if choose else boosted_trees(subject)
    counterpart = counterpart or plain_linear(subject)
    return replace(counterpart, penalty=penalty) if counterpart.penalty and penalty else counterpart


def plain_linear(subject: Subject, learner: Any = None) -> Counterpart:
    """Ridge or logistic regression."""
    if subject.regression:
        return _linear("ridge regression", linear.least_squares, losses.SQUARED)
    return _linear("logistic regression", linear.logistic, _usual_loss(subject))


def boosted_trees(subject: Subject) -> Counterpart | None:
    """None if there are too many classes."""
    if subject.outputs > MAX_BOOSTED_CLASSES:
        return None

    def build(problem: Problem) -> Any:
        rounds = int(np.clip(300 // subject.outputs, 10, 100))
        rarest = len(problem.y) if subject.regression else _class_counts(problem).min()
        options = {
            "max_iter": rounds,
            "learning_rate": 0.1 if rounds == 100 else 0.25,
            "l2_regularization": 1.0,
            "min_samples_leaf": int(np.clip(len(problem.y) // 20, 2, 20)),
            "early_stopping": bool(len(problem.y) >= 200 and rarest >= 10),
            "random_state": problem.seed,
        }
        if subject.regression:
            return ensemble.HistGradientBoostingRegressor(**options)
        return ensemble.HistGradientBoostingClassifier(**options)

    return Counterpart(
        "boosted trees",
        build,
        _usual_loss(subject),
        scaled=False,
        standardises_target=True,
        dense_columns=200,
        max_events=int(4e6 // (np.clip(subject.vocabulary.size, 20, 200) * subject.outputs**0.5)),
        knob=("max_leaf_nodes", (127, 31, 15, 7, 3, 2)),
    )


def _usual_loss(subject: Subject) -> losses.Loss:
    if subject.regression:
        return losses.SQUARED
    return losses.LOG if subject.learner.probabilistic else losses.ERROR


def _class_counts(problem: Problem) -> Any:
    return np.unique(problem.y, return_counts=True)[1]


def _linear(name: str, build: Callable[[Problem], Any], loss: losses.Loss) -> Counterpart:
    return Counterpart(name, build, loss, USUAL_PENALTY, linear=True)


def _regression(subject: Subject, learner: Any) -> Counterpart:
    """Where the learner standardises the target, its delta and penalty are in those units."""
    standardises = learner.standardises_target(subject.spec.features)
    counterpart = plain_linear(subject)
    if learner.loss == "absolute":
        build = partial(linear.Reweighted, delta=None)
        counterpart = _linear("median regression", build, losses.ABSOLUTE)
    elif learner.loss == "huber":
        unit = float(subject.targets.std()) if standardises and subject.size else 1.0
        build = partial(linear.Reweighted, delta=learner.delta)
        counterpart = _linear("Huber regression", build, losses.huber(learner.delta * (unit or 1)))
    return replace(counterpart, standardises_target=standardises)


def _svm(subject: Subject, learner: Any) -> Counterpart:
    return _linear("linear support vector machine", linear.svm, losses.ERROR)


def _perceptron(subject: Subject, learner: Any) -> Counterpart:
    build = partial(linear.perceptron, rate=learner.rate, average=learner.average)
    return _linear("perceptron", build, losses.ERROR)


_BY_KIND: dict[str, Callable[[Subject, Any], Counterpart]] = {
    "logistic": plain_linear,
    "linear": _regression,
    "svm": _svm,
    "perceptron": _perceptron,
}
