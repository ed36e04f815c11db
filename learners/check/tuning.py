"""The penalty for a linear counterpart, when neither the learner nor the caller names one."""

from dataclasses import replace

import numpy as np

from learners.check.counterpart import Counterpart, Fit
from learners.check.penalty import USUAL_PENALTY, Penalty
from learners.check.scores import scored
from learners.check.subject import Subject

_STRENGTHS = (100.0, 10.0, 1.0, 0.1)
_EVENTS_PER_WEIGHT = 50
_LEAST_EVENTS = 100


def tuned(counterpart: Counterpart, subject: Subject, seed: int) -> Counterpart:
    """With many weights for the events, the penalty decides the result, so it is chosen.

    That is done on the first half of the events, which comes before every cut.
    """
    earlier = np.flatnonzero(subject.weights[: subject.size // 2])
    weights = subject.features_before(subject.size // 2) * subject.outputs
    if not _LEAST_EVENTS <= len(earlier) < _EVENTS_PER_WEIGHT * weights:
        return replace(counterpart, penalty=USUAL_PENALTY)
    train, test = np.split(earlier, [len(earlier) * 3 // 4])
    best, lowest, loss = counterpart, np.inf, counterpart.loss
    for l2 in _STRENGTHS:
        candidate = replace(counterpart, penalty=Penalty(0.0, l2, per_event=False))
        outputs = Fit(candidate, subject, train, seed).outputs(test)
        found = scored(subject, test, outputs, loss.probabilistic, loss)[0]["loss"]
        if found > lowest:
            break
        best, lowest = candidate, found
    return best
