"""A scaler and a learner, walked through events in order: predict, then update."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.compiled import Bytes, Floats, Ints, Matrix, Saved, Slots, inner, kernel
from learners.contract import Learner, LearnerSpec
from learners.features.block import Block, Rows
from learners.features.scaler import Scaler
from learners.features.vocabulary import Vocabulary
from learners.spec import LearningSpec

PEEK = 1
"""Predict, and change nothing."""
SERVE = 2
"""Predict, as an event whose label is expected."""
LEARN = 4
"""Learn a row that has been served, in this step or before."""

Notes = NDArray[np.float32]
_LARGEST_OUTPUT = 1e120


class Steps(NamedTuple):
    """What to do with which row, in order."""

    actions: Bytes
    rows: Ints
    labels: Floats
    weights: Floats

    @classmethod
    def learning(cls, labels: Floats, weights: Floats) -> "Steps":
        """Each row in turn is predicted and then learned."""
        size = len(labels)
        return cls(np.full(size, SERVE | LEARN, np.uint8), np.arange(size), labels, weights)

    def at(self, positions: Ints) -> "Steps":
        """The steps at these rising positions."""
        if len(positions) == len(self.rows):
            return self
        actions, rows, labels, weights = self
        return Steps(actions[positions], rows[positions], labels[positions], weights[positions])


class Served(NamedTuple):
    """For each row, a learner's outputs (NaN where it gave none) and its notes."""

    outputs: Matrix
    notes: Notes

    @classmethod
    def blank(cls, rows: int, outputs: int, notes: int) -> "Served":
        width = max(outputs, 1)
        return cls(np.full((rows, width), np.nan), np.zeros((rows, notes, width), np.float32))


class Pipeline:
    """Several pipelines can share one vocabulary. Each must `run` whenever that has grown."""

    def __init__(self, spec: LearningSpec, learner: LearnerSpec, vocabulary: Vocabulary) -> None:
        self.spec = learner
        self.notes = learner.notes
        self.probabilistic = learner.probabilistic
        self.vocabulary = vocabulary
        self.scaler = Scaler.of(spec.features)
        self.learner = learner.build(spec.task, spec.features)
        if spec.task == "multiclass" and spec.classes:
            self.learner.load(self.learner.save() | {"outputs": len(spec.classes)})
        self._parts = vocabulary, self.scaler, self.learner
        self._run, self._reserve = (
            driver.py_func if learner.hosted else driver for driver in _DRIVERS
        )
        self._outputs = max(self.learner.outputs, 1)
        self._make_room(1, 0, self._outputs)

    def reserve(self, outputs: int) -> None:
        """Catch up with the vocabulary and the classes."""
        self._outputs = max(self._outputs, outputs)
        self._make_room(self.vocabulary.size, self.vocabulary.numbers, self._outputs)

    def run(self, rows: Rows, steps: Steps, served: Served) -> None:
        """Take the steps. Predictions go into `served`, where late labels also find theirs."""
        self._outputs = served.outputs.shape[1]
        self._run(*self._parts, *rows, *steps, *served)

    def predict(self, block: Block) -> Matrix:
        """Outputs for each event. Nothing changes."""
        return self._act(block, PEEK, 0.0, 0.0)

    def interval(self, block: Block, prediction: float) -> list[float] | None:
        """Where one event's target lies 95 times in 100, if the learner can say."""
        if not self.spec.has_interval:
            return None
        _, slots, values = self.vocabulary.locate(*block, np.zeros(1, np.uint8))
        row = self.scaler.reserve(self.vocabulary.size, self.vocabulary.numbers, len(slots))
        self.scaler.fill(self.vocabulary, slots, values, False)
        margin = self.learner.margin(row)
        return None if margin is None else [prediction - margin, prediction + margin]

    def learn_one(self, block: Block, label: float, weight: float, outputs: int) -> None:
        self._outputs = outputs
        self._act(block, SERVE | LEARN if self.notes else LEARN, label, weight)

    def learn(self, block: Block, labels: Floats, weights: Floats, outputs: int) -> Matrix:
        """Predict and then learn each event, and return those predictions."""
        served = Served.blank(block.events, outputs, self.notes)
        rows = Rows(*self.vocabulary.locate(*block, np.ones(block.events, np.uint8)))
        self.run(rows, Steps.learning(labels, weights), served)
        return served.outputs

    def save(self) -> Saved:
        return {
            "room": [self.vocabulary.size, self.vocabulary.numbers, self._outputs],
            "scaler": self.scaler.save(),
            "learner": self.learner.save(),
        }

    def load(self, saved: Saved, outputs: int) -> None:
        """Into a new pipeline. The vocabulary and the classes may have grown since the save."""
        room = saved["room"]
        available = self.vocabulary.size, self.vocabulary.numbers, max(outputs, 1)
        least = 0 if self.learner.multiclass else 1
        if not (
            all(0 <= size <= most for size, most in zip(room, available, strict=True))
            and least <= saved["learner"]["outputs"] <= room[2]
        ):
            raise ValueError("the learner does not fit its features and classes")
        self._make_room(*room)
        self.scaler.load(saved["scaler"])
        self.learner.load(saved["learner"])
        self.reserve(outputs)

    def _make_room(self, features: int, numbers: int, outputs: int) -> None:
        self._reserve(self.scaler, self.learner, features, numbers, outputs)

    def _act(self, block: Block, action: int, label: float, weight: float) -> Matrix:
        task = *block, action, label, weight, self._outputs, self.notes
        if not self.spec.hosted:
            return _run_block(*self._parts, task)
        arrays = _lay_out(self.vocabulary, *task)
        self._run(*self._parts, *arrays)
        outputs: Matrix = arrays[-2]
        return outputs


