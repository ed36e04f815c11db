"""A shortcut for events that are all the same few numbers: JSON straight to tuples, no dicts."""

import functools
import struct
from collections.abc import Iterable
from itertools import starmap
from typing import Any

import msgspec
from msgspec.structs import astuple

from learners.features.block import END, NUMBER, Block
from learners.features.reader import Reader

_MOST_NUMBERS = 2000


class Shape:
    """Its decoders raise `msgspec.DecodeError` on anything else, which is then read in full."""

    def __init__(self, keys: tuple[str, ...], names: bytes) -> None:
        self._names, self._pack = names, struct.Struct(f"{len(keys)}d").pack
        renamed = {f"field{i}": key for i, key in enumerate(keys)}
        x = _struct([(field, float) for field in renamed], rename=renamed)
        event = _struct([("x", x), *((key, Any, None) for key in ("y", "id", "weight"))])
        self.decode_x = msgspec.json.Decoder[Any](x).decode
        self.decode_event = msgspec.json.Decoder[Any](event).decode

    def block(self, xs: Iterable[Any]) -> Block:
        values = list(starmap(self._pack, map(astuple, xs)))
        return Block(self._names * len(values), b"".join(values), len(values))


def shape_of(reader: Reader, first: Any, last: Any) -> Shape | None:
    """The shape that two events' `x` share, if it is of numbers alone."""
    if (
        type(first) is type(last) is dict
        and len(first) <= _MOST_NUMBERS
        and first.keys() == last.keys()
        and {int, float}.issuperset(map(type, first.values()))
    ):
        return _shape(reader, tuple(first))
    return None


@functools.lru_cache(256)
def _shape(reader: Reader, keys: tuple[str, ...]) -> Shape | None:
    if reader.spec.crosses or not all(map(reader.is_ordinary, keys)):
        return None
    try:
        return Shape(keys, "".join([*(NUMBER + key + END for key in keys), END]).encode())
    except ValueError:  # A name that msgspec cannot match, such as one with a quote in it.
        return None


def _struct(fields: list[Any], **options: Any) -> Any:
    return msgspec.defstruct("Shape", fields, forbid_unknown_fields=True, gc=False, **options)
