"""Columns to features, by the rules and in the order that `Reader` has for one event."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from learners.compiled import Ints
from learners.errors import BadEvent
from learners.features import strings
from learners.features.block import END, NOTHING, ONE, PLAIN, Block, Features
from learners.features.layout import Layout
from learners.features.reader import MAX_FEATURES, MAX_NESTING, Reader
from service.events.arrow import cells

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
        parts = [*self._object("", x.schema.names, x.columns, 1), *self._crosses(x)]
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

    def _object(
        self, prefix: str, keys: Sequence[str], columns: list[pa.Array], depth: int
    ) -> Iterator[Part]:
        columns = list(map(cells.plain, columns))
        try:
            layout = self._reader.layout(prefix, tuple(keys), tuple(map(cells.json_type, columns)))
        except BadEvent:
            self._doubtful[:] = True
            return
        if layout.numbers:
            yield self._numbers(layout, [columns[i] for i in layout.numbers])
        for i in layout.strings + layout.others:
            yield from self._field(layout.paths[i], columns[i], depth)

    def _numbers(self, layout: Layout, columns: list[pa.Array]) -> Part:
        table = pa.record_batch(columns, names=[""] * len(columns))
        matrix = np.asarray(table.to_tensor(null_to_nan=True), np.float64)
        if (infinite := np.isinf(matrix)).any():
            self._doubtful |= infinite.any(axis=1)
        ends = np.arange(self._rows + 1) * matrix[0].nbytes
        packed = pa.Array.from_buffers(
            _BYTES, self._rows, [None, *map(pa.py_buffer, (ends, matrix))]
        )
        return Part(layout.number_names.encode(), packed)

    def _field(self, path: str, column: pa.Array, depth: int) -> Iterator[Part]:
        def read(value: Any) -> Features:
            return self._reader.read_field(path, value, depth)

        kind, by_looks = column.type, not self._reader.is_special(path)
        if types.is_struct(kind) and depth < MAX_NESTING:
            yield from self._object(f"{path}.", kind.names, column.flatten(), depth + 1)
        elif by_looks and depth < MAX_NESTING and (places := _vector(column)):
            yield from self._object(
                f"{path}.", list(map(str, range(len(places)))), places, depth + 1
            )
        elif types.is_nested(kind):
            yield self._each(cells.values(column), read)
        elif by_looks and types.is_timestamp(kind):
            # Nothing below the hour is read, and there are few distinct hours.
            yield self._distinct(pc.floor_temporal(pc.local_timestamp(column), unit="hour"), read)
        elif by_looks and kind in (pa.string(), pa.large_string()):
            yield from self._strings(path, column, read)
        elif not types.is_null(kind):
            yield self._distinct(column, read)

    def _strings(
        self, path: str, column: pa.Array, read: Callable[[Any], Features]
    ) -> Iterator[Part]:
        """A bare category is its own name. Only the other strings need the reader."""
        odd = pc.match_substring_regex(column, strings.NOT_BARE).fill_null(True)
        named = _joined([f"{PLAIN}{path}=".encode(), column.cast(_BYTES), END.encode()])
        if not odd.true_count:
            yield Part(named, ONE)
            return
        yield Part(pc.if_else(odd, _EMPTY, named), pc.if_else(odd, _EMPTY, _ONE))
        yield self._distinct(pc.if_else(odd, column, None), read)

    def _distinct(self, column: pa.Array, read: Callable[[Any], Features]) -> Part:
        encoded = column.dictionary_encode(null_encoding="encode")
        return self._each(cells.values(encoded.dictionary), read, encoded.indices)

    def _crosses(self, x: pa.RecordBatch) -> Iterator[Part]:
        for paths in self._reader.spec.crosses:
            names = [n for n in x.schema.names if any(f"{p}.".startswith(f"{n}.") for p in paths)]
            rows = cells.objects(names, x.select(names).columns, self._rows)
            yield self._each(rows, lambda row: self._reader.read_cross(row, paths))  # noqa: B023

    def _each(
        self, values: list[Any], read: Callable[[Any], Features], places: pa.Array | None = None
    ) -> Part:
        """Read each value. A row's value is at its place, or else they go row by row."""
        found, failed = [], np.zeros(len(values), np.bool_)
        for i, value in enumerate(values):
            try:
                found.append(read(value))
            except BadEvent:
                found.append(NOTHING)
                failed[i] = True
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
