"""Events as a matrix for scikit-learn. Its columns and scales come from training events alone."""

from typing import Any

import numpy as np
from scipy import sparse

from learners.check.subject import Subject
from learners.compiled import Floats, Ints, Slots, kernel
from learners.features.scaler import Scaler
from learners.features.spec import FeatureSpec
from learners.features.vocabulary import Vocabulary

_LARGEST_VALUE = 1e18
"""Some estimators work in float32, where the square of a larger value overflows."""
_DENSE_FROM = 0.25


class Design:
    """The online model's own scaler, run over the training events and then held still.

    Of more than `max_columns` features, those in the most events are kept.
    """

    def __init__(
        self, subject: Subject, train: Ints, max_columns: int, *, scaled: bool, dense: bool
    ) -> None:
        self._subject = subject
        self._scaler = Scaler.of(subject.spec.features if scaled else FeatureSpec(scale="none"))
        counts = np.bincount(self._read(train, learning=True).indices)
        self.features = int(np.count_nonzero(counts))
        commonest = np.argsort(-counts, kind="stable")[: min(max_columns, self.features)]
        self.slots: Ints = np.sort(commonest)
        self.shares: Floats = counts[self.slots] / len(train)
        """For each column, the share of training events that have it."""
        self._dense = dense or self.shares.sum() >= _DENSE_FROM * len(self.slots)

    def matrix(self, events: Ints) -> Any:
        matrix = self._read(events, learning=False)[:, self.slots]
        matrix.sum_duplicates()
        return matrix.toarray() if self._dense else matrix

    def _read(self, events: Ints, *, learning: bool) -> Any:
        vocabulary, rows = self._subject.vocabulary, self._subject.rows
        lengths = rows.starts[events + 1] - rows.starts[events]
        room = int(lengths.sum()), int(lengths.max(initial=0))
        starts, slots, values = _scale(vocabulary, self._scaler, *rows, events, *room, learning)
        values = values.clip(-_LARGEST_VALUE, _LARGEST_VALUE)
        return sparse.csr_array((values, slots, starts), shape=(len(events), vocabulary.size))


@kernel
def _scale(
    vocabulary: Vocabulary,
    scaler: Scaler,
    starts: Ints,
    slots: Slots,
    values: Floats,
    events: Ints,
    total: int,
    longest: int,
    learning: bool,
) -> tuple[Slots, Slots, Floats]:
    """The events' scaled rows, without the intercept."""
    row = scaler.reserve(vocabulary.size, vocabulary.numbers, longest)
    new_starts = np.zeros(len(events) + 1, np.int32)
    new_slots, new_values = np.empty(total, np.int32), np.empty(total)
    size = 0
    for e in range(len(events)):
        start, end = starts[events[e]], starts[events[e] + 1]
        scaler.fill(vocabulary, slots[start:end], values[start:end], learning)
        for i in range(1, row.size):
            new_slots[size], new_values[size] = row.slots[i], row.values[i]
            size += 1
        new_starts[e + 1] = size
    return new_starts, new_slots[:size], new_values[:size]
