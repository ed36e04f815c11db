"""The expert that adds up a weight for each term."""

import math

import numpy as np

from learners.auto.event import Event
from learners.auto.loss import LONGEST_STEP, Loss
from learners.compiled import (
    Floats,
    Matrix32,
    Scratch,
    Setting,
    State,
    grown,
    grown_matrix,
    inner,
    kernel,
)

_CAUTION = 0.3
"""A score is shrunk by its own variance, as the mean of a sigmoid is (MacKay, 1992)."""
_ONE, _LEAST_KEPT = np.float32(1), np.float32(0.01)


class Additive(State):
    """A Kalman filter that keeps only each weight's variance, as in AdPredictor (Graepel, 2010).

    A rare term takes a long step and a well-known one a short step, which suits ids and words.
    """

    prior: Setting[float]
    drift: Setting[float]
    loss: Loss
    weights: Matrix32
    """A row for each output and a column for each term."""
    variances: Matrix32
    """In units of the prior."""
    doubts: Scratch[Floats]
    """The variance of each score last given."""

    @kernel
    def reserve(self, terms: int, outputs: int) -> None:
        height, width = self.variances.shape
        if terms <= width and outputs <= height:
            return
        self.weights = grown_matrix(self.weights, outputs, terms)
        self.variances = grown_matrix(self.variances, outputs, terms)
        self.doubts = grown(self.doubts, outputs)
        for k in range(len(self.variances)):
            for term in range(width if k < height else 0, self.variances.shape[1]):
                self.variances[k, term] = 1.0

    @inner
    def add_scores(self, event: Event, scores: Floats) -> None:
        terms, values = event.terms, event.values
        for k in range(len(scores)):
            weights, variances = self.weights[k], self.variances[k]
            score = doubt = np.float32(0)
            for i in range(event.size):
                term, x = terms[i], values[i]
                score += weights[term] * x
                doubt += variances[term] * x * x
            self.doubts[k] = self.prior / math.sqrt(event.size) * doubt
            scores[k] += score / self.shrinkage(k)

    @inner
    def shrinkage(self, k: int) -> float:
        return 1.0 if self.loss.regression else math.sqrt(1 + _CAUTION * self.doubts[k])

    @inner
    def learn(self, event: Event, scores: Floats, label: float, weight: float) -> None:
        """Learn an event, given the scores that `add_scores` has just made of it."""
        terms, values, drift = event.terms, event.values, np.float32(self.drift)
        self.loss.track(scores, label)
        curvature = self.loss.gradient(scores, label, weight)
        for k in range(len(scores)):
            if self.loss.multiclass:
                miss = abs(scores[k]) / weight
                curvature = weight * miss * max(1 - miss, 1 / LONGEST_STEP)
            share = self.prior / math.sqrt(event.size) / (1 + curvature * self.doubts[k])
            step = np.float32(share * scores[k] * self.shrinkage(k))
            gain = np.float32(share * curvature)
            weights, variances = self.weights[k], self.variances[k]
            for i in range(event.size):
                term, x = terms[i], values[i]
                variance = variances[term]
                weights[term] -= step * variance * x
                variance *= max(_ONE - gain * variance * x * x, _LEAST_KEPT)
                variances[term] = variance + drift * (_ONE - variance)
