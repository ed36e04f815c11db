"""The label as experts see it."""

from learners.compiled import Floats, Setting, State, inner, kernel
from learners.features.moments import TARGET_FENCE, Moments
from learners.linear.base_rate import BaseRate
from learners.linear.losses import to_probabilities

_WEIGHT_MEMORY = 1000.0
_LIGHTEST, _HEAVIEST = 1e-6, 1e3


@inner
def clipped(value: float, bound: float) -> float:
    """The nearest value within `bound` of zero, and zero for NaN."""
    return min(max(value, -bound), bound) if value == value else 0.0


class Target(State):
    """Experts give scores: log odds, or standard deviations from the target's mean."""

    regression: Setting[bool]
    multiclass: Setting[bool]
    moments: Moments
    base_rate: BaseRate
    events: int
    mean_weight: float

    @kernel
    def reserve(self, outputs: int) -> None:
        self.moments.reserve(1)
        self.base_rate.reserve(outputs)

    @inner
    def add(self, label: float, weight: float) -> float:
        """Count a label, and return its weight relative to the usual one."""
        usual = self.mean_weight or 1.0
        weight = min(max(weight, _LIGHTEST * usual), _HEAVIEST * usual)
        self.events += 1
        self.mean_weight = usual + (weight - usual) / min(self.events + 1, _WEIGHT_MEMORY)
        weight /= self.mean_weight
        if self.regression:
            self.moments.add_target(0, label)
        else:
            self.base_rate.add(int(label), weight)
        return weight

    @inner
    def start(self, scores: Floats) -> None:
        """The scores of an expert that knows nothing of the event."""
        for k in range(len(scores)):
            scores[k] = 0.0
        if not self.regression:
            self.base_rate.shift(scores, self.multiclass)

    @inner
    def standard(self, label: float) -> float:
        """A target in the unit of the scores; a class as it is."""
        if not self.regression:
            return label
        spread = self.moments.spread(0)
        return clipped((label - self.moments.mean[0]) / spread, TARGET_FENCE) if spread > 0 else 0.0

    @inner
    def unit(self) -> tuple[float, float]:
        """The origin and length of the scores' unit."""
        return (self.moments.mean[0], self.moments.spread(0)) if self.regression else (0.0, 1.0)

    @inner
    def finish(self, scores: Floats) -> None:
        """Turn scores into outputs, in place."""
        if self.regression:
            scores[0] = self.moments.mean[0] + self.moments.spread(0) * scores[0]
        else:
            to_probabilities(scores, self.multiclass)
