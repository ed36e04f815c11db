"""The most recent labelled events, with what was served for them, kept for the batch check."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from learners.compiled import Floats, Ints, Matrix, Saved, Slots
from learners.features.block import Rows
from learners.labels import Labels
from service.snapshots.codec import Part

_PAGE_NUMBERS = 1 << 16
_MAX_PAGES = 320
"""About 250 MB: a model with very wide events keeps fewer than its spec asks for."""
_MAX_PIECES = 32


class Events(NamedTuple):
    lengths: Ints
    slots: Slots
    values: Floats
    labels: Floats
    weights: Floats
    outputs: Matrix

    @property
    def rows(self) -> Rows:
        return Rows(np.concatenate([[0], self.lengths.cumsum()]), self.slots, self.values)

    def check(self, features: int, labels: Labels) -> None:
        """Events can come from an imported file, and sparse matrices check no bounds."""
        if not (
            list(map(_kind, self)) == list(map(_kind, _NONE))
            and len(self.lengths) == len(self.labels) == len(self.weights) == len(self.outputs)
            and ((self.lengths >= 0) & (self.lengths <= len(self.slots))).all()
            and self.lengths.sum() == len(self.slots) == len(self.values)
            and (self.slots.view(np.uint32) < features).all()
            and labels.are_codes(self.labels)
        ):
            raise ValueError("the recent events have features or classes that the model lacks")

    def cut(self, start: int, stop: int) -> "Events":
        first = int(self.lengths[:start].sum())
        features = slice(first, first + int(self.lengths[start:stop].sum()))
        outputs = self.outputs[start:stop]
        return Events(
            self.lengths[start:stop].copy(),
            self.slots[features].copy(),
            self.values[features].copy(),
            self.labels[start:stop].copy(),
            self.weights[start:stop].copy(),
            outputs[:, : max((~np.isnan(outputs)).any(0).sum(), 1)].copy(),
        )


def _kind(column: Any) -> tuple[Any, int]:
    return column.dtype, column.ndim


def joined(pieces: list[Events], outputs: int = 1) -> Events:
    """The pieces end to end, with at least so many outputs; NaN for a class not then known."""
    *columns, served = zip(_NONE, *pieces, strict=True)
    width = max(outputs, *(matrix.shape[1] for matrix in served))
    padded = [
        m
        if m.shape[1] == width
        else np.pad(m, ((0, 0), (0, width - m.shape[1])), constant_values=np.nan)
        for m in served
    ]
    return Events(*map(np.concatenate, columns), np.concatenate(padded))  # type: ignore[call-arg]


_NONE = Events(np.zeros(0, np.int64), np.zeros(0, np.int32), *np.zeros((3, 0)), np.zeros((0, 1)))  # type: ignore[call-arg]


class Recent:
    """Pages end where the events say, not where batches do, and never change once sealed."""

    def __init__(self, keep: int) -> None:
        self._keep = keep
        self._pages = deque[Part]()
        self._paged_events = 0
        self._open: list[Events] = []
        self._open_numbers = 0

    def add(
        self, rows: Rows, chosen: Ints, labels: Floats, weights: Floats, outputs: Matrix
    ) -> None:
        """Keep the `chosen` rows, with their rows of `outputs`."""
        if not self._keep:
            return
        starts, slots, values = rows.take(chosen)
        lengths = starts[1:] - starts[:-1]
        self._open.append(Events(lengths, slots, values, labels, weights, outputs[chosen]))
        self._open_numbers += len(slots) + len(chosen) * (2 + outputs.shape[1])
        if self._open_numbers >= _PAGE_NUMBERS or len(self._open) > _MAX_PIECES:
            self._seal()

    def pieces(self) -> list[Events]:
        """The kept events, oldest first, and perhaps some older. None of it will change."""
        return [Events(**page.tree) for page in self._pages] + self._open

    def events(self, outputs: int) -> Events:
        whole = joined(self.pieces())
        return joined(
            [whole.cut(max(len(whole.labels) - self._keep, 0), len(whole.labels))], outputs
        )

    def _seal(self) -> None:
        events, start = joined(self._open), 0
        ends = (events.lengths + 2 + (~np.isnan(events.outputs)).sum(1)).cumsum()
        used = 0
        while (stop := int(np.searchsorted(ends, used + _PAGE_NUMBERS)) + 1) <= len(ends):
            self._add_page(Part(events.cut(start, stop)._asdict()))
            start, used = stop, int(ends[stop - 1])
        self._open = [events.cut(start, len(ends))]
        self._open_numbers = int(ends[-1]) - used if len(ends) else 0

    def _add_page(self, page: Part) -> None:
        self._pages.append(page)
        self._paged_events += len(page.tree["labels"])
        while (
            len(self._pages) > _MAX_PAGES
            or self._paged_events - len(self._pages[0].tree["labels"]) >= self._keep
        ):
            self._paged_events -= len(self._pages.popleft().tree["labels"])

    def save(self) -> Saved:
        self._seal()
        return {"pages": list(self._pages), "open": self._open[0]._asdict()}

    def load(self, saved: Saved) -> None:
        for page in saved["pages"]:
            self._add_page(page)
        self._open = [Events(**saved["open"])]
        self._seal()
