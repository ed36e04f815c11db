"""The expert that counts: naive Bayes over categories and words."""

import math

from learners.auto.event import Event
from learners.compiled import Floats, Matrix32, Setting, State, grown_matrix, inner, kernel

_PRIOR_EVENTS = 0.3
_MEMORY = 1000.0


class Counts(State):
    """Each term speaks for itself, so a single sighting already tells."""

    regression: Setting[bool]
    multiclass: Setting[bool]
    seen: Matrix32
    """One column: the weight of the events behind each term's means."""
    means: Matrix32
    """For each term and output, the mean label."""

    @kernel
    def reserve(self, terms: int, outputs: int) -> None:
        self.seen = grown_matrix(self.seen, terms, 1)
        self.means = grown_matrix(self.means, terms, outputs)

    @inner
    def add_scores(self, event: Event, usual: Floats, scores: Floats) -> None:
        """`usual` is the mean label of all events."""
        scale = 1 / math.sqrt(event.plain)
        for i in range(1, event.plain):
            term = event.terms[i]
            if event.values[i] != 1:
                continue
            trust = self.seen[term, 0] / (self.seen[term, 0] + _PRIOR_EVENTS)
            for k in range(len(scores)):
                mean = usual[k] + trust * (self.means[term, k] - usual[k])
                if self.regression:
                    scores[k] += scale * mean
                elif self.multiclass:
                    scores[k] += scale * math.log(mean / usual[k])
                else:
                    scores[k] += scale * math.log(mean * (1 - usual[k]) / (usual[k] * (1 - mean)))

    @inner
    def learn(self, event: Event, outputs: int, label: float, weight: float) -> None:
        for i in range(1, event.plain):
            term = event.terms[i]
            if event.values[i] != 1:
                continue
            seen = self.seen[term, 0] + weight
            self.seen[term, 0] = min(seen, _MEMORY)
            for k in range(outputs):
                value = 1.0 * (k == label) if self.multiclass else label
                self.means[term, k] += weight / seen * (value - self.means[term, k])
