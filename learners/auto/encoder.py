"""Turns a row into an event, and numbers the terms in the order that they are learned."""

import numpy as np

from learners.auto.event import COLUMNS, INEXACT, MISSING, Event, TermMatrix, Terms
from learners.auto.frame import Frame
from learners.auto.target import clipped
from learners.compiled import Matrix, State, grown, grown_matrix, inner, kernel
from learners.features.scaler import CLIP, Row

_KNOTS = 16
_BEND = 2.0
_CELLS = 61
_LINE = 0.35
_EXACT = 0.7
"""The value of an exact term, as `_LINE` is of a z-score of 1. A category has the value 1."""
_CROWD = 24
"""With more columns than this, knots count less: so many curves take too long to learn."""


class Encoder(State):
    """A column gives its z-score, the two knots on either side of it, and its exact value.

    The knots let a weighted sum draw any curve. Exact values make codes, hours and counts act
    as categories: each hashes to a cell, which belongs to the first value that lands in it.
    """

    frame: Frame
    terms: int
    """The terms given out so far, beside the intercept."""
    columns: int
    term_of: Terms
    """For each slot that has no column, its term, or 0."""
    line_of: Terms
    """For each column, the term of its z-score. Those of its knots follow."""
    cell_values: Matrix
    cell_terms: TermMatrix

    @kernel
    def reserve(self, slots: int, columns: int) -> None:
        self.term_of = grown(self.term_of, slots)
        self.frame.reserve(columns)
        self.line_of = grown(self.line_of, columns)
        self.cell_values = grown_matrix(self.cell_values, columns, _CELLS)
        self.cell_terms = grown_matrix(self.cell_terms, columns, _CELLS)

    @inner
    def admit(self, row: Row) -> None:
        """Give terms to whatever is new in the row."""
        for i in range(1, row.size):
            column = row.numbers[i]
            if not 0 <= column < COLUMNS:
                if self.term_of[row.slots[i]] == 0:
                    self.term_of[row.slots[i]] = self.take(1)
                continue
            while self.columns <= column:
                self.line_of[self.columns] = self.take(1 + _KNOTS)
                self.columns += 1
            cell = _cell(row.raw[i])
            if self.cell_terms[column, cell] == 0:
                self.cell_terms[column, cell] = self.take(1)
                self.cell_values[column, cell] = row.raw[i]

    @inner
    def take(self, terms: int) -> int:
        self.terms += terms
        return self.terms - terms + 1

    @inner
    def read(self, row: Row, event: Event) -> None:
        event.size = 0
        event.add(0, 1.0)
        z, exact, columns = event.z, event.exact, self.columns
        for column in range(columns):
            z[column], exact[column] = 0.0, MISSING
        for i in range(1, row.size):
            column, value = row.numbers[i], row.raw[i]
            if 0 <= column < columns:
                cell = _cell(value)
                known = self.cell_values[column, cell] == value
                z[column] = self.frame.z(column, value)
                exact[column] = self.cell_terms[column, cell] if known else INEXACT
            elif self.term_of[row.slots[i]] and row.values[i]:
                scale = _LINE if column >= 0 else 1.0
                event.add(self.term_of[row.slots[i]], scale * clipped(row.values[i], CLIP))
        self.expand(event)

    @inner
    def expand(self, event: Event) -> None:
        """Add the terms of the columns to an event that has only its plain ones."""
        event.plain = event.size
        terms, values, size = event.terms, event.values, event.size
        curve = (_CROWD / max(self.columns, _CROWD)) ** 2
        for column in range(self.columns):
            exact, line = event.exact[column], self.line_of[column]
            if exact == MISSING:
                continue
            z = event.z[column]
            # Knots lie closest together near the mean, where most values are.
            position = (_KNOTS - 1) * (0.5 + 0.5 * z / (_BEND + abs(z)))
            knot = min(max(int(position), 0), _KNOTS - 2)
            next_terms, next_values = terms[size:], values[size:]
            next_terms[0], next_values[0] = line, _LINE * min(max(z, -CLIP), CLIP)
            next_terms[1], next_values[1] = line + 1 + knot, curve * (knot + 1 - position)
            next_terms[2], next_values[2] = line + 2 + knot, curve * (position - knot)
            next_terms[3], next_values[3] = exact, _EXACT
            size += 3 if exact == INEXACT else 4
        event.size = size

    def most_terms(self) -> int:
        """How many terms there can be with the room that has been reserved."""
        return len(self.term_of) + len(self.line_of) * (1 + _KNOTS + _CELLS)

    def is_sound(self) -> bool:
        """Whether every term held here has been given out."""
        last_knots = self.line_of[: self.columns].astype(int) + _KNOTS
        held = self.term_of, self.cell_terms, last_knots
        return all(terms.max(initial=0) <= self.terms for terms in held)


@inner
def _cell(value: float) -> int:
    """Neighbouring integers never share a cell, and short decimals seldom do."""
    return int(np.uint64(min(abs(value + 1e6) * 1000 + 0.5, 1e18)) % np.uint64(_CELLS))
