"""Every contender's metrics on the same later events, and its gap to the online model."""

from itertools import pairwise
from typing import Any

import numpy as np

from learners.check.intervals import Interval, block_bootstrap
from learners.check.losses import Loss, completed
from learners.check.options import CheckOptions
from learners.check.rolling import Contender
from learners.check.subject import Subject
from learners.compiled import Floats, Ints, Matrix
from learners.metrics.scorecard import Scorecard


def answered(subject: Subject) -> Ints:
    """The events that count: they have a weight, and the online model knew their class."""
    multiclass = subject.spec.task == "multiclass"
    columns = subject.targets.astype(int) if multiclass else 0
    outputs = subject.served[np.arange(subject.size), columns]
    return np.flatnonzero(~np.isnan(outputs) & (subject.weights > 0))


def scored(
    subject: Subject, events: Ints, outputs: Matrix, probabilistic: bool, loss: Loss
) -> tuple[dict[str, Any], Floats | None]:
    """The metrics of these outputs and, if the loss can judge them, each event's loss."""
    card, weights = Scorecard(subject.labels, probabilistic=probabilistic), subject.weights[events]
    outputs = completed(subject, outputs, probabilistic)
    table = card.update(outputs, np.arange(len(events)), subject.targets[events], weights)
    if loss.probabilistic and not probabilistic:
        return {"loss": None, **card.lifetime()}, None
    losses = loss.of(table)
    return {"loss": np.average(losses, weights=weights), **card.lifetime()}, losses


class Scores:
    def __init__(
        self, subject: Subject, events: Ints, edges: list[int], loss: Loss, options: CheckOptions
    ) -> None:
        self.subject, self.events, self.loss, self.options = subject, events, loss, options
        self._edges = edges
        self._weights = subject.weights[events]
        self.metrics: dict[str, dict[str, Any]] = {}
        self.losses: dict[str, Floats] = {}
        """Each event's, for the contenders that the loss can judge."""

    def add(self, name: str, contender: Contender) -> None:
        outputs = contender.outputs[self.events - self._edges[0]]
        metrics, losses = scored(
            self.subject, self.events, outputs, contender.probabilistic, self.loss
        )
        self.metrics[name] = contender.about | metrics
        if losses is not None:
            self.losses[name] = losses

    def mean(self, name: str, among: Any = slice(None)) -> float:
        return float(np.average(self.losses[name][among], weights=self._weights[among]))

    def gap(self, name: str, other: str) -> Interval:
        """How much higher the first one's loss is than the other's."""
        gaps = self.losses[name] - self.losses[other]
        return block_bootstrap(gaps, self._weights, self.options.confidence, self.options.seed)

    def by_cut(self) -> list[dict[str, Any]]:
        cuts = []
        for cut, end in pairwise(self._edges):
            among = (cut <= self.events) & (self.events < end)
            if among.any():
                losses = {name: self.mean(name, among) for name in self.losses}
                cuts.append({"at": cut, "scored": int(among.sum()), "loss": losses})
        return cuts