@kernel
def _reserve(scaler: Scaler, learner: Learner, features: int, numbers: int, outputs: int) -> None:
    learner.reserve(features, numbers, outputs)
    scaler.reserve(features, numbers, 0)


@kernel
def _run(
    vocabulary: Vocabulary,
    scaler: Scaler,
    learner: Learner,
    starts: Ints,
    slots: Slots,
    values: Floats,
    actions: Bytes,
    rows: Ints,
    labels: Floats,
    weights: Floats,
    outputs: Matrix,
    notes: Notes,
) -> None:
    learner.reserve(vocabulary.size, vocabulary.numbers, outputs.shape[1])
    row = scaler.reserve(vocabulary.size, vocabulary.numbers, _longest(starts))
    for step in range(len(actions)):
        r = rows[step]
        start, end = starts[r], starts[r + 1]
        if actions[step] & (PEEK | SERVE) and learner.outputs:
            scaler.fill(vocabulary, slots[start:end], values[start:end], False)
            learner.predict(row, outputs[r], notes[r], actions[step] & SERVE != 0)
            for k in range(learner.outputs):
                outputs[r, k] = min(max(outputs[r, k], -_LARGEST_OUTPUT), _LARGEST_OUTPUT)
        if actions[step] & LEARN and weights[step] > 0:
            if learner.multiclass:
                learner.outputs = max(learner.outputs, int(labels[step]) + 1)
            scaler.fill(vocabulary, slots[start:end], values[start:end], True)
            learner.learn(row, labels[step], weights[step], notes[r])


_DRIVERS: tuple[Any, Any] = _run, _reserve
"""A hosted learner is driven by the same code, not compiled."""


@kernel
def _run_block(vocabulary: Vocabulary, scaler: Scaler, learner: Learner, task: Any) -> Matrix:
    """A single event is quicker with its arrays made in here."""
    arrays = _lay_out(vocabulary, *task)
    _run(vocabulary, scaler, learner, *arrays)
    outputs: Matrix = arrays[-2]
    return outputs


@kernel
def _lay_out(
    vocabulary: Vocabulary,
    names: bytes,
    values: bytes,
    events: int,
    action: int,
    label: float,
    weight: float,
    width: int,
    note_rows: int,
) -> tuple[Any, ...]:
    """The arrays with which `_run` takes one action on every event."""
    actions, adding = np.full(events, action, np.uint8), np.full(events, action != PEEK, np.uint8)
    starts, slots, kept = vocabulary.locate(names, values, events, adding)
    rows, labels, weights = np.arange(events), np.full(events, label), np.full(events, weight)
    outputs = np.full((events, width), np.nan)
    notes = np.zeros((events, note_rows, width), np.float32)
    return starts, slots, kept, actions, rows, labels, weights, outputs, notes


@inner
def _longest(starts: Ints) -> int:
    longest = 0
    for r in range(len(starts) - 1):
        longest = max(longest, starts[r + 1] - starts[r])
    return longest
