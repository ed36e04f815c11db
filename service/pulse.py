"""How fast a model is learning and rejecting events, by this server's clock."""

import time
from collections import deque
from typing import NamedTuple

from service.model.model import Model

KEPT_SECONDS = 60
_SAMPLE_SECONDS = 2


class Counts(NamedTuple):
    seconds: float
    events: int
    rejected: int
    dropped: int
    """Predictions and early labels that the waiting room had no space for."""


class Pulse:
    """Samples of a model's counts. They are no part of its state."""

    def __init__(self) -> None:
        self._samples = deque[Counts](maxlen=KEPT_SECONDS // _SAMPLE_SECONDS + 1)

    def note(self, model: Model) -> None:
        if not self._samples or time.monotonic() - self._samples[-1].seconds >= _SAMPLE_SECONDS:
            self._samples.append(_counts(model))

    def within(self, model: Model, seconds: int) -> Counts:
        """What has been added in about the last `seconds`, and over exactly how long."""
        now, samples = _counts(model), self._samples
        old_enough = (then for then in reversed(samples) if now.seconds - then.seconds >= seconds)
        then = next(old_enough, samples[0] if samples else now)
        return Counts._make(max(now[i] - then[i], 0) for i in range(len(now)))


def _counts(model: Model) -> Counts:
    counts = model.desk.counts
    dropped = counts["evicted"] + counts["early_evicted"]
    return Counts(time.monotonic(), model.scores.events, counts["rejected"], dropped)
