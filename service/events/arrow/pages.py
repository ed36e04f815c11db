"""Cuts columns into pages of bounded size, and pages into batches."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from learners.features.block import NOTHING, Block
from learners.features.reader import Reader
from service.events.arrow import cells, stream
from service.events.arrow.features import Page
from service.events.batch import MAX_EVENT_BYTES, Batch, Verb

_LEAST_PAGE_ROWS = 2048
"""Reading costs something for each column, however few the rows: too much for a small batch."""
_PAGE_BYTES = 3 << 20


class Columns(NamedTuple):
    x: pa.RecordBatch
    y: pa.Array | None = None
    id: pa.Array | None = None
    weight: pa.Array | None = None

    def slice(self, start: int, length: int) -> "Columns":
        return Columns._make(part if part is None else part.slice(start, length) for part in self)


def batches(
    reader: Reader, verb: Verb | None, body: bytes, size: Callable[[], int]
) -> Iterator[Batch]:
    """A body that has passed `check`, in batches of at most `size()` events."""
    line = 1
    tables = stream.read(body)
    places = stream.key_columns(tables.schema)
    features = [i for i in range(len(tables.schema)) if i not in places.values()]
    for rows in tables:
        x, keys = rows.select(features), {key: rows.column(i) for key, i in places.items()}
        for batch in batches_of(reader, verb, Columns(x, **keys), size):
            batch.lines = range(line, line + len(batch))
            line += len(batch)
            yield batch


def batches_of(
    reader: Reader, verb: Verb | None, columns: Columns, size: Callable[[], int]
) -> Iterator[Batch]:
    start = 0
    while start < len(columns.x):
        page = columns.slice(start, max(size(), _LEAST_PAGE_ROWS))
        sizes = cells.row_sizes([*page.x.columns, *page[1:]], len(page.x))
        ends = np.where(sizes > MAX_EVENT_BYTES, _PAGE_BYTES + 1, sizes).cumsum()
        if fitting := int(ends.searchsorted(_PAGE_BYTES, "right")):
            yield from _read_page(reader, verb, page.slice(0, fitting), size)
        else:
            yield _refused(verb, f"event: is over {MAX_EVENT_BYTES >> 20} MiB; send a smaller one")
        start += fitting or 1


def _read_page(
    reader: Reader, verb: Verb | None, columns: Columns, size: Callable[[], int]
) -> Iterator[Batch]:
    rows = len(columns.x)
    try:
        page = Page(reader, columns.x)
        keys = [[None] * rows if key is None else cells.values(key) for key in columns[1:]]
    except cells.UNREADABLE as error:
        if rows == 1:
            yield _refused(
                verb, f"event: has a cell that cannot be read ({error}); send it as text"
            )
        else:
            yield from _read_page(reader, verb, columns.slice(0, rows // 2), size)
            yield from _read_page(reader, verb, columns.slice(rows // 2, rows), size)
        return
    start = 0
    while start < rows:
        stop = min(start + size(), rows)
        labels, ids, weights = keys if stop - start == rows else (key[start:stop] for key in keys)
        errors = {i - start: error for i, error in page.errors.items() if start <= i < stop}
        source = functools.partial(_shown, columns, start)
        block = page.block(start, stop)
        yield Batch(verb, block, [True] * block.events, labels, ids, weights, source, errors)
        start = stop


def _refused(verb: Verb | None, reason: str) -> Batch:
    block = Block.of([NOTHING])
    return Batch(verb, block, [False], [None], [None], [None], lambda _: "", {0: reason})


def _shown(columns: Columns, start: int, i: int) -> str:
    x, *keys = columns.slice(start + i, 1)
    try:
        event: dict[str, Any] = {"x": cells.objects(x.schema.names, x.columns, 1)[0]}
        event |= {
            n: cells.values(k)[0] for n, k in zip(stream.KEYS, keys, strict=True) if k is not None
        }
        return msgspec.json.encode(event)[:1000].decode(errors="replace")
    except cells.UNREADABLE:
        return ""
