"""Holds each label back until so many more events have been predicted."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from learners.features.block import END, Block
from service.events.batch import Batch

_NO_FEATURES = END.encode()
_each_event = re.compile(rb"(?:[^\0]++\0)*+\0").findall
_LABELS_AT_ONCE = 10_000


class _Event(NamedTuple):
    line: int
    names: bytes
    has_x: bool
    id: Any
    y: Any = None
    weight: Any = None
    error: str | None = None


class Delay:
    def __init__(self, events: int) -> None:
        self._events = events
        self._held = deque[_Event]()

    def interleaved(self, batch: Batch) -> Batch:
        """A batch to learn, as its predictions and the labels that fall due among them."""
        events = []
        for i, names in enumerate(_each_event(batch.block.names)):
            line, error = batch.lines[i], batch.errors.get(i)
            id = batch.ids[i] or f"\0line {line}"
            events.append(_Event(line, names, True, id, error=error))
            if error is None:
                label = _Event(line, _NO_FEATURES, False, id, batch.labels[i], batch.weights[i])
                self._held.append(label)
            if len(self._held) > self._events:
                events.append(self._held.popleft())
        return _as_batch(events, batch.block.values)

    def rest(self) -> Iterator[Batch]:
        while count := min(len(self._held), _LABELS_AT_ONCE):
            yield _as_batch([self._held.popleft() for _ in range(count)], b"")


def _as_batch(events: list[_Event], values: bytes) -> Batch:
    lines, names, has_x, ids, labels, weights, reasons = map(list, zip(*events, strict=True))
    errors = {i: reason for i, reason in enumerate(reasons) if reason is not None}
    block = Block(b"".join(names), values, len(events))
    return Batch(None, block, has_x, labels, ids, weights, str, errors, lines)
