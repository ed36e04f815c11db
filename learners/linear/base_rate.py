"""How common each class is, as a head start for the intercept."""

import math

from learners.compiled import Floats, State, grown, inner, kernel


class BaseRate(State):
    """Gradient steps take thousands of events to find a rate of 0.1%; counting finds it at once.

    Each class starts with half an event (Krichevsky and Trofimov, 1981).
    """

    counts: Floats
    log_odds: Floats
    """Each class's log odds against a class never seen."""

    @kernel
    def reserve(self, outputs: int) -> None:
        self.counts = grown(self.counts, max(outputs, 2))
        self.log_odds = grown(self.log_odds, max(outputs, 2))

    @inner
    def add(self, label: int, weight: float) -> None:
        self.counts[label] += weight
        self.log_odds[label] = math.log1p(2 * self.counts[label])

    @inner
    def shift(self, scores: Floats, multiclass: bool) -> None:
        if multiclass:
            for k in range(len(scores)):
                scores[k] += self.log_odds[k]
        else:
            scores[0] += self.log_odds[1] - self.log_odds[0]
