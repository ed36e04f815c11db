"""The one loss by which a check compares predictors, read off their outcomes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from learners.check.subject import Subject
from learners.compiled import Floats, Ints, Matrix
from learners.metrics.outcomes import GUESS, LABEL, LOSS, SQUARE, judge


class Loss(NamedTuple):
    name: str
    of: Callable[[Matrix], Floats]
    """Each event's loss, given a table of outcomes."""
    probabilistic: bool = False
    """Whether it judges probabilities."""


LOG = Loss("log loss", lambda outcomes: outcomes[:, LOSS], probabilistic=True)
BRIER = Loss("Brier score", lambda outcomes: outcomes[:, SQUARE], probabilistic=True)
ERROR = Loss("error rate", lambda outcomes: 1.0 * (outcomes[:, GUESS] != outcomes[:, LABEL]))
SQUARED = Loss("squared error", lambda outcomes: outcomes[:, SQUARE])
ABSOLUTE = Loss("absolute error", lambda outcomes: outcomes[:, LOSS])


def huber(delta: float) -> Loss:
    def of(outcomes: Matrix) -> Floats:
        capped = np.minimum(outcomes[:, LOSS], delta)
        return np.asarray(capped * (outcomes[:, LOSS] - capped / 2))

    return Loss("Huber loss", of)


def usual(subject: Subject) -> Loss:
    if subject.regression:
        return SQUARED
    return LOG if subject.learner.probabilistic else ERROR


def for_votes(subject: Subject) -> Loss:
    """For models that often answer 0 or 1, whose log loss would turn on a handful of events."""
    return SQUARED if subject.regression else BRIER


def outcomes(subject: Subject, events: Ints, outputs: Matrix, probabilistic: bool) -> Matrix:
    return judge(
        completed(subject, outputs, probabilistic),
        np.arange(len(events)),
        subject.targets[events],
        subject.weights[events],
        subject.regression,
        subject.spec.task == "multiclass",
        probabilistic,
    )


def completed(subject: Subject, outputs: Matrix, probabilistic: bool) -> Matrix:
    """A class that a predictor has never seen gets the chance of half an event among all.

    Left out, it would flatter the predictor; at zero, one event would outweigh thousands.
    """
    if subject.spec.task != "multiclass":
        return np.ascontiguousarray(outputs)
    if not probabilistic:
        return np.where(np.isnan(outputs), -np.inf, outputs)
    return np.where(outputs > 0, outputs, 0.5 / (subject.size + 1))
