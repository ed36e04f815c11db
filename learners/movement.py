"""Which features have moved lately: in their mean, or in how often they are there. No labels."""

from typing import Any

import numpy as np

from learners.compiled import (
    Bytes,
    Floats,
    Ints,
    Matrix,
    Slots,
    State,
    grown,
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


class Movement(State):
    """Sums for each of the last epochs of served events: a row an epoch, a column a slot.

    The latest 250 to 500 events are set against the 4,500 before them.
    """

    events: int
    origin: Floats
    """Each slot's first value. Sums are of distances from it, which keeps their precision."""
    counts: Matrix
    sums: Matrix
    squares: Matrix

    @kernel
    def reserve(self, features: int) -> None:
        watched = min(features, _WATCHED_SLOTS)
        self.origin = grown(self.origin, watched)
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
        counts, sums, squares = self.counts[epoch], self.sums[epoch], self.squares[epoch]
        if self.events % _EPOCH == 0:
            for slot in range(len(counts)):
                counts[slot] = sums[slot] = squares[slot] = 0.0
        self.events += 1
        for i in range(len(slots)):
            slot = slots[i]
            if slot < _WATCHED_SLOTS:
                if self.origin[slot] == 0:
                    # Zero means not yet set, so a first value of zero is kept as a speck.
                    self.origin[slot] = values[i] or 1e-300
                distance = values[i] - self.origin[slot]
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
        (present, mean, variance), (present_now, mean_now, variance_now) = before, after
        share = (present + present_now) / 2
        with np.errstate(all="ignore"):
            # A mean of few values moves by chance, so a rare feature's move counts for less.
            weight = np.sqrt(np.minimum(present, present_now))
            spread = np.sqrt((variance + variance_now) / 2) + 0.01 * abs(mean_now - mean)
            shifts = np.nan_to_num(
                [
                    weight * abs(mean_now - mean) / spread,
                    abs(present_now - present) / np.sqrt(share * (1 - share)),
                ]
            ).max(0)
        slots = [
            slot for slot in np.argsort(-shifts, kind="stable")[:limit].tolist() if shifts[slot]
        ]

        def facts(summary: tuple[Floats, ...], slot: int) -> dict[str, float | None]:
            present, mean = float(summary[0][slot]), float(summary[1][slot] + self.origin[slot])
            return {"mean": mean if present else None, "missing": 1 - present}

        return [
            {
                "feature": name,
                "shift": float(shifts[slot]),
                "before": facts(before, slot),
                "after": facts(after, slot),
            }
            for slot, name in zip(slots, vocabulary.names(slots), strict=True)
        ]

    def _summary(self, epochs: Any, events: int) -> tuple[Floats, Floats, Floats]:
        """Each slot's share of the events, mean distance from its origin, and variance."""
        counts, sums, squares = (t[epochs].sum(0) for t in (self.counts, self.sums, self.squares))
        mean = sums / np.maximum(counts, 1)
        return counts / events, mean, np.maximum(squares / np.maximum(counts, 1) - mean**2, 0)
