"""The neural expert: two hidden layers over embeddings of the terms."""

import math

import numpy as np

from learners.auto.event import Event, Floats32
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
from learners.features.keys import mixed

MOST_TERMS = 1 << 15
"""Later terms are left to the other experts."""
_EMBEDDING_RATE = 1.0
_HIDDEN_RATE = 0.2
_OUTPUT_RATE = 0.2
_FIRST_BIAS, _FIRST_EMBEDDING, _FIRST_HIDDEN, _FIRST_OUTPUT = 0.3, 0.1, 0.15, 0.1
"""The standard deviations of the weights before anything is learned."""
_KEPT, _SOFTENING, _TRACE = np.float32(0.9995), np.float32(0.1), np.float32(1e-12)
_LARGEST_UNIT = 1e3
_FIRST, _ADDED, _WORK = range(3)


class Layer(State):
    """Rows of `WIDTH` weights, and for each a fading sum of its squared gradients."""

    seed: Setting[int]
    rows: Matrix32
    squares: Floats32

    @kernel
    def reserve(self, rows: int, deviation: float) -> None:
        known = len(self.rows)
        self.rows, self.squares = grown_matrix(self.rows, rows, WIDTH), grown(self.squares, rows)
        for row in range(known, len(self.rows)):
            for lane in range(WIDTH):
                chance = uniform((self.seed << 40) + row * WIDTH + lane)
                self.rows[row, lane] = deviation * math.sqrt(3) * (2 * chance - 1)


class Network(State):
    """first = relu(sum of embeddings); second = first + relu(hidden @ first); output @ second."""

    loss: Loss
    embeddings: Layer
    hidden: Layer
    output: Layer
    units: Scratch[Matrix32]

    @kernel
    def reserve(self, terms: int, outputs: int) -> None:
        self.embeddings.reserve(1, _FIRST_BIAS)
        self.embeddings.reserve(min(terms, MOST_TERMS), _FIRST_EMBEDDING)
        self.hidden.reserve(WIDTH, _FIRST_HIDDEN)
        self.output.reserve(outputs, _FIRST_OUTPUT)
        self.units = grown_matrix(self.units, _WORK + 1, WIDTH)

    @inner
    def add_scores(self, event: Event, scores: Floats) -> None:
        terms, values, embeddings = event.terms, event.values, self.embeddings.rows
        units, hidden, first, added = self.units, self.hidden.rows, filled(0.0), filled(0.0)
        for i in range(event.size):
            if terms[i] < MOST_TERMS:
                first += load(embeddings, terms[i]) * values[i]
        store(units, _FIRST, _relu(first))
        for unit in range(WIDTH):
            added += load(hidden, unit) * units[_FIRST, unit]
        store(units, _ADDED, _relu(added))
        second = load(units, _FIRST) + load(units, _ADDED)
        for k in range(len(scores)):
            scores[k] += total(load(self.output.rows, k) * second)

    @inner
    def learn(self, event: Event, scores: Floats, label: float, weight: float) -> None:
        """Backpropagate from the scores that `add_scores` has just made of the event."""
        self.loss.gradient(scores, label, weight * self.loss.noise())
        self.step_embeddings(event, self.step_hidden(self.step_output(scores)))

    @inner
    def step_output(self, gradient: Floats) -> Lanes:
        """Each `step_` takes the gradient at a layer's output and returns that at its input."""
        rows, squares = self.output.rows, self.output.squares
        second, back = load(self.units, _FIRST) + load(self.units, _ADDED), filled(0.0)
        length = total(second * second)
        for k in range(len(gradient)):
            back += load(rows, k) * gradient[k]
            rate = _OUTPUT_RATE / _adagrad(squares, k, gradient[k] * gradient[k] * length)
            store(rows, k, load(rows, k) - second * (rate * gradient[k]))
        return back

    @inner
    def step_hidden(self, gradient: Lanes) -> Lanes:
        """All its rows are in every event, so they share one rate."""
        units, rows, first = self.units, self.hidden.rows, load(self.units, _FIRST)
        live = if_less(0.0, load(units, _ADDED), gradient, 0.0)
        square = total(live * live) * total(first * first) / WIDTH
        step = live * (_HIDDEN_RATE / _adagrad(self.hidden.squares, 0, square))
        for unit in range(WIDTH):
            row = load(rows, unit)
            units[_WORK, unit] = total(row * live)
            store(rows, unit, row - step * units[_FIRST, unit])
        return if_less(0.0, first, gradient + load(units, _WORK), 0.0)

    @inner
    def step_embeddings(self, event: Event, gradient: Lanes) -> None:
        rows, squares = self.embeddings.rows, self.embeddings.squares
        terms, values, length = event.terms, event.values, np.float32(total(gradient * gradient))
        step = gradient * (_EMBEDDING_RATE / math.sqrt(math.sqrt(event.size)))
        for i in range(event.size):
            term, x = terms[i], values[i]
            if term < MOST_TERMS:
                share = x / _adagrad(squares, term, x * x * length)
                store(rows, term, load(rows, term) - step * share)


@inner
def _adagrad(squares: Floats32, row: int, square: float) -> float:
    """Add a squared gradient, and return what the rate is to be divided by.

    The sum fades, so that learning never stops, but not into denormals, which are slow.
    """
    squares[row] = squares[row] * _KEPT + (np.float32(square) + _TRACE)
    return math.sqrt(squares[row] + _SOFTENING)


@inner
def _relu(lanes: Lanes) -> Lanes:
    return if_less(0.0, lanes, if_less(lanes, _LARGEST_UNIT, lanes, _LARGEST_UNIT), 0.0)


@inner
def uniform(seed: int) -> float:
    """A number in [0, 1) that looks random and depends on the seed alone."""
    return float(mixed(mixed(np.uint64(seed + 1))) >> np.uint64(11)) / 2.0**53
