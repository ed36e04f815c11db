"""Walks events in compiled code, and writes out their features by path.

It reads numbers, booleans and ordinary ASCII text itself. Anything else it sets aside, with the
reason, for the `Reader`.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Self

import numpy as np

from learners.compiled import (
    Bytes,
    Floats,
    Ints,
    Keys,
    Scratch,
    Setting,
    State,
    grown,
    inner,
    kernel,
)
from learners.features import ascii_text
from learners.features.block import NUMBER, PLAIN
from learners.features.keys import key_of
from learners.features.packed import Kind, skip, token

MAX_FEATURES = 20_000
MAX_NESTING = 32
MAX_PATH_LENGTH = 256
TOO_MANY = f"x: has over {MAX_FEATURES:,} features; send fewer, or ignore some fields"

_PATH_ROOM = 4 * MAX_PATH_LENGTH + 32
_LONGEST_TEXT = 2000
_KEPT_ROOM = 1 << 22
_NUMBER, _PLAIN, _DOT, _EQUALS, _COLON = f"{NUMBER}{PLAIN}.=:".encode()


class Aside(IntEnum):
    NONE = 0
    FIELD = 1
    """A value that takes Python to read."""
    MEMBER = 2
    """The same, for a string in an array."""
    NOT_JSON = 3
    """This and the ones below end the event."""
    TOO_DEEP = 4
    TOO_LONG = 5
    TOO_MANY = 6


class Flattener(State):
    ignored: Setting[Keys]
    special: Setting[Keys]
    """The sorted keys of the paths that the spec names."""

    names: Scratch[Bytes]
    names_end: Scratch[int]
    values: Scratch[Floats]
    values_end: Scratch[int]
    asides: Scratch[Ints]
    """Four numbers each: the event, the reason, and where the value starts and ends."""
    aside_paths: Scratch[Bytes]
    asides_end: Scratch[int]
    aside_paths_end: Scratch[int]
    out_of_room: Scratch[bool]

    path: Scratch[Bytes]
    # For each object or array that is open:
    path_lengths: Scratch[Ints]
    items_left: Scratch[Ints]
    positions: Scratch[Ints]
    """Of an array's next item; -1 in an object."""

    @classmethod
    def of(cls, ignored: Iterable[str], special: Iterable[str]) -> Self:
        def keys(paths: Iterable[str]) -> list[np.uint64]:
            return sorted(key_of(text, 0, len(text)) for text in map(str.encode, paths))

        stack = {
            name: [0] * (MAX_NESTING + 1) for name in ("path_lengths", "items_left", "positions")
        }
        return cls(ignored=keys(ignored), special=keys(special), path=[0] * _PATH_ROOM, **stack)

    @kernel
    def flatten(self, packed: bytes, starts: Ints) -> tuple[Bytes, Floats, Ints, Bytes]:
        """Names and values as a block has them, and the asides with their paths."""
        self.clear()
        for event in range(len(starts)):
            self.add(packed, starts[event], event)
        flat = (
            self.names[: self.names_end].copy(),
            self.values[: self.values_end].copy(),
            self.asides[: self.asides_end].copy(),
            self.aside_paths[: self.aside_paths_end].copy(),
        )
        if len(self.names) + len(self.aside_paths) > _KEPT_ROOM:
            self.names, self.aside_paths = np.zeros(0, np.uint8), np.zeros(0, np.uint8)
        return flat

    @inner
    def clear(self) -> None:
        self.names_end = self.values_end = self.asides_end = self.aside_paths_end = 0

    @kernel
    def add(self, packed: bytes, at: int, event: int) -> None:
        """Add one event, making room until it fits."""
        before = self.names_end, self.values_end, self.asides_end, self.aside_paths_end
        while True:
            self.out_of_room = False
            self.walk(packed, at, event)
            if not self.out_of_room and self.names_end < len(self.names):
                break
            self.names = grown(self.names, 2 * self.names_end + 2 * _PATH_ROOM + 2 * _LONGEST_TEXT)
            self.values = grown(self.values, 2 * self.values_end + 32)
            self.asides = grown(self.asides, 2 * self.asides_end + 8)
            self.aside_paths = grown(self.aside_paths, 2 * self.aside_paths_end + _PATH_ROOM + 1)
            self.names_end, self.values_end, self.asides_end, self.aside_paths_end = before
        self.names[self.names_end] = 0
        self.names_end += 1

    @inner
    def walk(self, packed: bytes, at: int, event: int) -> None:
        most = self.values_end + self.asides_end // 4 + MAX_FEATURES
        kind, _, size, at = token(packed, at)
        if kind != Kind.OBJECT:
            self.set_aside(event, Aside.NOT_JSON, 0, 0, 0)
            return
        depth = 1
        self.path_lengths[1], self.items_left[1], self.positions[1] = 0, size, -1
        while depth and not self.out_of_room:
            if not self.items_left[depth]:
                depth -= 1
                continue
            self.items_left[depth] -= 1
            length, position = self.path_lengths[depth], self.positions[depth]
            if position < 0:
                kind, _, size, at = token(packed, at)
                if kind != Kind.STRING:
                    self.set_aside(event, Aside.NOT_JSON, 0, 0, 0)
                    return
                length = self.step_by_key(length, depth > 1, packed, at, size)
                at += size
            start = at
            kind, number, size, at = token(packed, at)
            member = position >= 0 and kind == Kind.STRING
            if position >= 0:
                self.positions[depth] += 1
                length = length if member else self.step_by_position(length, position)

            aside = Aside.NONE
            if kind == Kind.OTHER:
                aside = Aside.NOT_JSON
            elif length > MAX_PATH_LENGTH and self.characters(length) > MAX_PATH_LENGTH:
                aside = Aside.TOO_LONG
            elif not member and self.is_among(self.ignored, length):
                at = skip(packed, start)
            elif not member and kind != Kind.OBJECT and self.is_among(self.special, length):
                at, aside = skip(packed, start), Aside.FIELD
            elif kind == Kind.STRING:
                if not self.add_string(length, packed, at, at + size, member):
                    aside = Aside.MEMBER if member else Aside.FIELD
                at += size
            elif kind == Kind.OBJECT or kind == Kind.ARRAY:
                if depth == MAX_NESTING:
                    aside = Aside.TOO_DEEP
                else:
                    depth += 1
                    self.path_lengths[depth], self.items_left[depth] = length, size
                    self.positions[depth] = 0 if kind == Kind.ARRAY else -1
            elif np.isinf(number):
                aside = Aside.FIELD
            elif kind != Kind.NULL and not np.isnan(number):
                self.add_feature(
                    _NUMBER if kind == Kind.NUMBER else _PLAIN, length, 0, packed, 0, 0, number
                )

            if at < 0:
                aside = Aside.NOT_JSON
            if aside != Aside.NONE:
                self.set_aside(event, aside, length, start, at)
            if aside >= Aside.NOT_JSON:
                return
            if self.values_end + self.asides_end // 4 > most:
                self.set_aside(event, Aside.TOO_MANY, 0, 0, 0)
                return

    @inner
    def step_by_key(self, length: int, dotted: bool, packed: bytes, at: int, size: int) -> int:
        """Extend the path, and return its length. A NUL, which would end a name, is a space."""
        path = self.path
        path[length] = _DOT
        length += dotted
        for i in range(at, at + min(size, _PATH_ROOM - 1 - length)):
            path[length] = packed[i] or 32
            length += 1
        return length

    @inner
    def step_by_position(self, length: int, position: int) -> int:
        self.path[length] = _DOT
        power = 1
        while power * 10 <= position:
            power *= 10
        while power:
            length += 1
            self.path[length] = ord("0") + position // power % 10
            power //= 10
        return length + 1

    @inner
    def characters(self, length: int) -> int:
        count = 0
        for byte in self.path[:length]:
            count += byte & 0xC0 != 0x80
        return count

    @inner
    def is_among(self, keys: Keys, length: int) -> bool:
        if not len(keys):
            return False
        key = key_of(self.path, 0, length)
        return bool(keys[min(int(np.searchsorted(keys, key)), len(keys) - 1)] == key)

    @inner
    def add_string(self, length: int, packed: bytes, start: int, end: int, member: bool) -> bool:
        """Add a category, and the words of free text. False if the string takes Python to read."""
        if end - start > _LONGEST_TEXT:
            return False
        looks = ascii_text.looks(packed, start, end)
        if looks == ascii_text.Looks.FOREIGN or (looks == ascii_text.Looks.NUMERIC and not member):
            return False
        if end > start:
            self.add_feature(_PLAIN, length, _EQUALS, packed, start, end, 1.0)
        while looks == ascii_text.Looks.PROSE and not member:
            start, stop = ascii_text.next_word(packed, start, end)
            if start == end:
                break
            self.add_feature(_PLAIN, length, _COLON, packed, start, stop, 1.0)
            start = stop
        return True

    @inner
    def add_feature(
        self, mark: int, length: int, sign: int, packed: bytes, start: int, end: int, value: float
    ) -> None:
        """Its name is the mark and the path, then any sign and text. Words go in lower case."""
        names, path, at = self.names, self.path, self.names_end
        if at + length + end - start + 3 > len(names) or self.values_end == len(self.values):
            self.out_of_room = True
            return
        names[at] = mark
        for i in range(length):
            names[at + 1 + i] = path[i]
        at += 1 + length
        names[at] = sign
        at += sign != 0
        for i in range(start, end):
            names[at] = ascii_text.LOWER[packed[i]] if sign == _COLON else packed[i]
            at += 1
        names[at] = 0
        self.values[self.values_end] = value
        self.names_end, self.values_end = at + 1, self.values_end + 1

    @inner
    def set_aside(self, event: int, reason: Aside, length: int, start: int, end: int) -> None:
        at, asides = self.aside_paths_end, self.asides[self.asides_end :]
        if len(asides) < 4 or at + length >= len(self.aside_paths):
            self.out_of_room = True
            return
        asides[0], asides[1], asides[2], asides[3] = event, reason.value, start, end
        for i in range(length + 1):
            self.aside_paths[at + i] = self.path[i] if i < length else 0
        self.asides_end, self.aside_paths_end = self.asides_end + 4, at + length + 1
