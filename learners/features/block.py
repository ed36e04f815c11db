"""Events as flat arrays: the form in which kernels take them.

A feature's name starts with a mark that says how it is scaled, and ends with a NUL.
An empty name ends the event. There is one float64 value for each name; NaN is missing.
"""

import re
import struct
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from learners.compiled import Floats, Ints, Slots, kernel

NUMBER = "#"
"""The mark of a feature that is rescaled."""
PLAIN = "="
"""The mark of a feature that is used as it is: a boolean, a category or a word."""
END = "\0"
ONE = struct.pack("d", 1.0)

Features = tuple[str, bytes]
"""Part of one event: names and packed values."""
NOTHING: Features = ("", b"")
_find_events = re.compile(r"((?:[^\0]++\0)*+)\0").findall


def number(name: str, value: float) -> Features:
    return f"{NUMBER}{name}{END}", struct.pack("d", value)


def joined(parts: Iterable[Features]) -> Features:
    names, values = zip(NOTHING, *parts, strict=True)
    return "".join(names), b"".join(values)


def listed(features: Features) -> list[tuple[str, float]]:
    """Each marked name with its value, leaving out what is missing."""
    names, values = features
    pairs = dict(zip(names.split(END), np.frombuffer(values).tolist(), strict=False))
    return [(name, value) for name, value in pairs.items() if value == value]


class Block(NamedTuple):
    """Events whose features go by name. It depends on no model's state."""

    names: bytes
    values: bytes
    events: int

    @classmethod
    def of(cls, events: list[Features]) -> "Block":
        names, values = zip(*events, NOTHING, strict=True)
        return cls(END.join(names).encode(), b"".join(values), len(events))

    def split(self) -> list[Features]:
        events, start = [], 0
        for names in _find_events(self.names.decode()):
            events.append((names, self.values[start : (start := start + 8 * names.count(END))]))
        return events


class Rows(NamedTuple):
    """Events whose features go by slot in one vocabulary. Row r is `starts[r]:starts[r + 1]`."""

    starts: Ints
    slots: Slots
    values: Floats

    def take(self, chosen: Ints) -> "Rows":
        return Rows(*_take(*self, chosen))


@kernel
def _take(starts: Ints, slots: Slots, values: Floats, chosen: Ints) -> tuple[Ints, Slots, Floats]:
    ends, is_all = np.zeros(len(chosen) + 1, np.int64), len(chosen) + 1 == len(starts)
    for r in range(len(chosen)):
        ends[r + 1] = ends[r] + starts[chosen[r] + 1] - starts[chosen[r]]
        is_all &= chosen[r] == r
    if is_all:
        return ends, slots, values
    taken_slots, taken_values = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.float64)
    for r in range(len(chosen)):
        start = starts[chosen[r]]
        for i in range(ends[r + 1] - ends[r]):
            taken_slots[ends[r] + i] = slots[start + i]
            taken_values[ends[r] + i] = values[start + i]
    return ends, taken_slots, taken_values
