"""The latest events, kept for the network to rehearse and for the neighbours to search."""

from learners.auto.event import MISSING, Event, TermMatrix
from learners.auto.frame import REACH
from learners.auto.target import clipped
from learners.compiled import Floats, Matrix32, State, grown, grown_matrix, inner, kernel
from learners.compiled.lanes import WIDTH

_FEWEST, _MOST = 1024, 4096
_BUDGET = 20_480
"""Narrow events are kept longer: until they hold this many features together."""
MOST_PLAIN = 64
"""An event with more plain terms than this is kept without them, and never rehearsed."""


class Memory(State):
    """A ring of places. Place p is lane `p % WIDTH` of page `p // WIDTH`."""

    events: int
    size: int
    """The places in the ring. It lengthens until it first goes round."""
    breadth: int
    """The most plain terms that a kept event has had."""
    z: Matrix32
    """A row for each page, in which each column has `WIDTH` lanes side by side."""
    exact: TermMatrix
    terms: TermMatrix
    """Plain terms but the intercept, up to the first 0."""
    values: Matrix32
    labels: Floats
    weights: Floats
    """Zero for an event that cannot be rehearsed."""

    @kernel
    def reserve(self, columns: int) -> None:
        pages = (self.size + WIDTH - 1) // WIDTH
        self.z = grown_matrix(self.z, pages, columns * WIDTH)
        self.exact = grown_matrix(self.exact, pages * WIDTH, columns)
        self.terms = grown_matrix(self.terms, pages * WIDTH, self.breadth)
        self.values = grown_matrix(self.values, pages * WIDTH, self.breadth)
        self.labels = grown(self.labels, pages * WIDTH)
        self.weights = grown(self.weights, pages * WIDTH)

    @inner
    def expect(self, event: Event, columns: int) -> bool:
        """Prepare to keep an event. Return whether `reserve` must be called first."""
        broader = self.breadth < event.plain - 1 <= MOST_PLAIN
        if broader:
            self.breadth = event.plain - 1
        capacity = min(max(_BUDGET // (1 + columns + self.breadth), _FEWEST), _MOST)
        longer = self.size < capacity // WIDTH * WIDTH and self.size == self.events
        self.size += longer
        return broader or (longer and self.events % WIDTH == 0)

    @inner
    def back(self, steps: int) -> int:
        """The place of the event kept so many steps before the newest."""
        return (self.events - 1 - steps) % self.size

    @inner
    def keep(self, event: Event, columns: int, label: float, weight: float) -> None:
        place = self.events % self.size
        self.events += 1
        for column in range(columns):
            self.z[place // WIDTH, column * WIDTH + place % WIDTH] = event.z[column]
            self.exact[place, column] = event.exact[column]
        fits = event.plain - 1 <= self.breadth
        for i in range(self.breadth):
            kept = fits and i + 1 < event.plain
            self.terms[place, i] = event.terms[i + 1] if kept else 0
            self.values[place, i] = event.values[i + 1] if kept else 0.0
        self.labels[place], self.weights[place] = label, weight * fits

    @inner
    def recall(self, place: int, columns: int, event: Event) -> None:
        """Fill in an event's columns and plain terms."""
        for column in range(columns):
            event.z[column] = self.z_at(place, column)
            event.exact[column] = self.exact[place, column]
        event.size = 0
        event.add(0, 1.0)
        for i in range(self.breadth):
            if self.terms[place, i] == 0:
                break
            event.add(self.terms[place, i], self.values[place, i])

    @inner
    def z_at(self, place: int, column: int) -> float:
        return float(self.z[place // WIDTH, column * WIDTH + place % WIDTH])

    @inner
    def rescale(self, column: int, stretch: float, shift: float) -> None:
        for place in range(self.size):
            if self.exact[place, column] != MISSING:
                z = clipped(stretch * self.z_at(place, column) + shift, REACH)
                self.z[place // WIDTH, column * WIDTH + place % WIDTH] = z

    def is_sound(self, terms: int, classes: int) -> bool:
        """Whether every term, and in multiclass every label, is one of so many."""
        known = max(self.terms.max(initial=0), self.exact.max(initial=0)) <= terms
        return bool(known and (not classes or ((self.labels >= 0) & (self.labels < classes)).all()))
