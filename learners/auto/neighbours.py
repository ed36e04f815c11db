"""The expert that asks the most similar remembered events."""

import math

from learners.auto.event import Event, Floats32
from learners.auto.memory import Memory
from learners.auto.target import Target, clipped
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
from learners.compiled.lanes import WIDTH, Lanes, filled, if_less, load, load_from, store, total
from learners.features.moments import TARGET_FENCE

_FAR = 1e15
_NEAR = 0.01
"""Added to every distance, so that an identical event does not silence the rest."""
_USUAL_VOTES = 0.1
_SOFTENING = 0.1
_YOUTH = 2000
_LONGEST_PAUSE = 32
_RATE = 0.8
_LARGEST_LOG_RELEVANCE = 6.0
_FIRST_SQUARES = 0.1
_FADE = 0.001
_DISTANCE, _PAGE, _LABEL, _WORK = range(4)


class Neighbours(State):
    """The nearest event in each of the memory's lanes votes, the nearer the louder.

    How much each column counts in the distance is learned, by gradient steps on the loss of
    the vote (neighbourhood components analysis; Goldberger et al., 2004).
    """

    regression: Setting[bool]
    multiclass: Setting[bool]
    log_relevance: Floats
    relevance: Floats32
    squares: Floats
    found: Scratch[Matrix32]

    @kernel
    def reserve(self, columns: int) -> None:
        known = len(self.relevance)
        self.log_relevance = grown(self.log_relevance, columns)
        self.relevance, self.squares = grown(self.relevance, columns), grown(self.squares, columns)
        for column in range(known, len(self.relevance)):
            self.relevance[column] = 1.0
        self.found = grown_matrix(self.found, _WORK + 1, WIDTH)

    @inner
    def search(self, event: Event, columns: int, memory: Memory) -> None:
        found, size = self.found, min(memory.size, memory.events) if columns else 0
        for lane in range(WIDTH):
            found[_WORK, lane] = lane
        least, pages = filled(_FAR), filled(0.0)
        z, kept, relevance = event.z, memory.z, self.relevance
        for page in range((size + WIDTH - 1) // WIDTH):
            distance = if_less(load(found, _WORK), size - page * WIDTH, _NEAR, _FAR)
            for column in range(columns):
                gap = load_from(kept, page, column * WIDTH) - z[column]
                distance += gap * gap * relevance[column]
            pages = if_less(distance, least, page, pages)
            least = if_less(distance, least, distance, least)
        store(found, _DISTANCE, least)
        store(found, _PAGE, pages)

    @inner
    def place(self, lane: int) -> int:
        return int(self.found[_PAGE, lane]) * WIDTH + lane

    @inner
    def nearness(self) -> Lanes:
        """The least distance over each neighbour's; 0 in a lane that has no event yet."""
        least, distance = self.found[_DISTANCE, 0], load(self.found, _DISTANCE)
        for lane in range(WIDTH):
            least = min(least, self.found[_DISTANCE, lane])
        return if_less(distance, _FAR / 2, filled(least) / distance, 0.0)

    @inner
    def gather_labels(self, memory: Memory, target: Target) -> Lanes:
        origin, length = target.unit()
        scale = 1 / length if length > 0 else 0.0
        for lane in range(WIDTH):
            label = (memory.labels[self.place(lane)] - origin) * scale
            self.found[_LABEL, lane] = label if self.multiclass else clipped(label, TARGET_FENCE)
        return load(self.found, _LABEL)

    @inner
    def vote(
        self, memory: Memory, target: Target, usual: Floats, nearest: Floats, nearby: Floats
    ) -> None:
        """Write two sets of scores: of votes that fall with distance steeply, and gently."""
        if memory.size == 0:
            return
        nearness, labels = self.nearness(), self.gather_labels(memory, target)
        gentle = nearness * nearness
        self.count(gentle * gentle * gentle, labels, usual, nearest)
        self.count(gentle, labels, usual, nearby)

    @inner
    def count(self, votes: Lanes, labels: Lanes, usual: Floats, scores: Floats) -> None:
        """`usual`, the mean label of all events, has a small vote too."""
        turnout = total(votes) + _USUAL_VOTES
        for k in range(len(usual)):
            cast = total(votes * (_matches(labels, k) if self.multiclass else labels))
            mean = (cast + _USUAL_VOTES * usual[k]) / turnout
            if not self.regression:
                mean = math.log(mean if self.multiclass else mean / (1 - mean))
            scores[k] = mean

    @inner
    def learn(
        self, event: Event, columns: int, memory: Memory, target: Target, label: float
    ) -> None:
        """Adjust the relevances: at every event at first, and then ever more seldom."""
        if memory.events % min(1 + memory.events // _YOUTH, _LONGEST_PAUSE):
            return
        self.search(event, columns, memory)
        found, nearness, labels = self.found, self.nearness(), self.gather_labels(memory, target)
        votes = nearness * nearness * nearness
        turnout = total(votes)
        if not turnout > 0:
            return
        said = labels if self.regression else _matches(labels, label)
        mean = total(votes * said) / turnout
        slope = math.copysign(1.0, mean - label) if self.regression else -1 / (mean + _SOFTENING)
        # The loss's gradient with respect to each neighbour's distance.
        pull = (said - mean) * votes / load(found, _DISTANCE) * (-3 * slope / turnout)
        for column in range(columns):
            for lane in range(WIDTH):
                found[_WORK, lane] = memory.z_at(self.place(lane), column)
            gap = load(found, _WORK) - event.z[column]
            gradient = total(pull * gap * gap) * self.relevance[column]
            self.squares[column] = self.squares[column] * (1 - _FADE) + gradient**2
            step = _RATE * gradient / math.sqrt(self.squares[column] + _FIRST_SQUARES)
            self.log_relevance[column] = clipped(
                self.log_relevance[column] - step, _LARGEST_LOG_RELEVANCE
            )
            self.relevance[column] = math.exp(self.log_relevance[column])


@inner
def _matches(labels: Lanes, label: float) -> Lanes:
    gap = labels - label
    return if_less(gap * gap, 0.25, 1.0, 0.0)
