"""Many events in chunks, numbered so that a chunk sent again is not learned again."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, Protocol

from headrace import encoding
from headrace.replies import Json

Verb = Literal["learn", "predict", "label"]

FIRST_CHUNK_EVENTS = 256
_CHUNK_BYTES = 4 << 20
_CHUNK_SECONDS = 2.0
_LARGEST_CHUNK_BYTES = 32 << 20
_KEYS = frozenset(["x", "y", "id", "weight"])
_TUPLES = {"learn": ("x", "y", "id", "weight"), "predict": ("x", "id"), "label": ("id", "y")}


class Source(Protocol):
    media_type: str

    def peek(self, most: int) -> tuple[bytes, int]:
        """The next events as a body, and how many they are."""

    def advance(self, events: int) -> None: ...


class Lines:
    """Events from an iterable, as NDJSON."""

    media_type = "application/x-ndjson"

    def __init__(self, verb: Verb, items: Iterable[Any]) -> None:
        if isinstance(items, Mapping | str | bytes):
            raise TypeError("pass the events in a list or another iterable, or as a frame")
        self._events = (_as_event(verb, item) for item in items)
        self._ahead: list[bytes] = []

    def peek(self, most: int) -> tuple[bytes, int]:
        # Encoded as they come, because a generator may yield one dict again and again.
        wanted = max(most - len(self._ahead), 0)
        self._ahead += map(encoding.encode, islice(self._events, wanted))
        lines = self._ahead[:most]
        return b"\n".join(lines), len(lines)

    def advance(self, events: int) -> None:
        del self._ahead[:events]


def is_frame(events: Any) -> bool:
    return hasattr(events, "columns") and not isinstance(events, Iterator)


def _as_event(verb: Verb, item: Any) -> Any:
    if isinstance(item, tuple) and len(item) <= len(_TUPLES[verb]):
        return dict(zip(_TUPLES[verb], item, strict=False))
    if verb != "predict":
        return item
    is_event = (
        isinstance(item, Mapping) and item.keys() <= _KEYS and hasattr(item.get("x"), "items")
    )
    return item if is_event else {"x": item}


def take(source: Source, most: int) -> tuple[bytes, int]:
    """The next chunk, and the number of its events: 0 at the end."""
    body, events = source.peek(most)
    while len(body) > _LARGEST_CHUNK_BYTES and events > 1:
        body, events = source.peek(events // 2)
    source.advance(events)
    return body, events


def next_size(events: int, size: int, seconds: float) -> int:
    """Chunks grow until they are large, or until a slow learner would near the timeout."""
    growth = min(8, _CHUNK_BYTES / size, _CHUNK_SECONDS / max(seconds, 1e-6))
    return max(int(events * growth), 1)


def add_up(total: Json, reply: Json, first_line: int) -> None:
    for rejection in reply["rejected"]:
        rejection["line"] += first_line
    for key, value in reply.items():
        if key in total:
            total[key] += value
        elif key != "detail":
            total[key] = value


@dataclass
class Count:
    """A producer's name, and the number of its next event."""

    producer: str
    seq: int = 0


class Counts:
    """A model remembers only so many producers, so calls reuse their names.

    A producer's chunks must arrive in order, so calls at the same time, or in processes forked
    from one another, never share one; nor is one reused while a chunk of it may be on its way.
    """

    def __init__(self) -> None:
        self._idle = defaultdict[int, list[Count]](list)

    @contextmanager
    def lend(self, producer: str | None, seq: int) -> Iterator[Count]:
        if producer is not None:
            yield Count(producer, seq)
            return
        if seq:
            raise ValueError("seq numbers a producer's events; name the producer too")
        idle = self._idle[os.getpid()]
        try:
            count = idle.pop()
        except IndexError:
            count = Count(encoding.new_id())
        yield count
        idle.append(count)
