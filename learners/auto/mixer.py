"""Learns how far to follow each of several opinions."""

from learners.auto.kalman import kalman_step
from learners.auto.loss import Loss
from learners.compiled import (
    Floats,
    Matrix,
    Matrix32,
    Scratch,
    Setting,
    State,
    grown,
    grown_matrix,
    inner,
    kernel,
)
from learners.compiled.lanes import WIDTH, filled, store


class Mixer(State):
    """Adds a weighted sum of opinions to the scores, with a set of weights for each context.

    Opinions are a matrix with a row for each opinion and a column for each output. All outputs
    share the weights, so a new class is mixed well from its first event.
    """

    priors: Setting[Floats]
    """For each context, the variance of its weights before anything is learned."""
    drift: Setting[float]
    loss: Loss
    weights: Matrix32
    covariances: Matrix32
    """One below the other."""
    inputs: Scratch[Matrix32]
    slope: Scratch[Floats]

    @kernel
    def reserve(self, opinions: int) -> None:
        self.weights = grown_matrix(self.weights, len(self.priors), WIDTH)
        self.covariances = grown_matrix(self.covariances, len(self.priors) * opinions, WIDTH)
        self.inputs, self.slope = grown_matrix(self.inputs, 1, WIDTH), grown(self.slope, 1)

    @inner
    def add_scores(self, context: int, opinions: Matrix, scores: Floats) -> None:
        weights = self.weights[context]
        for k in range(len(scores)):
            score = scores[k]
            for j in range(len(opinions)):
                score += weights[j] * opinions[j, k]
            scores[k] = score

    @inner
    def learn(
        self, context: int, opinions: Matrix, scores: Floats, label: float, weight: float
    ) -> None:
        """Learn from the scores that `add_scores` has just made of these opinions.

        Multiclass is taken as binary: the label against the other classes, each counting by its
        probability. That gives the exact gradient.
        """
        self.loss.track(scores, label)
        curvature = self.loss.gradient(scores, label, weight)
        slope = self.slope[0] = scores[int(label) if self.loss.multiclass else 0]
        if abs(slope) < 1e-9 * weight:
            return
        size, inputs = len(opinions), self.inputs
        store(inputs, 0, filled(0.0))
        for j in range(size):
            pull = 0.0
            for k in range(len(scores)):
                pull += scores[k] * opinions[j, k]
            inputs[0, j] = pull / slope
        weights, prior = self.weights[context:], self.priors[context]
        covariance = self.covariances[context * size : (context + 1) * size]
        kalman_step(weights, covariance, inputs, self.slope, curvature, prior, self.drift)
