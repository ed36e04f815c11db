"""What a counterpart is, and how one is fitted to some events and asked about others."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from learners.check.design import Design
from learners.check.losses import Loss
from learners.check.penalty import Penalty
from learners.check.subject import Subject
from learners.compiled import Floats, Ints, Matrix
from learners.features.vocabulary import INTERCEPT

_MAX_WEIGHTS = 500_000
_MAX_DENSE_CELLS = 10_000_000
_PREDICTED_AT_ONCE = 10_000


class Problem(NamedTuple):
    """What an estimator is about to be fitted to."""

    x: Any
    y: Floats
    weights: Floats
    l1: float
    l2: float
    """The penalties on the sum of the losses."""
    numbers: Any
    """Marks the columns that are numbers."""
    restraint: Any
    """The value of the counterpart's knob, or None for its usual one."""
    seed: int


@dataclass(frozen=True)
class Counterpart:
    name: str
    build: Callable[[Problem], Any]
    """Gives a scikit-learn estimator, not yet fitted."""
    loss: Loss
    penalty: Penalty | None = None
    linear: bool = False
    """Whether the estimator's `coef_` are weights of the features."""
    max_stretch: float = math.inf
    """A solver that takes steps needs columns of like size. See `Penalty.stretch`."""
    scaled: bool = True
    standardises_target: bool = False
    dense_columns: int | None = None
    """If the estimator needs a dense matrix, the most columns that it can afford."""
    max_events: int | None = None
    """The most events that it can afford to train on."""
    knob: tuple[str, tuple[float, ...]] | None = None
    """In place of a penalty: a parameter that restrains it, and values from weak to strong."""
    restraint: float | None = None
    mapping: Callable[[Problem], Any] | None = None
    """Gives a fitted transformer, through which the features pass to the estimator."""
    head_start: Callable[[Subject, Ints, int], Callable[[Ints], Matrix]] | None = None
    """Fits another model, whose outputs become features. In regression they are a start too."""


