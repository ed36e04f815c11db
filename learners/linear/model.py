"""The gradient learner behind `perceptron`, `logistic`, `linear` and `svm`."""

import numpy as np

from learners.compiled import Floats, Matrix, Matrix32, Scratch, Setting, grown, inner, kernel
from learners.contract import Learner
from learners.features.moments import Moments
from learners.features.scaler import Row
from learners.features.vocabulary import INTERCEPT
from learners.linear.base_rate import BaseRate
from learners.linear.fourier import Fourier
from learners.linear.losses import (
    Loss,
    huber_gradient,
    log_loss_gradient,
    margin_gradient,
    to_probabilities,
)
from learners.linear.weights import Weights


class Linear(Learner):
    loss: Setting[int]
    threshold: Setting[float]
    """The margin of the hinge, or the delta of the Huber loss."""
    standardises_target: Setting[bool]
    uses_base_rate: Setting[bool]
    fourier: Fourier
    weights: Weights
    target: Moments
    base_rate: BaseRate
    gradient: Scratch[Floats]

    @kernel
    def reserve(self, features: int, numbers: int, outputs: int) -> None:
        self.weights.reserve(self.fourier.reserve(features), outputs)
        self.target.reserve(int(self.standardises_target))
        self.base_rate.reserve(outputs)
        self.gradient = grown(self.gradient, outputs)

    @inner
    def predict(self, row: Row, out: Floats, notes: Matrix32, logged: bool) -> None:
        scores = out[: self.outputs]
        self.weights.score(self.fourier.mapped(row, False), scores, self.weights.average)
        if self.loss == Loss.LOG:
            self.base_rate.shift(scores, self.multiclass)
            to_probabilities(scores, self.multiclass)
        elif self.standardises_target:
            scores[0] = self.target.mean[0] + self.target.spread(0) * scores[0]

    @inner
    def learn(self, row: Row, label: float, weight: float, notes: Matrix32) -> None:
        if self.standardises_target:
            self.target.add_target(0, label)
            spread = self.target.spread(0)
            label = (label - self.target.mean[0]) / spread if spread > 0 else 0.0
        row = self.fourier.mapped(row, True)
        gradient = self.gradient[: self.outputs]
        self.weights.score(row, gradient, False)
        curvature = 1.0
        if self.loss == Loss.LOG:
            self.base_rate.shift(gradient, self.multiclass)
            curvature = log_loss_gradient(gradient, int(label), self.multiclass)
            if self.uses_base_rate:
                self.base_rate.add(int(label), weight)
        elif self.loss == Loss.MARGIN:
            margin_gradient(gradient, int(label), self.multiclass, self.threshold)
        elif self.loss == Loss.HUBER:
            gradient[0] = huber_gradient(gradient[0] - label, self.threshold)
        else:
            gradient[0] = np.sign(gradient[0] - label)
        for k in range(len(gradient)):
            gradient[k] *= weight
        self.weights.step(row, gradient, curvature * weight)

    def coefficients(self) -> Matrix | None:
        if self.fourier.frequencies:
            return None
        table = self.weights.table()[:, : self.outputs].copy()
        if self.standardises_target:
            table *= self.target.spread(0)
            table[INTERCEPT] += self.target.mean[0]
        self.base_rate.shift(table[INTERCEPT], self.multiclass)
        return table
