"""The penalty for a linear counterpart, where the learner's own would leave it easy to beat."""

from dataclasses import replace

import numpy as np

from learners.check.counterpart import Counterpart, Fit
from learners.check.penalty import USUAL_PENALTY, Penalty
from learners.check.scores import scored
from learners.check.subject import Subject

_STRENGTHS = (100.0, 10.0, 1.0, 0.1)
_EVENTS_PER_WEIGHT = 50
_LEAST_EVENTS = 100
_RARE_SHARE = 0.1


def tuned(
    counterpart: Counterpart, subject: Subject, seed: int, rival: Counterpart | None = None
) -> Counterpart:
    """With many weights for the events, the penalty decides the result, so it is chosen.

    That is done on the first half of the events, which comes before every cut. A `rival` is
    kept unless a plain penalty does better.
    """
    earlier = np.flatnonzero(subject.weights[: subject.size // 2])
    weights = subject.features_before(subject.size // 2) * subject.outputs
    if not _LEAST_EVENTS <= len(earlier) < _EVENTS_PER_WEIGHT * weights:
        return rival or replace(counterpart, penalty=USUAL_PENALTY)
    train, test = np.split(earlier, [len(earlier) * 3 // 4])

    def loss_of(candidate: Counterpart) -> float:
        outputs, loss = Fit(candidate, subject, train, seed).outputs(test), candidate.loss
        return float(scored(subject, test, outputs, loss.probabilistic, loss)[0]["loss"])

    best, lowest = counterpart, np.inf
    for l2 in _STRENGTHS:
        candidate = replace(counterpart, penalty=Penalty(0.0, l2, per_event=False))
        if (found := loss_of(candidate)) > lowest:
            break
        best, lowest = candidate, found
    return rival if rival and loss_of(rival) <= lowest else best


def has_rare_features(subject: Subject) -> bool:
    """A penalty for each event that has a feature leaves a rare one almost free in a batch fit."""
    half, starts = subject.size // 2, subject.rows.starts
    return bool(starts[half] - starts[0] < _RARE_SHARE * half * subject.features_before(half))
