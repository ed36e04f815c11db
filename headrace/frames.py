"""A pandas, polars or Arrow frame as Arrow streams. pyarrow is imported only when one comes."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from headrace import encoding
from headrace.bulk import Lines, Source, Verb


class Streams:
    media_type = "application/vnd.apache.arrow.stream"

    def __init__(self, table: pa.Table) -> None:
        self._table, self._start = table, 0

    def peek(self, most: int) -> tuple[bytes, int]:
        rows = self._table.slice(self._start, min(most, len(self._table) - self._start))
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            writer.write_table(rows)
        return sink.getvalue().to_pybytes(), len(rows)

    def advance(self, events: int) -> None:
        self._start += events


def source_of(verb: Verb, frame: Any, keys: dict[str, Any]) -> Source:
    """`keys` has, for y, id and weight, a column's name, the values themselves, or None."""
    columns = _columns(frame)
    names = {key: _name_of(key, given, columns, len(frame)) for key, given in keys.items()}
    if verb != "predict" and not names["y"]:
        raise ValueError("the frame has no column y; pass y='its name', or the labels themselves")
    try:
        table = pa.table({name: _as_arrow(column) for name, column in columns.items()})
    except (pa.ArrowException, OverflowError):  # A column of Python objects of several types.
        return Lines(verb, _events(columns, names))
    roles = {f"headrace.{key}": name for key, name in names.items()}
    return Streams(table.replace_schema_metadata(roles))


def _columns(frame: Any) -> dict[str, Any]:
    if hasattr(frame, "iloc"):
        pairs = [(str(name), column) for name, column in frame.items()]
    else:
        # polars' own export has no string views, of which each slice would carry all the text.
        table = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
        pairs = list(zip(table.column_names, table.columns, strict=True))
    if len(columns := dict(pairs)) < len(pairs):
        raise ValueError("two of the frame's columns have one name; rename or drop one")
    return columns


def _name_of(key: str, given: Any, columns: dict[str, Any], rows: int) -> str:
    """The column that holds this key, if any. Values that are given become a column."""
    if given is None:
        return ""
    if isinstance(given, str):
        if given not in columns and given != key:
            raise ValueError(f"{key}: the frame has no column {given!r}")
        return given if given in columns else ""
    if len(given) != rows:
        raise ValueError(f"{key}: has {len(given):,} values, but the frame has {rows:,} rows")
    name = getattr(given, "name", None)
    if name in columns and key == "y":
        raise ValueError(f"y: the frame has {name!r} as a feature too; drop it, or pass y={name!r}")
    columns[name := f"{key}-{encoding.new_id()}"] = given
    return name


def _as_arrow(column: Any) -> pa.Array | pa.ChunkedArray:
    if hasattr(column, "to_arrow"):
        return column.to_arrow()
    is_arrow = isinstance(column, pa.Array | pa.ChunkedArray)
    return column if is_arrow else pa.array(column, from_pandas=True)


def _events(columns: dict[str, Any], names: dict[str, str]) -> Iterator[dict[str, Any]]:
    cells = (c.to_pylist() if hasattr(c, "to_pylist") else c for c in columns.values())
    for row in zip(*cells, strict=True):
        x = dict(zip(columns, row, strict=True))
        yield {key: x.pop(name) for key, name in names.items() if name} | {"x": x}
