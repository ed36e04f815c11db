"""What the cells of a column would be in JSON, and how large."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from learners.compiled import Ints

UNREADABLE = (pa.ArrowException, ArithmeticError, ValueError, TypeError, KeyError)
"""What valid Arrow can still raise: a date past the year 9999, an unknown time zone."""

_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_MOST_DICTIONARY_BYTES = 128 << 20
"""`plain` writes out all of a dictionary, whose views may share their bytes."""


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_moment(kind: pa.DataType) -> bool:
    return bool(types.is_timestamp(kind) or types.is_date(kind) or types.is_time(kind))


def plain(column: pa.Array) -> pa.Array:
    """The same values without an encoding: a dictionary, a view, a decimal and the like."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return plain(column.storage)
    if types.is_dictionary(kind):
        return plain(column.dictionary).take(column.indices)
    if types.is_decimal(kind):
        # By way of its digits, which is the only cast that rounds as a JSON parser does.
        return column.cast(pa.string()).cast(pa.float64())
    if types.is_float16(kind) or types.is_float32(kind):
        return column.cast(pa.float64())
    return column.cast(_VIEWS[kind]) if kind in _VIEWS else column


def json_type(column: pa.Array) -> type:
    """Of a plain column. All that is neither a number nor a string is `object`."""
    kind = column.type
    if types.is_integer(kind) or types.is_floating(kind):
        return float
    return str if kind in _TEXTS[:2] or is_moment(kind) else object


def values(column: pa.Array) -> list[Any]:
    """Each cell as JSON would have brought it."""
    column = plain(column)
    kind = column.type
    if is_moment(kind):
        if getattr(kind, "unit", None) == "ns":
            coarser = pa.time64("us") if types.is_time(kind) else pa.timestamp("us", kind.tz)
            column = column.cast(coarser, safe=False)
        return [moment and moment.isoformat() for moment in column.to_pylist()]
    if types.is_struct(kind):
        cells: list[Any] = objects(kind.names, column.flatten(), len(column))
    elif types.is_map(kind):
        lists = values(_as_list(column))
        cells = [dict(pair.values() for pair in pairs or ()) for pairs in lists]
    elif is_list(kind):
        items, ends = values(column.flatten()), accumulate(lengths(column).tolist(), initial=0)
        cells = [items[start:end] for start, end in pairwise(ends)]
    else:
        return list(column.to_pylist())
    valid = column.is_valid().to_pylist()
    return [cell if is_valid else None for cell, is_valid in zip(cells, valid, strict=True)]


def objects(names: list[str], columns: list[pa.Array], rows: int) -> list[dict[str, Any]]:
    if not columns:
        return [{} for _ in range(rows)]
    return [dict(zip(names, row, strict=True)) for row in zip(*map(values, columns), strict=True)]


def lengths(lists: pa.Array) -> Ints:
    return np.asarray(pc.list_value_length(lists).fill_null(0), np.int64)


def sizes(column: pa.Array) -> Ints | int:
    """About the bytes of each cell once it is written out, found without writing it out."""
    kind = column.type
    if types.is_primitive(kind) or types.is_decimal(kind):
        return 8
    if isinstance(kind, pa.BaseExtensionType):
        return sizes(column.storage)
    if types.is_struct(kind):
        return sum(map(sizes, column.flatten()), 8)
    if types.is_map(kind):
        return sizes(_as_list(column))
    if is_list(kind):
        counts, items = lengths(column), sizes(column.flatten())
        if isinstance(items, int):
            return 8 + counts * items
        ends: Ints = np.append(0, items.cumsum())[counts.cumsum()]
        return 8 + np.diff(ends, prepend=0)
    if types.is_dictionary(kind):
        entries = sizes(column.dictionary)
        if isinstance(entries, int) or not len(entries):
            return int(np.sum(entries)) + 8
        if entries.sum() > _MOST_DICTIONARY_BYTES:
            raise ValueError(f"a dictionary is over {_MOST_DICTIONARY_BYTES >> 20} MiB")
        return np.asarray(entries[np.asarray(column.indices.fill_null(0))])
    if kind in _VIEWS and len(column):
        # A view is four 32-bit words, of which the first is its length.
        words = np.frombuffer(column.buffers()[1], np.uint32, 4 * len(column), 16 * column.offset)
        return 8 + np.where(np.asarray(column.is_valid()), words[::4], 0).astype(np.int64)
    if kind in _TEXTS:
        return 8 + np.asarray(pc.binary_length(column).fill_null(0), np.int64)
    return 8 + int(kind.byte_width if types.is_fixed_size_binary(kind) else 0)


def row_sizes(columns: list[pa.Array | None], rows: int) -> Ints:
    return np.broadcast_to(sum((sizes(c) for c in columns if c is not None), 8), rows)


def _as_list(maps: pa.Array) -> pa.Array:
    return maps.cast(pa.list_(pa.struct([maps.type.key_field, maps.type.item_field])))
