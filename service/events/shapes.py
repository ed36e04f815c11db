"""A shortcut for flat events that all have the same fields: JSON straight to tuples, no dicts."""

import functools
from collections.abc import Iterable
from itertools import starmap
from typing import Any

import msgspec
from msgspec.structs import astuple

from learners.features.block import END, Block
from learners.features.reader import Reader

_Scalar = bool | int | float | str | None


class Shape:
    """Its decoders raise `msgspec.DecodeError` on anything else, which is then read in full."""

    def __init__(self, reader: Reader, keys: tuple[str, ...], types: tuple[type, ...]) -> None:
        self._reader = reader
        self._layout = layout = reader.layout("", keys, types)
        self._numbers_only = len(layout.numbers) == len(keys)
        typed = dict.fromkeys(layout.numbers, float) | dict.fromkeys(layout.strings, str)
        order = layout.numbers if self._numbers_only else range(len(keys))
        x = _struct({keys[i]: typed.get(i, _Scalar) for i in order})
        event = msgspec.defstruct(
            "Event",
            [("x", x), *((key, _Scalar, None) for key in ("y", "id", "weight"))],
            forbid_unknown_fields=True,
            gc=False,
        )
        self.decode_x = msgspec.json.Decoder(x).decode
        self.decode_event = msgspec.json.Decoder[Any](event).decode

    def block(self, xs: Iterable[Any]) -> Block:
        layout, rows = self._layout, map(astuple, xs)
        if not self._numbers_only:
            return Block.of([self._reader.read_laid_out(layout, row) for row in rows])
        values = list(starmap(layout.pack_numbers, rows))
        names = (layout.number_names + END).encode()
        return Block(names * len(values), b"".join(values), len(values))


def shape_of(reader: Reader, first: Any, last: Any) -> Shape | None:
    """The shape that two events' `x` share, if it is flat and there is nothing to cross."""
    if reader.spec.crosses or not (type(first) is type(last) is dict):
        return None
    types: Any = tuple([float if type(value) is int else type(value) for value in first.values()])
    if first.keys() != last.keys() or dict in types or list in types or type(None) in types:
        return None
    return _shape(reader, tuple(first), types) if len(types) <= 2000 else None


@functools.lru_cache(256)
def _shape(reader: Reader, keys: tuple[str, ...], types: tuple[type, ...]) -> Shape | None:
    try:
        return Shape(reader, keys, types)
    except ValueError:  # A name that is too long, or that msgspec cannot match.
        return None


def _struct(fields: dict[str, Any]) -> Any:
    names = {f"field{i}": key for i, key in enumerate(fields)}
    return msgspec.defstruct(
        "X",
        [(name, fields[key]) for name, key in names.items()],
        rename=names,
        forbid_unknown_fields=True,
        gc=False,
    )
