"""NDJSON: flat rows, or events. Keys and types may change from line to line."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import from_json

from service.tables.base import Batch, Report, Rows, TableError
from service.tables.names import choose, find
from service.tables.source import Chunk, Source

Objects = dict[int, dict[str, Any]]
"""By line number."""

EVENT_KEYS = {"x", "y", "id", "weight"}


def open_ndjson(
    source: Source, chunks: Iterator[Chunk], target: str, drop: Sequence[str], report: Report
) -> Rows:
    parsed = (_objects(chunk, report) for chunk in chunks)
    first = next(parsed)
    if not first:
        raise TableError(
            f"{report.examples[0]}. Save the file as NDJSON, one object a line; "
            "`jq -c '.[]'` makes that of a JSON array."
        )
    events = 2 * sum(map(_is_event, first.values())) > len(first)
    if events:
        report.note("Each line is an event, with its features in 'x' and its target in 'y'.")
        if target.lower() != "y":
            raise TableError(f"The lines are events, so pass --target y, not {target!r}.")
        target = "y"
        keys = _keys([row["x"] for row in first.values() if _is_event(row)])
        dropped = [keys[find(name, keys, "--drop")] for name in drop]
    else:
        keys = _keys(list(first.values()))
        index, features = choose(keys, target, drop)
        target, dropped = keys[index], [keys[i] for i in {*range(len(keys))} - {index, *features}]

    # Events are left as they are, so that a file teaches a model what sending its lines would.
    text_keys = (
        [] if events else [key for key in _text_keys(first) if key not in (target, *dropped)]
    )

    def batches(remaining: Iterator[Objects]) -> Iterator[Batch]:
        for objects in remaining:
            if events:
                objects = _with_features(objects, report)
            batch = _batch(objects, events, target, dropped, source.bytes_read)
            yield replace(batch, text_keys=text_keys)

    return Rows(target, batches(chain([first], parsed)))


def _objects(chunk: Chunk, report: Report) -> Objects:
    objects = {}
    for number, line in enumerate(chunk.lines(), chunk.first_line):
        if not line.strip():
            continue
        try:
            value = from_json(line.rstrip(", \t"))
        except ValueError:
            value = None
        if isinstance(value, dict):
            objects[number] = value
        else:
            report.reject(number, line, "is not a JSON object")
    return objects


def _is_event(row: dict[str, Any]) -> bool:
    return isinstance(row.get("x"), dict) and row.keys() <= EVENT_KEYS


def _keys(rows: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows)))


def _text_keys(objects: Objects) -> list[str]:
    """Keys that hold a string in a tenth of the rows: rarer ones do not make a column."""
    rows = objects.values()
    counts = Counter(key for row in rows for key, value in row.items() if type(value) is str)
    return [key for key, count in counts.items() if 10 * count >= len(rows)]


def _with_features(events: Objects, report: Report) -> Objects:
    for number in [n for n, event in events.items() if not isinstance(event.get("x"), dict)]:
        report.reject(number, str(events.pop(number)), "has no object 'x'")
    return events


def _batch(objects: Objects, events: bool, target: str, drop: list[str], bytes_read: int) -> Batch:
    rows = list(objects.values())
    labels = (row.pop(target, None) for row in rows)
    y = pa.array([None if label is None else str(label) for label in labels], pa.string())
    x = [row["x"] for row in rows] if events else rows
    for key in drop:
        for features in x:
            features.pop(key, None)
    batch = Batch(x, y, np.fromiter(objects, np.int64), bytes_read)
    if events:
        batch.ids = [row.get("id") for row in rows]
        batch.weights = [row.get("weight") for row in rows]
    return batch
