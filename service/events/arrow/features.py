"""Columns to features, by the rules that `Reader` has for one event."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from learners.compiled import Ints
from learners.errors import BadEvent
from learners.features import strings
from learners.features.block import END, NUMBER, ONE, PLAIN, Block, Features
from learners.features.flattener import MAX_FEATURES, MAX_NESTING
from learners.features.reader import Errors, Reader
from service.events.arrow import cells

Keys = tuple[str, ...]
"""The way to a field, from the top of the event."""

_BYTES = pa.large_binary()
_EMPTY, _ONE = pa.scalar(b"", _BYTES), pa.scalar(ONE, _BYTES)


class Part(NamedTuple):
    """`Features` for each row. Bytes stand for the same in every row."""

    names: pa.Array | bytes
    values: pa.Array | bytes


class Page:
    """The features of some rows."""

    def __init__(self, reader: Reader, x: pa.RecordBatch) -> None:
        self._reader, self._rows = reader, len(x)
        self._doubtful = np.zeros(len(x), np.bool_)
        """Rows that may have to be rejected. The reader has the last word, and the reason."""
        parts = [*self._object((), x.schema.names, x.columns), *self._crosses(x)]
        self._names = _Packed.of([*(part.names for part in parts), END.encode()], len(x))
        self._values = _Packed.of([part.values for part in parts], len(x))
        self._doubtful |= np.diff(self._values.ends) > 8 * MAX_FEATURES
        self.errors: dict[int, str] = {}
        for i in np.flatnonzero(self._doubtful).tolist():
            try:
                reader.read(cells.objects(x.schema.names, x.slice(i, 1).columns, 1)[0])
            except BadEvent as error:
                self.errors[i] = str(error)

    def block(self, start: int, stop: int) -> Block:
        return Block(self._names.cut(start, stop), self._values.cut(start, stop), stop - start)

    def _object(self, above: Keys, keys: Sequence[str], columns: list[pa.Array]) -> Iterator[Part]:
        numbers, names = [], []
        for key, column in zip(keys, map(cells.plain, columns), strict=True):
            path = ".".join(steps := (*above, key))
            if path in self._reader.spec.ignore or types.is_null(column.type):
                continue
            if cells.json_type(column) is float and self._reader.is_ordinary(path):
                numbers.append(column)
                names.append(NUMBER + path + END)
            else:
                yield from self._field(steps, column)
        if numbers:
            yield self._numbers("".join(names), numbers)

    def _numbers(self, names: str, columns: list[pa.Array]) -> Part:
        table = pa.record_batch(columns, names=[""] * len(columns))
        matrix = np.asarray(table.to_tensor(null_to_nan=True), np.float64)
        if (infinite := np.isinf(matrix)).any():
            self._doubtful |= infinite.any(axis=1)
        ends = np.arange(self._rows + 1) * matrix[0].nbytes
        packed = pa.Array.from_buffers(
            _BYTES, self._rows, [None, *map(pa.py_buffer, (ends, matrix))]
        )
        return Part(names.encode(), packed)

    def _field(self, steps: Keys, column: pa.Array) -> Iterator[Part]:
        kind = column.type
        by_looks = self._reader.is_ordinary(".".join(steps))
        may_nest = by_looks and len(steps) < MAX_NESTING
        if may_nest and types.is_struct(kind):
            yield from self._object(steps, kind.names, column.flatten())
        elif may_nest and (places := _vector(column)):
            yield from self._object(steps, list(map(str, range(len(places)))), places)
        elif types.is_nested(kind):
            yield self._each(steps, cells.values(column))
        elif by_looks and types.is_timestamp(kind):
            # Nothing below the hour is read, and there are few distinct hours.
            yield self._distinct(steps, pc.floor_temporal(pc.local_timestamp(column), unit="hour"))
        elif by_looks and kind in (pa.string(), pa.large_string()):
            yield from self._strings(steps, column)
        else:
            yield self._distinct(steps, column)

    def _strings(self, steps: Keys, column: pa.Array) -> Iterator[Part]:
        """A bare category is its own name. Only the other strings need the reader."""
        odd = pc.match_substring_regex(column, strings.NOT_BARE).fill_null(True)
        named = _joined([f"{PLAIN}{'.'.join(steps)}=".encode(), column.cast(_BYTES), END.encode()])
        if not odd.true_count:
            yield Part(named, ONE)
            return
        yield Part(pc.if_else(odd, _EMPTY, named), pc.if_else(odd, _EMPTY, _ONE))
        yield self._distinct(steps, pc.if_else(odd, column, None))

    def _distinct(self, steps: Keys, column: pa.Array) -> Part:
        encoded = column.dictionary_encode(null_encoding="encode")
        return self._each(steps, cells.values(encoded.dictionary), encoded.indices)

    def _each(self, steps: Keys, values: list[Any], places: pa.Array | None = None) -> Part:
        for key in reversed(steps):
            values = [{key: value} for value in values]
        block, errors = self._reader.read_fields(values)
        return self._part(block.split(), errors, places)

    def _crosses(self, x: pa.RecordBatch) -> Iterator[Part]:
        for paths in self._reader.spec.crosses:
            names = [n for n in x.schema.names if any(f"{p}.".startswith(f"{n}.") for p in paths)]
            rows = cells.objects(names, x.select(names).columns, self._rows)
            errors: Errors = {}
            yield self._part(list(self._reader.read_cross(rows, paths, errors)), errors, None)

    def _part(self, found: list[Features], errors: Errors, places: pa.Array | None) -> Part:
        """A row's features are at its place, or else they go row by row."""
        failed = np.zeros(len(found), np.bool_)
        failed[list(errors)] = True
        names, packed = (pa.array(half, _BYTES) for half in zip(*found, strict=True))
        if places is None:
            self._doubtful |= failed
            return Part(names, packed)
        self._doubtful |= failed[np.asarray(places)]
        return Part(names.take(places), packed.take(places))


class _Packed(NamedTuple):
    """Rows of bytes, end to end."""

    data: bytes | memoryview
    ends: Ints

    @classmethod
    def of(cls, pieces: list[pa.Array | bytes], rows: int) -> "_Packed":
        arrays = [piece for piece in pieces if not isinstance(piece, bytes)]
        if not arrays:
            row = b"".join(pieces)
            return cls(row * rows, np.arange(rows + 1) * len(row))
        _, ends, data = (arrays[0] if len(pieces) == 1 else _joined(pieces)).buffers()
        return cls(memoryview(data or b""), np.frombuffer(ends, np.int64, rows + 1))

    def cut(self, start: int, stop: int) -> bytes:
        return bytes(self.data[self.ends[start] : self.ends[stop]])


def _joined(pieces: list[pa.Array | bytes]) -> pa.Array:
    arguments = [pa.scalar(p, _BYTES) if isinstance(p, bytes) else p for p in [*pieces, b""]]
    return pc.binary_join_element_wise(*arguments)


def _vector(column: pa.Array) -> list[pa.Array]:
    """If these are lists of numbers, all of one length: a column for each place."""
    if not cells.is_list(column.type):
        return []
    items, lengths = cells.plain(column.flatten()), cells.lengths(column)
    if cells.json_type(items) is not float or not lengths.min() == lengths.max() <= MAX_FEATURES:
        return []
    return list(map(pa.array, items.to_numpy(False).reshape(len(column), lengths[0]).T))
