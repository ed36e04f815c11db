"""A linear model's scores, from which boosted trees start.

Trees alone are poor at a sum of many small effects, and can afford only a few columns of a text.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import train_test_split

from learners.check.counterpart import Counterpart, Fit
from learners.check.subject import Subject
from learners.compiled import Floats, Ints, Matrix

_HELD_OUT = 0.15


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


class Blend(BaseEstimator):  # type: ignore[misc]
    """Boosted trees' probabilities, mixed with the head start's in the last `outputs` columns.

    Trees can only approximate those by steps. Held-out events stop the boosting and set the mix.
    """

    def __init__(self, trees: Any, outputs: int) -> None:
        self.trees, self.outputs = trees, outputs

    def fit(self, x: Matrix, y: Floats, sample_weight: Floats | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        x, x_held, y, y_held, weights, held_weights = train_test_split(
            x, y, weights, test_size=_HELD_OUT, stratify=y, random_state=self.trees.random_state
        )
        # Without weights the trees are quicker.
        given = {"sample_weight": weights, "sample_weight_val": held_weights}
        self.trees.fit(x, y, X_val=x_held, y_val=y_held, **({} if sample_weight is None else given))
        self.classes_ = self.trees.classes_
        truth = np.arange(len(y_held)), np.searchsorted(self.classes_, y_held)
        shares = np.linspace(0, 1, 11)[:, None]
        chances = shares * self.trees.predict_proba(x_held)[truth]
        chances += (1 - shares) * self._start(x_held)[truth]
        self._share = shares[(np.log(chances.clip(1e-15)) @ held_weights).argmax()]
        return self

    def predict_proba(self, x: Matrix) -> Any:
        return self._share * self.trees.predict_proba(x) + (1 - self._share) * self._start(x)

    def predict(self, x: Matrix) -> Any:
        return self.classes_[self.predict_proba(x).argmax(1)]

    def _start(self, x: Matrix) -> Any:
        start = x[:, -self.outputs :]
        if self.outputs == 1:
            return np.hstack([1 - start, start])
        return start[:, self.classes_.astype(int)]
