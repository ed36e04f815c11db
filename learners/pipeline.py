"""A scaler and a learner, walked through events in order: predict, then update."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.compiled import Bytes, Floats, Ints, Matrix, Saved, Slots, bound, inner, kernel
from learners.contract import Learner, LearnerSpec
from learners.features.block import Block, Rows
from learners.features.flattener import Flattener
from learners.features.reader import Event, Reader, pack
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

    def served(self, rows: int) -> Bytes:
        """Marks which of the first so many rows are served."""
        return _served(self.actions, self.rows, rows)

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
        self._is_one_call = not (learner.hosted or spec.features.crosses)
        """Whether `_run_one` can take a single event all the way."""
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
        return self._take(block, PEEK, np.zeros(0), np.zeros(0), self._outputs)

    def predict_one(self, reader: Reader, x: Event) -> list[float]:
        outputs = self._take_one(reader, x, PEEK, 0.0, 0.0, self._outputs)
        return outputs.tolist()[0]  # type: ignore[no-any-return]

    def interval(self, block: Block, prediction: float) -> list[float] | None:
        """Where one event's target lies 95 times in 100, if the learner can say."""
        if not self.spec.has_interval:
            return None
        _, slots, values = self.vocabulary.locate(*block, np.zeros(1, np.uint8))
        row = self.scaler.reserve(self.vocabulary.size, self.vocabulary.numbers, len(slots))
        self.scaler.fill(self.vocabulary, slots, values, False)
        margin = self.learner.margin(row)
        return None if margin is None else [prediction - margin, prediction + margin]

    def learn_one(
        self, reader: Reader, x: Event, label: float, weight: float, outputs: int
    ) -> None:
        self._take_one(reader, x, SERVE | LEARN if self.notes else LEARN, label, weight, outputs)
        self._outputs = outputs

    def learn(self, block: Block, labels: Floats, weights: Floats, outputs: int) -> Matrix:
        """Predict and then learn each event, and return those predictions."""
        return self._take(block, SERVE | LEARN, labels, weights, outputs)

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
        if not self.learner.load(saved["learner"]).is_sound(room[0]):
            raise ValueError("the learner's state is inconsistent")
        self.reserve(outputs)

    def _make_room(self, features: int, numbers: int, outputs: int) -> None:
        self._reserve(self.scaler, self.learner, features, numbers, outputs)

    @cached_property
    def _run_one(self) -> Callable[..., bool]:
        example = Flattener(), b"", PEEK, 0.0, 0.0, np.empty((1, 1))
        return bound(_run_one, (*self._parts, self.notes), example)

    def _take_one(
        self, reader: Reader, x: Event, action: int, label: float, weight: float, width: int
    ) -> Matrix:
        outputs = np.empty((1, width))
        if self._is_one_call and self._run_one(
            reader.flattener, pack(x), action, label, weight, outputs
        ):
            return outputs
        return self._take(
            reader.read_all([x]), action, np.array([label]), np.array([weight]), width
        )

    def _take(
        self, block: Block, action: int, labels: Floats, weights: Floats, width: int
    ) -> Matrix:
        """Take the same action on each event."""
        served = Served.blank(block.events, width, self.notes)
        rows = Rows(
            *self.vocabulary.locate(*block, np.full(block.events, action != PEEK, np.uint8))
        )
        actions = np.full(block.events, action, np.uint8)
        self.run(rows, Steps(actions, np.arange(block.events), labels, weights), served)
        return served.outputs


@kernel
def _served(actions: Bytes, rows: Ints, size: int) -> Bytes:
    marks = np.zeros(size, np.uint8)
    for step in range(len(actions)):
        if actions[step] & SERVE and rows[step] < size:
            marks[rows[step]] = True
    return marks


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
def _run_one(
    vocabulary: Vocabulary,
    scaler: Scaler,
    learner: Learner,
    note_rows: int,
    flattener: Flattener,
    packed: bytes,
    action: int,
    label: float,
    weight: float,
    outputs: Matrix,
) -> bool:
    """All the way for one event, in one call. False, with nothing done, if it takes the reader."""
    flattener.clear()
    flattener.add(packed, 0, 0)
    if flattener.asides_end:
        return False
    actions, rows, given = np.empty(2, np.uint8), np.zeros(1, np.int64), np.empty(2)
    actions[0], actions[1], given[0], given[1] = action, action != PEEK, label, weight
    values = flattener.values[: flattener.values_end]
    located = vocabulary.locate(flattener.names, values, 1, actions[1:])  # type: ignore[arg-type]
    for k in range(outputs.shape[1]):
        outputs[0, k] = np.nan
    notes = np.zeros((1, note_rows, outputs.shape[1]), np.float32)
    _run(
        vocabulary,
        scaler,
        learner,
        *located,
        actions[:1],
        rows,
        given[:1],
        given[1:],
        outputs,
        notes,
    )
    return True


@inner
def _longest(starts: Ints) -> int:
    longest = 0
    for r in range(len(starts) - 1):
        longest = max(longest, starts[r + 1] - starts[r])
    return longest
