"""Shuffled splits of the latest events, on which the studies fit the counterpart many times."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from learners.check.counterpart import Counterpart, Fit
from learners.check.options import CheckOptions
from learners.check.scores import scored
from learners.check.subject import Subject
from learners.compiled import Ints

Split = tuple[Ints, Ints]
"""Events to train on, and events to test on."""

LEAST_EVENTS = 10
_MAX_EVENTS = 5_000
_MAX_PRODUCTS = 500_000
_TEST_SHARE = 0.3


class Trial:
    def __init__(
        self,
        subject: Subject,
        counterpart: Counterpart,
        ceiling: Counterpart | None,
        options: CheckOptions,
    ) -> None:
        self.subject, self.counterpart, self.options = subject, counterpart, options
        self.ceiling = ceiling
        size = min(subject.events_within(_MAX_PRODUCTS // subject.outputs), _MAX_EVENTS)
        self.events: Ints = np.flatnonzero(subject.weights)[-max(size, LEAST_EVENTS) :]

    def random(self) -> np.random.Generator:
        """A new one each time, so that no study depends on which others were asked for."""
        return np.random.default_rng(self.options.seed)

    def holdout(self, events: Ints | None = None) -> Split:
        shuffled = self.random().permutation(self.events if events is None else events)
        tested = round(_TEST_SHARE * len(shuffled))
        return shuffled[tested:], shuffled[:tested]

    def folds(self, count: int) -> list[Split]:
        shuffled = self.random().permutation(self.events)
        parts = np.array_split(shuffled, min(count, len(shuffled)))
        return [(shuffled[~np.isin(shuffled, part)], part) for part in parts]

    def fit(self, train: Ints, counterpart: Counterpart | None = None) -> Fit:
        return Fit(counterpart or self.counterpart, self.subject, train, self.options.seed)

    def metrics(self, tests: Iterable[tuple[Fit, Ints]]) -> dict[str, Any]:
        """Of each fit's predictions for its events, pooled."""
        events, outputs = zip(*((test, fit.outputs(test)) for fit, test in tests), strict=True)
        loss = self.counterpart.loss
        pooled = np.concatenate(events), np.vstack(outputs)
        metrics, _ = scored(self.subject, *pooled, loss.probabilistic, loss)
        metrics.pop("confusion", None)
        return {"fits": len(events), "scored": len(pooled[0]), **metrics}