class Fit:
    """A counterpart trained on the events `train`, or on as many of the last as it can afford."""

    def __init__(self, counterpart: Counterpart, subject: Subject, train: Ints, seed: int) -> None:
        self._subject = subject
        self._probabilistic = counterpart.loss.probabilistic
        train = train[subject.weights[train] > 0]
        self._head_start = counterpart.head_start and counterpart.head_start(subject, train, seed)
        self.train = train = train[-(counterpart.max_events or len(train)) :]
        columns = _MAX_WEIGHTS // subject.outputs
        if counterpart.dense_columns:
            columns = min(counterpart.dense_columns, _MAX_DENSE_CELLS // max(len(train), 1))
        dense = counterpart.dense_columns is not None
        self.design = Design(subject, train, columns, scaled=counterpart.scaled, dense=dense)

        y, weights = subject.targets[train], subject.weights[train]
        self._constant = _constant(subject, y, weights)
        self._centre, self._spread = 0.0, 1.0
        self._estimator: Any = None
        penalty, shares = counterpart.penalty, self.design.shares
        self._mapping: Any = None
        self._stretch = np.ones(len(shares))
        if penalty and not counterpart.mapping:
            self._stretch = penalty.stretch(shares).clip(max=counterpart.max_stretch)
        x = self._matrix(train)
        if _can_fit(subject, x, y):
            self._fit(counterpart, x, y - self._start(x), weights, seed)

    def _fit(self, counterpart: Counterpart, x: Any, y: Floats, weights: Floats, seed: int) -> None:
        if self._subject.regression and counterpart.standardises_target:
            self._centre, self._spread = float(y.mean()), float(y.std()) or 1.0
            y = (y - self._centre) / self._spread
        l1, l2 = counterpart.penalty.totals(len(y)) if counterpart.penalty else (0.0, 0.0)
        numbers = self._subject.vocabulary.number_of[self.design.slots] >= 0
        problem = Problem(x, y, weights, l1, l2, numbers, counterpart.restraint, seed)
        if counterpart.mapping:
            self._mapping = counterpart.mapping(problem)
            problem = problem._replace(x=self._mapping.transform(x))
        self._estimator = counterpart.build(problem)
        weighted = (weights != 1).any() and has_fit_parameter(self._estimator, "sample_weight")
        self._estimator.fit(problem.x, y, **({"sample_weight": weights} if weighted else {}))

    def outputs(self, events: Ints) -> Matrix:
        """As a learner gives them. A class that it never saw gets a probability of 0."""
        subject = self._subject
        if self._estimator is None:
            outputs = np.tile(self._constant, (len(events), 1))
        else:
            parts = np.array_split(events, 1 + len(events) // _PREDICTED_AT_ONCE)
            outputs = np.vstack([self._predict(part) for part in parts])
        if subject.spec.task != "binary":
            return outputs
        return outputs[:, 1:] if self._probabilistic else outputs[:, 1:] - outputs[:, :1]

    def coefficients(self) -> Matrix:
        """Of a linear counterpart, laid out as `Learner.coefficients`. NaN for an unseen class."""
        subject, estimator = self._subject, self._estimator
        table = np.zeros((subject.vocabulary.size, subject.outputs))
        if estimator is None:
            scores = self._constant if subject.regression else np.log(self._constant)
            table[INTERCEPT] = np.diff(scores) if subject.spec.task == "binary" else scores
            return table
        weights = np.atleast_2d(estimator.coef_) * self._stretch
        found = np.vstack([estimator.intercept_, weights.T]) * self._spread
        found[0] += self._centre
        slots = np.append(INTERCEPT, self.design.slots)
        if subject.spec.task != "multiclass":
            table[slots] = found
            return table
        table[INTERCEPT] = np.nan
        both = found * [-0.5, 0.5] if found.shape[1] == 1 else found
        table[np.ix_(slots, estimator.classes_.astype(int))] = both
        return table

    def _matrix(self, events: Ints) -> Any:
        x = self.design.matrix(events)
        if isinstance(x, np.ndarray):
            x *= self._stretch
        else:
            x.data *= self._stretch[x.indices]
        if self._head_start:
            x = np.hstack([x, self._head_start(events)])
        return x if self._mapping is None else self._mapping.transform(x)

    def _start(self, x: Any) -> Any:
        return x[:, -1] if self._head_start and self._subject.regression else 0.0

    def _predict(self, events: Ints) -> Matrix:
        """The target, or a column for each class."""
        estimator, x = self._estimator, self._matrix(events)
        if self._subject.regression:
            guesses = self._start(x) + self._centre + self._spread * estimator.predict(x)
            return np.asarray(guesses)[:, None]
        outputs = np.zeros((len(events), len(self._constant)))
        seen = estimator.classes_.astype(int)
        if self._probabilistic:
            outputs[:, seen] = estimator.predict_proba(x)
        elif self._subject.spec.task == "binary" and hasattr(estimator, "decision_function"):
            outputs[:, 1] = estimator.decision_function(x)
        else:
            outputs[np.arange(len(events)), estimator.predict(x).astype(int)] = 1
        return outputs


def _can_fit(subject: Subject, x: Any, y: Floats) -> bool:
    """Labels and features must vary, and some class must come twice."""
    labels = len(np.unique(y))
    if labels < 2 or (labels == len(y) and not subject.regression) or not x.shape[1]:
        return False
    return bool((x.max(0) != x.min(0)).sum())


def _constant(subject: Subject, y: Floats, weights: Floats) -> Floats:
    """The answer when there is nothing to fit: the mean, or each class's share."""
    if subject.regression:
        return np.array([np.average(y, weights=weights) if len(y) else 0.0])
    counts = np.bincount(y.astype(int), weights, len(subject.labels.classes)) + 0.5
    return np.asarray(counts / counts.sum())
