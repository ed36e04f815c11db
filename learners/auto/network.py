"""The neural expert: two hidden layers over embeddings of the terms."""

import math

import numpy as np

from learners.auto.event import Event
from learners.auto.loss import Loss
from learners.compiled import (
    Floats,
    Matrix32,
    Scratch,
    Setting,
    State,
    grown,
    grown_matrix,
    inner,
    kernel,
)
from learners.compiled.lanes import WIDTH, Lanes, filled, if_less, load, store, total
from learners.features.vocabulary import mixed

MOST_TERMS = 1 << 15
"""Later terms are left to the other experts."""
_RATE = 1.0
_HIDDEN_RATE = 0.2
_OUTPUT_RATE = 0.2
_INIT = 0.1
_BIAS_INIT = 0.3
_HIDDEN_INIT = 0.15
_OUTPUT_INIT = 0.1
_FORGET = 0.0005
_EPS = 0.1


class Layer(State):
    """Rows of `WIDTH` weights, each row with one AdaGrad rate whose sum of squares fades."""

    seed: Setting[int]
    rows: Matrix32
    squares: Floats

    @kernel
    def reserve(self, rows: int, scale: float) -> None:
        known = len(self.rows)
        self.rows, self.squares = grown_matrix(self.rows, rows, WIDTH), grown(self.squares, rows)
        for row in range(known, len(self.rows)):
            for lane in range(WIDTH):
                chance = uniform((self.seed << 40) + row * WIDTH + lane)
                self.rows[row, lane] = scale * math.sqrt(3) * (2 * chance - 1)

    @inner
    def descend(self, row: int, rate: float, x: float, direction: Lanes, length: float) -> None:
        """Step against the gradient `x * direction`. `length` is `direction` dot itself."""
        squares = self.squares[row] = self.squares[row] * (1 - _FORGET) + x * x * length
        rate /= math.sqrt(squares + _EPS)
        store(self.rows, row, load(self.rows, row) - direction * (rate * x))


class Network(State):
    """first = relu(sum of embeddings); second = first + relu(hidden @ first); output @ second."""

    loss: Loss
    embeddings: Layer
    hidden: Layer
    output: Layer
    units: Scratch[Matrix32]
    """The first layer, what the second adds to it, and working space."""

    @kernel
    def reserve(self, terms: int, outputs: int) -> None:
        self.embeddings.reserve(1, _BIAS_INIT)
        self.embeddings.reserve(min(terms, MOST_TERMS), _INIT)
        self.hidden.reserve(WIDTH, _HIDDEN_INIT)
        self.output.reserve(outputs, _OUTPUT_INIT)
        self.units = grown_matrix(self.units, 3, WIDTH)

    @inner
    def add_scores(self, event: Event, scores: Floats) -> None:
        units, first, added = self.units, filled(0.0), filled(0.0)
        for i in range(event.size):
            if event.terms[i] < MOST_TERMS:
                first += load(self.embeddings.rows, event.terms[i]) * event.values[i]
        store(units, 0, _relu(first))
        for unit in range(WIDTH):
            added += load(self.hidden.rows, unit) * units[0, unit]
        store(units, 1, _relu(added))
        for k in range(len(scores)):
            scores[k] += total(load(self.output.rows, k) * self.second())

    @inner
    def second(self) -> Lanes:
        return load(self.units, 0) + load(self.units, 1)

    @inner
    def learn(self, event: Event, scores: Floats, label: float, weight: float) -> None:
        """Backpropagate from the scores that `add_scores` has just made of the event."""
        self.loss.gradient(scores, label, weight * self.loss.noise())
        units, second, to_second = self.units, self.second(), filled(0.0)
        length = total(second * second)
        for k in range(len(scores)):
            to_second += load(self.output.rows, k) * scores[k]
            self.output.descend(k, _OUTPUT_RATE, scores[k], second, length)

        to_added = if_less(0.0, load(units, 1), to_second, 0.0)
        length = total(to_added * to_added)
        for unit in range(WIDTH):
            units[2, unit] = total(load(self.hidden.rows, unit) * to_added)
            self.hidden.descend(unit, _HIDDEN_RATE, units[0, unit], to_added, length)

        to_first = if_less(0.0, load(units, 0), to_second + load(units, 2), 0.0)
        length, rate = total(to_first * to_first), _RATE / math.sqrt(math.sqrt(event.size))
        for i in range(event.size):
            if event.terms[i] < MOST_TERMS:
                self.embeddings.descend(event.terms[i], rate, event.values[i], to_first, length)


@inner
def _relu(lanes: Lanes) -> Lanes:
    return if_less(0.0, lanes, if_less(lanes, 1e3, lanes, 1e3), 0.0)


@inner
def uniform(seed: int) -> float:
    """A number in [0, 1) that looks random and depends on the seed alone."""
    return float(mixed(mixed(np.uint64(seed + 1))) >> np.uint64(11)) / 2.0**53
