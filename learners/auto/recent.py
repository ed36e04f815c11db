"""What the latest labels say, and how stale they are."""

from learners.auto.mixer import Mixer
from learners.auto.opinions import (
    LAST_ERROR,
    LAST_LABEL,
    LAST_SCORE,
    LONG_ERROR,
    OPINIONS,
    SHORT_ERROR,
)
from learners.auto.target import Target, clipped
from learners.compiled import Floats, Matrix, Scratch, State, grown, grown_matrix, inner, kernel
from learners.linear.losses import sigmoid, to_probabilities

STALENESS = 1, 4, 32
"""Contexts end at so many predictions since the one last labelled. The last context has no end."""
CONTEXTS = len(STALENESS) + 1
_CLOCK = 1 << 20
"""A ticket must be exact as a float32."""
_SHORT = 0.3
_LONG = 0.05
_ERROR_GAIN = 2.0
_SCORE_GAIN = 0.2
_LONGEST_LEAD = 6.0


class Recent(State):
    """Corrects the steady scores of a logged prediction.

    Each degree of staleness has its own mixer weights, so what was learned from prompt labels is
    never applied to late ones. A correction counts only as far as it has lately been of use.
    """

    clock: int
    """Counts logged predictions."""
    labelled: int
    """The clock at the prediction whose label came last."""
    traces: Matrix
    """The rows of the opinions from `LAST_LABEL` to `LONG_ERROR`."""
    mixer: Mixer
    leads: Floats
    """For each context, the log odds that corrected scores are better than steady ones."""
    corrected: Scratch[Floats]

    @kernel
    def reserve(self, outputs: int) -> None:
        self.traces = grown_matrix(self.traces, LONG_ERROR + 1, outputs)
        self.mixer.reserve(OPINIONS)
        self.leads, self.corrected = grown(self.leads, CONTEXTS), grown(self.corrected, outputs)

    @inner
    def take_ticket(self) -> int:
        """A positive number that says when a prediction was made, and in which context."""
        self.clock += 1
        context = 0
        for limit in STALENESS:
            context += self.clock - self.labelled > limit
        return (1 + self.clock % _CLOCK) * CONTEXTS + context

    @inner
    def opine(self, target: Target, steady: Floats, opinions: Matrix) -> None:
        for k in range(len(steady)):
            for j in range(LAST_LABEL, LONG_ERROR + 1):
                opinions[j, k] = self.traces[j, k]
        if target.regression:
            opinions[LAST_LABEL, 0] = target.standard(self.traces[LAST_LABEL, 0]) - steady[0]

    @inner
    def correct(self, ticket: int, opinions: Matrix, scores: Floats) -> None:
        context, corrected = ticket % CONTEXTS, self.corrected[: len(scores)]
        for k in range(len(scores)):
            corrected[k] = 0.0
        self.mixer.add_scores(context, opinions, corrected)
        trust = sigmoid(self.leads[context])
        for k in range(len(scores)):
            scores[k] += trust * corrected[k]

    @inner
    def learn(
        self, ticket: int, opinions: Matrix, steady: Floats, label: float, weight: float
    ) -> None:
        context, corrected = ticket % CONTEXTS, self.corrected[: len(steady)]
        for k in range(len(steady)):
            corrected[k] = steady[k]
        self.mixer.add_scores(context, opinions, corrected)
        gain = self.mixer.loss.value(steady, label) - self.mixer.loss.value(corrected, label)
        self.leads[context] = clipped(self.leads[context] + weight * gain, _LONGEST_LEAD)
        self.mixer.learn(context, opinions, corrected, label, weight)

    @inner
    def remember(self, ticket: int, target: Target, steady: Floats, label: float) -> None:
        """Make this the latest label. The steady scores are used up."""
        self.labelled = self.clock - (self.clock + 1 - ticket // CONTEXTS) % _CLOCK
        traces = self.traces
        if not target.regression:
            for k in range(len(steady)):
                traces[LAST_SCORE, k] = _SCORE_GAIN * steady[k]
            to_probabilities(steady, target.multiclass)
        for k in range(len(steady)):
            if target.regression:
                traces[LAST_LABEL, k], error = label, target.standard(label) - steady[k]
            else:
                hit = 1.0 * (k == label) if target.multiclass else label
                traces[LAST_LABEL, k], error = 2 * hit - 1, _ERROR_GAIN * (hit - steady[k])
            traces[LAST_ERROR, k] = error
            traces[SHORT_ERROR, k] += _SHORT * (error - traces[SHORT_ERROR, k])
            traces[LONG_ERROR, k] += _LONG * (error - traces[LONG_ERROR, k])
