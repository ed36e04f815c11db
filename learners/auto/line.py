"""The expert that is linear in the first numbers, and so follows trends and correlations."""

from learners.auto.event import Event
from learners.auto.kalman import kalman_step
from learners.auto.loss import Loss
from learners.compiled import Floats, Matrix32, Scratch, Setting, State, grown_matrix, inner, kernel
from learners.compiled.lanes import WIDTH, filled, load, store, total

_FIRST_COLUMN = 2
_HINT = 0.3


class Line(State):
    """Its inputs are a constant, a hint that stands for all other features, and the z-scores."""

    prior: Setting[float]
    drift: Setting[float]
    loss: Loss
    weights: Matrix32
    covariance: Matrix32
    inputs: Scratch[Matrix32]

    @kernel
    def reserve(self, columns: int, outputs: int) -> None:
        self.weights = grown_matrix(self.weights, outputs, WIDTH)
        self.covariance = grown_matrix(self.covariance, min(_FIRST_COLUMN + columns, WIDTH), WIDTH)
        self.inputs = grown_matrix(self.inputs, 1, WIDTH)

    @inner
    def add_scores(self, event: Event, columns: int, hint: float, scores: Floats) -> None:
        inputs = self.inputs
        store(inputs, 0, filled(0.0))
        inputs[0, 0], inputs[0, 1] = 1.0, _HINT * hint
        for column in range(min(columns, WIDTH - _FIRST_COLUMN)):
            inputs[0, _FIRST_COLUMN + column] = event.z[column]
        for k in range(len(scores)):
            scores[k] += total(load(self.weights, k) * load(inputs, 0))

    @inner
    def learn(self, scores: Floats, label: float, weight: float) -> None:
        """Learn from the scores that `add_scores` has just made."""
        self.loss.track(scores, label)
        curvature = self.loss.gradient(scores, label, weight)
        kalman_step(
            self.weights, self.covariance, self.inputs, scores, curvature, self.prior, self.drift
        )
