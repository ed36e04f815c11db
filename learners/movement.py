"""Which features have moved lately: in their mean, or in how often they are there. No labels."""

from typing import Any, NamedTuple

import numpy as np

from learners.compiled import (
    Bytes,
    Floats,
    Ints,
    Matrix,
    Slots,
    State,
    grown_matrix,
    inner,
    kernel,
)
from learners.features.vocabulary import Vocabulary
from learners.pipeline import SERVE

_WATCHED_SLOTS = 2048
_EPOCH = 250
_EPOCHS = 20
_RECENT_EPOCHS = 2


class _Summary(NamedTuple):
    """Of each slot, over some epochs."""

    present: Floats
    """The share of the events that had it."""
    mean: Floats
    variance: Floats

    def facts(self, slot: int) -> dict[str, float | None]:
        present = min(float(self.present[slot]), 1.0)
        return {"mean": float(self.mean[slot]) if present else None, "missing": 1 - present}


class Movement(State):
    """Sums for each of the last epochs of served events: a row an epoch, a column a slot.

    The latest 250 to 500 events are set against the 4,500 before them.
    """

    events: int
    origins: Matrix
    """The epoch's first value. Sums are of distances from it, which keeps their precision."""
    counts: Matrix
    sums: Matrix
    squares: Matrix

    @kernel
    def reserve(self, features: int) -> None:
        watched = min(features, _WATCHED_SLOTS)
        self.origins = grown_matrix(self.origins, _EPOCHS, watched)
        self.counts = grown_matrix(self.counts, _EPOCHS, watched)
        self.sums = grown_matrix(self.sums, _EPOCHS, watched)
        self.squares = grown_matrix(self.squares, _EPOCHS, watched)

    @kernel
    def watch(
        self,
        vocabulary: Vocabulary,
        starts: Ints,
        slots: Slots,
        values: Floats,
        actions: Bytes,
        rows: Ints,
    ) -> None:
        self.reserve(vocabulary.size)
        for step in range(len(actions)):
            if actions[step] & SERVE:
                start, end = starts[rows[step]], starts[rows[step] + 1]
                self.add(slots[start:end], values[start:end])

    @inner
    def add(self, slots: Slots, values: Floats) -> None:
        epoch = self.events // _EPOCH % _EPOCHS
        origins, counts = self.origins[epoch], self.counts[epoch]
        sums, squares = self.sums[epoch], self.squares[epoch]
        if self.events % _EPOCH == 0:
            for slot in range(len(counts)):
                counts[slot] = sums[slot] = squares[slot] = 0.0
        self.events += 1
        for i in range(len(slots)):
            slot = slots[i]
            if slot < _WATCHED_SLOTS:
                if counts[slot] == 0:
                    origins[slot] = values[i]
                distance = values[i] - origins[slot]
                counts[slot] += 1
                sums[slot] += distance
                squares[slot] += distance * distance

    def most_moved(self, vocabulary: Vocabulary, limit: int = 10) -> list[dict[str, Any]]:
        """`shift` is in standard deviations, of the value or of its being there."""
        epoch, filled = divmod(self.events - 1, _EPOCH)
        ages = (epoch - np.arange(_EPOCHS)) % _EPOCHS
        earlier_events = (min(epoch + 1, _EPOCHS) - _RECENT_EPOCHS) * _EPOCH
        if earlier_events <= 0:
            return []
        before = self._summary(ages >= _RECENT_EPOCHS, earlier_events)
        after = self._summary(ages < _RECENT_EPOCHS, (_RECENT_EPOCHS - 1) * _EPOCH + filled + 1)
        shifts = _shifts(before, after)
        ranked = np.argsort(-shifts[: vocabulary.size], kind="stable")[:limit].tolist()
        slots = [slot for slot in ranked if shifts[slot]]
        return [
            {
                "feature": name,
                "shift": float(shifts[slot]),
                "before": before.facts(slot),
                "after": after.facts(slot),
            }
            for slot, name in zip(slots, vocabulary.names(slots), strict=True)
        ]

    def _summary(self, epochs: Any, events: int) -> _Summary:
        tables = self.origins, self.counts, self.sums, self.squares
        origins, counts, sums, squares = (table[epochs] for table in tables)
        offsets, count = sums / np.maximum(counts, 1), np.maximum(counts.sum(0), 1)
        means = origins + offsets
        # Measured from one epoch's mean, so that a constant keeps its value to the bit.
        base = means[counts.argmax(0), np.arange(len(count))]
        mean = base + (counts * (means - base)).sum(0) / count
        scatter = squares - sums * offsets + counts * (means - mean) ** 2
        return _Summary(counts.sum(0) / events, mean, np.maximum(scatter.sum(0) / count, 0))


def _shifts(before: _Summary, after: _Summary) -> Floats:
    move, share = abs(after.mean - before.mean), (before.present + after.present) / 2
    # A mean of few values moves by chance, so a rare feature's move counts for less.
    weight = np.sqrt(np.minimum(before.present, after.present))
    with np.errstate(all="ignore"):
        spread = np.sqrt((before.variance + after.variance) / 2) + 0.01 * move
        of_presence = abs(after.present - before.present) / np.sqrt(share * (1 - share))
        return np.asarray(np.nan_to_num([weight * move / spread, of_presence], posinf=0).max(0))
