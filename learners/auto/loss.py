"""The loss that each expert and mixer descends."""

import math

from learners.compiled import Floats, Setting, State, inner
from learners.features.moments import TARGET_FENCE
from learners.linear.losses import log_loss_gradient

LONGEST_STEP = 8.0
"""Where a sure prediction is wrong the log loss is flat, and Newton's step would have no end."""
_HUBER = 1.0
_NOISE_MEMORY = 100.0
_LEAST_NOISE = 0.002


class Loss(State):
    """Log loss or, in regression, Huber's or the squared loss on the scale of recent errors."""

    regression: Setting[bool]
    multiclass: Setting[bool]
    squared: Setting[bool]
    events: float
    error: float
    """The recent mean of the absolute error, or of its square."""

    @inner
    def noise(self) -> float:
        """The size of a usual error. It starts at one standard deviation of the target."""
        if not self.regression:
            return 1.0
        error = math.sqrt(self.error) if self.squared else self.error
        return error + _LEAST_NOISE + 1 / (1 + self.events * self.events)

    @inner
    def track(self, scores: Floats, label: float) -> None:
        """Note the error of scores given before the label was learned."""
        if self.regression:
            self.events += 1
            error = min(abs(scores[0] - label), TARGET_FENCE * self.noise())
            error *= error if self.squared else 1.0
            self.error += (error - self.error) / min(self.events, _NOISE_MEMORY)

    @inner
    def value(self, scores: Floats, label: float) -> float:
        """Minus the log likelihood of the label, but for a constant."""
        if self.regression:
            error = abs(scores[0] - label) / self.noise()
            return float(error * error / 2 if self.squared else error)
        if not self.multiclass:
            return math.log(1 + math.exp(min(scores[0] * (1 - 2 * label), 50.0)))
        odds = 0.0
        for k in range(len(scores)):
            odds += math.exp(min(scores[k] - scores[int(label)], 50.0))
        return math.log(odds)

    @inner
    def gradient(self, scores: Floats, label: float, weight: float) -> float:
        """Replace the scores by the weighted loss's gradient, and return its curvature."""
        if self.regression:
            noise, error = self.noise(), scores[0] - label
            reach = noise if self.squared else max(noise, abs(error) / _HUBER)
            curvature = weight / (noise * reach)
            scores[0] = curvature * error
            return float(curvature)
        curvature = log_loss_gradient(scores, int(label), self.multiclass)
        miss = math.fabs(scores[int(label) if self.multiclass else 0])
        for k in range(len(scores)):
            scores[k] *= weight
        return weight * max(curvature, miss / LONGEST_STEP)
