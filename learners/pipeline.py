"""A scaler and a learner, walked through events in order: predict, then update."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.compiled import Bytes, Floats, Ints, Matrix, Saved, Slots, inner, kernel
from learners.contract import Learner, LearnerSpec
from learners.features.block import Block, Rows
from learners.features.scaler import Row, Scaler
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
        self._outputs = max(self.learner.outputs, 1)
        self._make_room(1, 0, self._outputs)

    def reserve(self, outputs: int) -> None:
        """Catch up with the vocabulary and the classes."""
        self._outputs = max(self._outputs, outputs)
        self._make_room(self.vocabulary.size, self.vocabulary.numbers, self._outputs)

    def run(self, rows: Rows, steps: Steps, served: Served) -> None:
        """Take the steps. Predictions go into `served`, where late labels also find theirs."""
        self._outputs = served.outputs.shape[1]
        arrays: tuple[Any, ...] = (*rows, *steps, *served)
        _run(*self._parts, *arrays)

    def predict(self, block: Block) -> Matrix:
        """Outputs for each event. Nothing changes."""
        return _run_block(*self._parts, *block, PEEK, 0.0, 0.0, self._outputs, self.notes)

    def learn_one(self, block: Block, label: float, weight: float, outputs: int) -> None:
        self._outputs = outputs
        action = SERVE | LEARN if self.notes else LEARN
        _run_block(*self._parts, *block, action, label, weight, outputs, self.notes)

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
        _reserve(self.scaler, self.learner, features, numbers, outputs, 0)


@kernel
def _reserve(
    scaler: Scaler, learner: Learner, features: int, numbers: int, outputs: int, longest: int
) -> Row:
    learner.reserve(features, numbers, outputs)
    return scaler.reserve(features, numbers, longest)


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
    width = outputs.shape[1]
    row = _reserve(scaler, learner, vocabulary.size, vocabulary.numbers, width, _longest(starts))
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


@kernel
def _run_block(
    vocabulary: Vocabulary,
    scaler: Scaler,
    learner: Learner,
    names: bytes,
    values: bytes,
    events: int,
    action: int,
    label: float,
    weight: float,
    width: int,
    note_rows: int,
) -> Matrix:
    """One action on every event. A single event is quicker with its arrays made in here."""
    actions, adding = np.full(events, action, np.uint8), np.full(events, action != PEEK, np.uint8)
    starts, slots, kept = vocabulary.locate(names, values, events, adding)
    rows, labels, weights = np.arange(events), np.full(events, label), np.full(events, weight)
    outputs = np.full((events, width), np.nan)
    notes = np.zeros((events, note_rows, width), np.float32)
    _run(
        vocabulary,
        scaler,
        learner,
        starts,
        slots,
        kept,
        actions,
        rows,
        labels,
        weights,
        outputs,
        notes,
    )
    return outputs


@inner
def _longest(starts: Ints) -> int:
    longest = 0
    for r in range(len(starts) - 1):
        longest = max(longest, starts[r + 1] - starts[r])
    return longest
