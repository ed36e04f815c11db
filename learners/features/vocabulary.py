"""Gives each feature name a slot, so that weights have names and small models no collisions."""

from typing import Self

import numpy as np

from learners.compiled import (
    Bytes,
    Floats,
    Ints,
    Keys,
    Saved,
    Scratch,
    Setting,
    Slots,
    State,
    grown,
    inner,
    kernel,
)
from learners.features.block import NUMBER
from learners.features.keys import mixed, read_keys, repeats, sort_positions

INTERCEPT = 0
"""The slot of the constant feature that every event has."""

_NUMBER_MARK = ord(NUMBER)
_KEPT_NAME_BYTES = 200
_LARGEST_VALUE = 1e100


class Vocabulary(State):
    """A name is known by its 64-bit key. Slots are only ever added.

    Past `limit` names, new ones share `limit` more slots by hash. Numbers and plain features
    have a limit each, so a flood of ids cannot crowd out, or share a scale with, a number.
    """

    limit: Setting[int]
    size: int
    numbers: int
    keys: Keys
    number_of: Slots
    """For each slot, its position among the numbers, or -1."""
    name_ends: Ints
    text: Bytes
    table: Scratch[Slots]
    """Open addressing over `keys`, at most half full; 0 is an empty place."""

    @classmethod
    def empty(cls, limit: int) -> Self:
        return cls(limit=limit, size=1, keys=[0], number_of=[-1], name_ends=[0], table=[0] * 8)

    @kernel
    def locate(
        self, names: bytes, values: bytes, events: int, adding: Bytes
    ) -> tuple[Ints, Slots, Floats]:
        """A block as rows. Events marked in `adding` add their new names; others drop them.

        Features are taken in the order of their keys, so the order that they came in changes no
        result by a bit. A name given twice has its larger value.
        """
        given = np.frombuffer(values, np.float64)
        starts = np.zeros(events + 1, np.int64)
        slots = np.empty(len(given), np.int32)
        kept = np.empty(len(given), np.float64)
        work = np.empty((4, len(given) + 1), np.int64)
        keys, tagged = work[0].view(np.uint64), work[1].view(np.uint64)
        name_starts, order = work[2], work[3]
        at = length = count = taken = size = 0
        last_key = np.uint64(0)
        for event in range(events):
            if not repeats(names, at, length):
                count, length = read_keys(names, at, keys, name_starts)
                sort_positions(keys[:count], tagged, order)
            for rank in range(count):
                i = order[rank]
                if np.isnan(given[taken + i]):
                    continue
                value = min(max(given[taken + i], -_LARGEST_VALUE), _LARGEST_VALUE)
                slot = self.table[self.place(keys[i])]
                if slot == 0:
                    name = name_starts[i], name_starts[i + 1] - 1
                    slot = self.admit(keys[i], names, *name, adding[event] != 0)
                if size > starts[event] and keys[i] == last_key:
                    kept[size - 1] = max(kept[size - 1], value)
                elif slot != 0:
                    slots[size], kept[size], last_key = slot, value, keys[i]
                    size += 1
            at, taken = at + length, taken + count
            starts[event + 1] = size
        return starts, slots[:size], kept[:size]

    @inner
    def place(self, key: np.uint64) -> int:
        """Where the key is in the table, or where it would go."""
        mask = len(self.table) - 1
        place = int(np.int64(mixed(key))) & mask
        while self.table[place] != 0 and self.keys[self.table[place]] != key:
            place = (place + 1) & mask
        return place

    @kernel
    def admit(self, key: np.uint64, names: bytes, start: int, end: int, adding: bool) -> int:
        """The slot for an unknown name: a new one, a shared one, or 0 for none."""
        is_number = names[start] == _NUMBER_MARK
        if (self.numbers if is_number else self.size - self.numbers) >= self.limit:
            key = mixed(key) % np.uint64(self.limit) * np.uint64(2) + np.uint64(is_number)
            end = start
        slot = int(self.table[self.place(key)])
        if slot != 0 or not adding:
            return slot

        slot = self.size
        self.size += 1
        self.keys = grown(self.keys, self.size)
        self.number_of = grown(self.number_of, self.size)
        self.name_ends = grown(self.name_ends, self.size)
        self.keys[slot] = key
        self.number_of[slot] = self.numbers if is_number else -1
        self.numbers += is_number
        used, length = self.name_ends[slot - 1], min(end - start, _KEPT_NAME_BYTES)
        self.text = grown(self.text, used + length)
        for i in range(length):
            self.text[used + i] = names[start + i]
        self.name_ends[slot] = used + length
        self.index(slot)
        return slot

    @kernel
    def index(self, first: int) -> None:
        """Enter the slots from `first` on in the table, enlarging it if need be."""
        while 2 * self.size > len(self.table):
            self.table = np.zeros(2 * len(self.table), np.int32)
            first = 1
        for slot in range(first, self.size):
            self.table[self.place(self.keys[slot])] = slot

    def names(self, slots: list[int]) -> list[str]:
        """Names as users see them. A shortened or shared one is told apart by its slot."""
        text, ends = self.text, self.name_ends
        names = []
        for slot in slots:
            stored = text[ends[slot - 1] : ends[slot]].tobytes()
            name = stored[1:].decode(errors="ignore") if stored else "(hashed)"
            names.append(name if 0 < len(stored) < _KEPT_NAME_BYTES else f"{name} #{slot}")
        return names

    def load(self, saved: Saved) -> Self:
        size, numbers = saved["size"], saved["number_of"][: saved["size"]]
        numbers = numbers[numbers != -1]
        if not (
            0 < size <= min(len(saved[name]) for name in ("keys", "number_of", "name_ends"))
            and np.array_equal(numbers, np.arange(saved["numbers"]))
            and 0 <= saved["name_ends"][size - 1] <= len(saved["text"])
        ):
            raise ValueError("the vocabulary is inconsistent")
        arrays = {name: np.array(saved[name]) for name in self._saved}
        State.__init__(self, limit=self.limit, table=[0] * 8, **arrays)
        self.index(1)
        return self
