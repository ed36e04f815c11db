"""A plan for reading one shape of object, so that a repeated shape costs no work per field."""

import struct
from collections.abc import Callable, Collection, Sequence
from operator import itemgetter
from typing import Any

from learners.errors import BadEvent, quoted
from learners.features.block import END, NUMBER, ONE, PLAIN
from learners.features.strings import printable

MAX_PATH_LENGTH = 256


class Layout:
    """Sorts the fields into plain numbers, strings and the rest, each group by name.

    Features always come in that order, so the order of an event's keys changes nothing.
    """

    def __init__(
        self,
        prefix: str,
        keys: Sequence[Any],
        types: Sequence[type],
        ignored: Collection[str],
        special: Collection[str],
    ) -> None:
        self.paths = [printable(f"{prefix}{key}") for key in keys]
        self.numbers: list[int] = []
        self.strings: list[int] = []
        self.others: list[int] = []
        for i in sorted(range(len(keys)), key=self.paths.__getitem__):
            path, kind = self.paths[i], types[i]
            if len(path) > MAX_PATH_LENGTH:
                raise BadEvent(f"x: the name {quoted(path)} is over {MAX_PATH_LENGTH} characters")
            if path in ignored or kind is type(None):
                continue
            if path in special:
                self.others.append(i)
            elif kind is float or kind is int:
                self.numbers.append(i)
            else:
                (self.strings if kind is str else self.others).append(i)

        self.pick_numbers = _picker(self.numbers)
        self.number_names = "".join([f"{NUMBER}{self.paths[i]}{END}" for i in self.numbers])
        self.pack_numbers = struct.Struct(f"{len(self.numbers)}d").pack
        self.pick_strings = _picker(self.strings)
        self.category_template = "".join(
            [f"{PLAIN}{self.paths[i].replace('%', '%%')}=%s{END}" for i in self.strings]
        )
        self.category_values = ONE * len(self.strings)


def _picker(positions: list[int]) -> Callable[[tuple[Any, ...]], tuple[Any, ...]]:
    """Like `itemgetter`, but giving a tuple however few the positions are."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))
