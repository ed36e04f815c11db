"""Each kind of learner's batch counterpart. A kind that is not named here gets boosted trees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.kernel_approximation import Nystroem

from learners.check import generative, linear, losses, nonlinear
from learners.check.counterpart import Counterpart, Problem
from learners.check.penalty import USUAL_PENALTY, Penalty
from learners.check.subject import Subject
from learners.linear.specs import GradientSpec

_LANDMARKS = 300
_KERNEL_EVENTS = 20_000


def counterpart_of(subject: Subject, penalty: Penalty | None) -> Counterpart:
    learner = subject.learner
    if learner.kind in _BY_KIND:
        counterpart = _BY_KIND[learner.kind](subject, learner)
    else:
        counterpart = nonlinear.boosted_trees(subject) or plain_linear(subject)
    if isinstance(learner, GradientSpec) and learner.kernel == "rbf":
        counterpart = _with_kernel(counterpart, subject, learner.gamma)
    return replace(counterpart, penalty=penalty) if counterpart.penalty and penalty else counterpart


def plain_linear(subject: Subject, learner: Any = None) -> Counterpart:
    if subject.regression:
        return _linear("ridge regression", linear.least_squares, losses.SQUARED)
    return _linear("logistic regression", linear.logistic, losses.usual(subject))


def _with_kernel(counterpart: Counterpart, subject: Subject, gamma: float | None) -> Counterpart:
    """The exact kernel at some of the training events (Nystroem's method), not random features."""
    starts = subject.rows.starts

    def mapping(problem: Problem) -> Any:
        usual = len(problem.y) / max(starts[len(problem.y)] - starts[0], 1)
        kernel = Nystroem(gamma=gamma or usual, n_components=_LANDMARKS, random_state=problem.seed)
        return kernel.fit(problem.x)

    return replace(
        counterpart,
        name=f"{counterpart.name} with an RBF kernel",
        linear=False,
        mapping=mapping,
        max_events=int(_KERNEL_EVENTS / subject.outputs**0.5),
    )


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


def _lda(subject: Subject, learner: Any) -> Counterpart:
    counterpart = _linear("linear discriminant analysis", generative.discriminant, losses.LOG)
    return replace(counterpart, dense_columns=learner.max_features)


def _naive_bayes(subject: Subject, learner: Any) -> Counterpart:
    def build(problem: Problem) -> Any:
        return generative.NaiveBayes(problem.numbers, problem.restraint or learner.alpha)

    return Counterpart("naive Bayes", build, losses.BRIER, knob=("alpha", (0.01, 0.1, 1, 10, 100)))


_BY_KIND: dict[str, Callable[[Subject, Any], Counterpart]] = {
    "logistic": plain_linear,
    "linear": _regression,
    "svm": _svm,
    "perceptron": _perceptron,
    "least_squares": plain_linear,
    "lda": _lda,
    "naive_bayes": _naive_bayes,
    "tree": nonlinear.decision_tree,
    "forest": nonlinear.forest,
    "adaboost": nonlinear.adaboost,
    "knn": nonlinear.nearest_neighbours,
    "mlp": nonlinear.network,
}
