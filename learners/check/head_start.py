"""A linear model's scores, from which boosted trees start.

Trees alone are poor at a sum of many small effects, and can afford only a few columns of a text.
"""

import numpy as np

from learners.check.counterpart import Counterpart, Fit
from learners.check.subject import Subject
from learners.compiled import Ints, Matrix


class HeadStart:
    """Each half of the training events is scored by a fit to the other, and later ones by both.

    Scores from a fit that had seen the event would look better than they are.
    """

    def __init__(self, linear: Counterpart, subject: Subject, train: Ints, seed: int) -> None:
        halves = np.random.default_rng(seed).integers(2, size=len(train))
        self._half_of = np.full(subject.size, -1)
        self._half_of[train] = halves
        parts = (train[self._half_of[train] == half] for half in range(2))
        self._fits = [Fit(linear, subject, part, seed) for part in parts]

    def __call__(self, events: Ints) -> Matrix:
        first, second = (fit.outputs(events) for fit in self._fits)
        half = self._half_of[events, None]
        return np.where(half == 0, second, np.where(half == 1, first, (first + second) / 2))
