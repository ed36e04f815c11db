"""A table of weights, and the rules that move it down a gradient.

Only the features present in an event are stepped and penalised. The intercept is never penalised.
"""

import math
from enum import IntEnum

from learners.compiled import (
    Floats,
    Matrix,
    Setting,
    Slots,
    State,
    grown,
    grown_matrix,
    inner,
    kernel,
)
from learners.features.scaler import Row
from learners.features.vocabulary import INTERCEPT

_ADAGRAD_EPSILON = 1e-8
_FTRL_BETA = 1.0
_SQUARES_CAP = 500.0
# Shifts in the base rate are the commonest drift, and each category is seen only now and then.
_INTERCEPT_GAIN = 4.0
_PLAIN_GAIN = 1.5


class Optimizer(IntEnum):
    ADAPTIVE = 0
    SGD = 1
    ADAGRAD = 2
    FTRL = 3


@inner
def shrunk(value: float, amount: float) -> float:
    """Soft thresholding: the proximal step of the L1 penalty."""
    return math.copysign(max(abs(value) - amount, 0.0), value)


class Weights(State):
    optimizer: Setting[int]
    rate: Setting[float]
    intercept_rate: Setting[float]
    decay: Setting[float]
    batch_size: Setting[int]
    l1: Setting[float]
    l2: Setting[float]
    average: Setting[bool]

    events: int
    values: Matrix
    """A row for each slot and a column for each output, like the tables below."""
    squares: Matrix
    """Sums of squared gradients."""
    sums: Matrix
    """FTRL's z, or the gradients of the open mini-batch."""
    lag: Matrix
    """Each change times the events before it; the averaged weights are values - lag / events."""
    in_batch: Slots
    """A linked list of the slots in the open mini-batch: the next slot, -1 at its end, else 0."""

    @kernel
    def reserve(self, features: int, outputs: int) -> None:
        if features <= len(self.values) and outputs <= self.values.shape[1]:
            return
        self.values = grown_matrix(self.values, features, outputs)
        if self.optimizer != Optimizer.SGD:
            self.squares = grown_matrix(self.squares, features, outputs)
        if self.optimizer == Optimizer.FTRL or self.batch_size > 1:
            self.sums = grown_matrix(self.sums, features, outputs)
        if self.average:
            self.lag = grown_matrix(self.lag, features, outputs)
        if self.batch_size > 1:
            self.in_batch = grown(self.in_batch, features)

    @inner
    def score(self, row: Row, scores: Floats, averaged: bool) -> None:
        for k in range(len(scores)):
            score = 0.0
            for i in range(row.size):
                weight = self.values[row.slots[i], k]
                if averaged and self.events:
                    weight -= self.lag[row.slots[i], k] / self.events
                score += weight * row.values[i]
            scores[k] = score

    @inner
    def step(self, row: Row, gradient: Floats, curvature: float) -> None:
        """Learn from the loss's gradient with respect to each score."""
        if self.batch_size > 1:
            self.batch_step(row, gradient)
        else:
            for k in range(len(gradient)):
                if self.optimizer == Optimizer.ADAPTIVE:
                    self.adaptive_step(row, k, gradient[k], curvature)
                    continue
                for i in range(row.size):
                    self.textbook_step(row.slots[i], k, gradient[k] * row.values[i])
        self.events += 1

    @inner
    def adaptive_step(self, row: Row, k: int, gradient: float, curvature: float) -> None:
        """AdaGrad that never stops learning and never overshoots.

        The sums of squares are capped, so the rates level off. The step is divided by one plus
        its own effect on the gradient, as an implicit step is, so that it stays stable with many
        or correlated features and with heavy event weights.
        """
        effect = 0.0
        for i in range(row.size):
            slot, x = row.slots[i], row.values[i]
            self.squares[slot, k] = min(self.squares[slot, k] + (gradient * x) ** 2, _SQUARES_CAP)
            row.work[i] = rate = self.first_rate(row, i) / math.sqrt(1 + self.squares[slot, k])
            effect += rate * x * x
        damping = 1 / (1 + curvature * effect)
        for i in range(row.size):
            self.descend(row.slots[i], k, damping * row.work[i], gradient * row.values[i])

    @inner
    def first_rate(self, row: Row, i: int) -> float:
        if i == 0:
            return _INTERCEPT_GAIN * self.intercept_rate
        return self.rate if row.numbers[i] >= 0 else _PLAIN_GAIN * self.rate

    @inner
    def textbook_step(self, slot: int, k: int, gradient: float) -> None:
        rate = self.intercept_rate if slot == INTERCEPT else self.rate
        if self.optimizer == Optimizer.FTRL:
            self.ftrl_step(slot, k, rate, gradient)
            return
        if self.optimizer == Optimizer.ADAGRAD:
            self.squares[slot, k] += gradient * gradient
            rate /= math.sqrt(self.squares[slot, k] + _ADAGRAD_EPSILON)
        elif self.decay:
            rate /= (1.0 + self.events // self.batch_size) ** self.decay
        self.descend(slot, k, rate, gradient)

    @inner
    def ftrl_step(self, slot: int, k: int, rate: float, gradient: float) -> None:
        """FTRL-Proximal: algorithm 1 of McMahan et al., Ad click prediction (2013)."""
        l1, l2 = (0.0, 0.0) if slot == INTERCEPT else (self.l1, self.l2)
        before = math.sqrt(self.squares[slot, k])
        self.squares[slot, k] += gradient * gradient
        after = math.sqrt(self.squares[slot, k])
        self.sums[slot, k] += gradient - (after - before) / rate * self.values[slot, k]
        self.move(slot, k, -shrunk(self.sums[slot, k], l1) / ((_FTRL_BETA + after) / rate + l2))

    @inner
    def batch_step(self, row: Row, gradient: Floats) -> None:
        """Gather the gradient; when the mini-batch is full, step by its mean."""
        for i in range(row.size):
            slot = row.slots[i]
            if self.in_batch[slot] == 0:
                # The intercept, which every row starts with, heads the list.
                self.in_batch[slot] = -1 if slot == INTERCEPT else self.in_batch[INTERCEPT]
                if slot != INTERCEPT:
                    self.in_batch[INTERCEPT] = slot
            for k in range(len(gradient)):
                self.sums[slot, k] += gradient[k] * row.values[i]
        slot = INTERCEPT if (self.events + 1) % self.batch_size == 0 else -1
        while 0 <= slot < len(self.in_batch) and self.in_batch[slot] != 0:
            for k in range(len(gradient)):
                self.textbook_step(slot, k, self.sums[slot, k] / self.batch_size)
                self.sums[slot, k] = 0.0
            following = self.in_batch[slot]
            self.in_batch[slot] = 0
            slot = following

    @inner
    def descend(self, slot: int, k: int, rate: float, gradient: float) -> None:
        weight = self.values[slot, k]
        if slot == INTERCEPT or (self.l1 == 0 and self.l2 == 0):
            self.move(slot, k, weight - rate * gradient)
        else:
            decayed = weight * max(1 - rate * self.l2, 0.0)
            self.move(slot, k, shrunk(decayed - rate * gradient, rate * self.l1))

    @inner
    def move(self, slot: int, k: int, weight: float) -> None:
        if self.average:
            self.lag[slot, k] += self.events * (weight - self.values[slot, k])
        self.values[slot, k] = weight

    def table(self) -> Matrix:
        """The weights that predictions use."""
        return self.values - self.lag / self.events if self.average and self.events else self.values
