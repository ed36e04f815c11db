"""Each kind of learner's batch counterpart. A kind that is not named here gets boosted trees."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.kernel_approximation import Nystroem

from learners.check import generative, linear, losses, nonlinear
from learners.check.counterpart import Counterpart, Problem
from learners.check.options import CheckOptions
from learners.check.penalty import NO_PENALTY, USUAL_PENALTY, Penalty
from learners.check.subject import Subject
from learners.check.tuning import has_rare_features, tuned
from learners.linear.specs import GradientSpec

_MAX_STRETCH = 5.0
_LANDMARKS = 300
_KERNEL_EVENTS = 20_000


def counterparts_of(
    subject: Subject, options: CheckOptions
) -> tuple[Counterpart, Counterpart | None]:
    """The learner's own counterpart, and the ceiling if there can be one."""
    learner, plain, seed = subject.learner, plain_linear(subject), options.seed
    start = tuned(plain if subject.regression else replace(plain, loss=losses.LOG), subject, seed)
    ceiling = nonlinear.boosted_trees(subject, start)
    if learner.kind not in _BY_KIND:
        return ceiling or replace(start, loss=plain.loss), ceiling
    counterpart = _BY_KIND[learner.kind](subject, learner)
    if isinstance(learner, GradientSpec) and learner.kernel == "rbf":
        counterpart = _with_kernel(counterpart, subject, learner.gamma)
    if counterpart.penalty and (penalty := Penalty.of(subject, options)):
        own = with_penalty(counterpart, subject, penalty)
        named = options.l1 is not None or options.l2 is not None
        if counterpart.linear and penalty.per_event and not named and has_rare_features(subject):
            return tuned(counterpart, subject, seed, rival=own), ceiling
        return own, ceiling
    if counterpart.linear and counterpart.penalty == USUAL_PENALTY:
        return (start if counterpart == plain else tuned(counterpart, subject, seed)), ceiling
    return counterpart, ceiling


def with_penalty(counterpart: Counterpart, subject: Subject, penalty: Penalty) -> Counterpart:
    stretch = _MAX_STRETCH if _is_solved_by_steps(subject, penalty) else math.inf
    return replace(counterpart, penalty=penalty, max_stretch=stretch)


def _is_solved_by_steps(subject: Subject, penalty: Penalty) -> bool:
    kind, task = subject.learner.kind, subject.spec.task
    if kind == "logistic":
        return bool(penalty.l1 and (penalty.l2 or task == "multiclass"))
    return kind == "perceptron" or (kind == "svm" and bool(penalty.l1))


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
    """Averaged: unless a line separates the classes, the last weights are a matter of luck."""
    build = partial(linear.perceptron, rate=learner.rate)
    return replace(_linear("averaged perceptron", build, losses.ERROR), penalty=NO_PENALTY)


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
