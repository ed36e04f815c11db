"""The `mlp` learner: the network, and what feeds it. `auto` adds its other experts to this."""

from typing import Self

from learners.auto.encoder import Encoder
from learners.auto.event import COLUMNS, Event
from learners.auto.memory import MOST_PLAIN, Memory
from learners.auto.network import Network, uniform
from learners.auto.target import Target
from learners.compiled import Floats, Matrix32, Saved, Scratch, grown, inner, kernel
from learners.contract import Learner
from learners.features.scaler import Row

_REHEARSALS = 0.25
_EARLY_REHEARSALS = 8.0
_YOUTH = 2000.0
"""While events are few, each is worth more work."""
_REHEARSED = 1024
_SETTLED, _FRAME_CHECKS = 256, 8


class Mlp(Learner):
    """Room is made as things are learned, so memory follows what has been seen.

    So `predict` and `learn` may allocate. Their work is in `answer` and `teach`, which do not.
    """

    target: Target
    encoder: Encoder
    memory: Memory
    network: Network
    event: Scratch[Event]
    scores: Scratch[Floats]
    fitted: Scratch[int]
    """The outputs for which there is room."""

    @kernel
    def reserve(self, features: int, numbers: int, outputs: int) -> None:
        self.encoder.reserve(features, min(numbers, COLUMNS))
        self.make_room()

    @kernel
    def make_room(self) -> None:
        """Fit every array to the terms, columns, events and classes learned so far."""
        self.target.reserve(self.outputs)
        self.memory.reserve(self.encoder.columns)
        self.network.reserve(self.encoder.terms + 1, self.outputs)
        self.scores, self.fitted = grown(self.scores, self.outputs), self.outputs
        self.make_more_room()

    @kernel
    def make_more_room(self) -> None:
        """For what a subclass adds."""

    @kernel
    def predict(self, row: Row, out: Floats, notes: Matrix32, logged: bool) -> None:
        if self.outgrows_event(row):
            self.event.reserve(row.size + MOST_PLAIN)
        self.answer(row, out, notes, logged)

    @kernel
    def learn(self, row: Row, label: float, weight: float, notes: Matrix32) -> None:
        if self.outgrows_event(row):
            self.event.reserve(row.size + MOST_PLAIN)
        if self.take_in(row):
            self.make_room()
        self.teach(label, weight, notes)

    @inner
    def outgrows_event(self, row: Row) -> bool:
        return max(row.size, 1 + MOST_PLAIN) > self.event.room

    @inner
    def answer(self, row: Row, out: Floats, notes: Matrix32, logged: bool) -> None:
        self.encoder.read(row, self.event)
        scores = out[: self.outputs]
        self.target.start(scores)
        self.network.add_scores(self.event, scores)
        self.target.finish(scores)

    @inner
    def teach(self, label: float, weight: float, notes: Matrix32) -> None:
        """Learn `event`."""
        self.train(label, self.target.add(label, weight))

    @inner
    def take_in(self, row: Row) -> bool:
        """Read a labelled row into `event`. Return whether room must be made for it."""
        encoder, terms = self.encoder, self.encoder.terms
        for i in range(1, row.size):
            column = row.numbers[i]
            if not 0 <= column < COLUMNS:
                continue
            seen = int(row.moments.seen[column])
            if seen < _SETTLED or seen % _FRAME_CHECKS == 0:
                stretch, shift = encoder.frame.follow(column, row.moments)
                if column < encoder.columns and (stretch != 1 or shift != 0):
                    self.memory.rescale(column, stretch, shift)
        encoder.admit(row)
        encoder.read(row, self.event)
        longer = self.memory.expect(self.event, encoder.columns)
        return longer or encoder.terms > terms or self.outputs > self.fitted

    @inner
    def train(self, label: float, weight: float) -> None:
        """Teach the network `event`, keep it, and rehearse some earlier ones."""
        memory, event, scores = self.memory, self.event, self.scores[: self.outputs]
        memory.keep(event, self.encoder.columns, label, weight)
        youth = _YOUTH / (_YOUTH + memory.events)
        rehearsals = _REHEARSALS + _EARLY_REHEARSALS * youth * youth
        for i in range(1 + int(rehearsals + uniform(-memory.events))):
            if i > 0:
                chance = uniform(memory.events * 64 + i)
                place = memory.back(int(chance * min(memory.size, _REHEARSED)))
                label, weight = memory.labels[place], memory.weights[place]
                if weight == 0:
                    continue
                memory.recall(place, self.encoder.columns, event)
                self.encoder.expand(event)
            self.target.start(scores)
            self.network.add_scores(event, scores)
            if i == 0:
                self.network.loss.track(scores, self.target.standard(label))
            self.network.learn(event, scores, self.target.standard(label), weight)

    def load(self, saved: Saved) -> Self:
        """Take the counts first and make the room that they imply, which the arrays must fit."""
        counts = self.save() | {"outputs": saved["outputs"]}
        if not saved["target"]["events"]:
            return super().load(counts)
        encoder, memory = saved["encoder"], saved["memory"]
        if not (
            0 <= encoder["columns"] <= len(self.encoder.line_of)
            and 0 <= encoder["terms"] <= self.encoder.most_terms()
            and 0 <= memory["breadth"] <= MOST_PLAIN
            and 0 < memory["size"] <= min(memory["events"], len(memory["labels"]))
        ):
            raise ValueError("the learner's counts are inconsistent")
        counts["encoder"] |= {name: encoder[name] for name in ("terms", "columns")}
        counts["memory"] |= {name: memory[name] for name in ("size", "breadth")}
        super().load(counts).make_room()
        super().load(saved)
        classes = self.outputs if self.multiclass else 0
        if not (self.encoder.is_sound() and self.memory.is_sound(self.encoder.terms, classes)):
            raise ValueError("the learner names terms or classes that it does not have")
        return self
