"""Opens an Arrow stream, and at the door makes sure that it is sound and of bounded size."""

import struct
from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
from pyarrow import types

from learners.errors import quoted
from service.errors import Invalid, TooLarge
from service.events.arrow import cells

KEYS = ("y", "id", "weight")
MAX_ROWS = 1 << 22
MAX_BUFFER_BYTES = 64 << 20
"""Of all buffers, uncompressed. It is also the most cells, some of which take no bytes."""
MAX_WRITTEN_OUT_BYTES = 1 << 30
"""With each row's own copy of what dictionaries and views share."""

_ROWS_AT_ONCE = 1 << 16
# A reader's thread that lets go of a Python object as the interpreter exits aborts the process.
_NO_THREADS = pa.ipc.IpcReadOptions(use_threads=False)
_HOW = "write it with pyarrow.ipc.new_stream, or polars' write_ipc_stream"


def read(body: bytes | pa.BufferReader) -> pa.RecordBatchReader:
    return pa.ipc.open_stream(body, options=_NO_THREADS)


def key_columns(schema: pa.Schema) -> dict[str, int]:
    """Where y, id and weight are. The schema's `headrace.y` can name another column, or none."""
    places = {}
    for key in KEYS:
        told = (schema.metadata or {}).get(f"headrace.{key}".encode())
        name = key if told is None else told.decode()
        if name and name in schema.names:
            places[key] = schema.names.index(name)
        elif told:
            raise Invalid(f"headrace.{key}: there is no column {quoted(name)}; name one, or none")
    return places


def check(body: bytes) -> None:
    """Refuse a body unless all of it can be read."""
    if body.startswith(b"ARROW1"):
        raise Invalid(f"the body is an Arrow file (Feather), not a stream; {_HOW}")
    try:
        _check_declared_sizes(body)
        source = pa.BufferReader(body)
        batches = read(source)
        _check_fields(list(batches.schema))
        key_columns(batches.schema)
        _check_content(batches)
    except (pa.ArrowException, OSError, ValueError, EOFError, struct.error) as error:
        raise Invalid(f"the body is not an Arrow stream ({str(error)[:200]}); {_HOW}") from None
    if source.tell() < len(body):
        raise Invalid("the body goes on after its Arrow stream ends; send one stream a request")


def _check_fields(fields: list[pa.Field]) -> None:
    for name, count in Counter(field.name for field in fields).items():
        if count > 1:
            raise Invalid(f"{quoted(name)}: {count} columns have this name; rename all but one")
    for field in fields:
        kind = field.type
        while isinstance(kind, pa.BaseExtensionType | pa.DictionaryType):
            kind = kind.value_type if types.is_dictionary(kind) else kind.storage_type
        is_known = cells.is_list(kind) or types.is_struct(kind) or types.is_map(kind)
        if not is_known and (kind.num_fields or types.is_union(kind) or types.is_interval(kind)):
            raise Invalid(f"{quoted(field.name)}: {quoted(str(kind))} is not read; cast it")
        _check_fields([kind.field(i) for i in range(kind.num_fields)])


def _check_content(batches: pa.RecordBatchReader) -> None:
    rows = size = 0
    for batch in batches:
        if (rows := rows + len(batch)) > MAX_ROWS:
            raise _too_large(f"has over {MAX_ROWS:,} rows")
        batch.validate(full=True)
        # A dictionary is gone through again for each batch that uses it.
        size += batch.get_total_buffer_size()
        for start in range(0, len(batch) + 1, _ROWS_AT_ONCE):
            some = batch.slice(start, _ROWS_AT_ONCE)
            size += int(cells.row_sizes(some.columns, len(some)).sum())
            if size > MAX_WRITTEN_OUT_BYTES:
                raise _too_large(f"is over {MAX_WRITTEN_OUT_BYTES >> 30} GiB once written out")


def _check_declared_sizes(body: bytes) -> None:
    """pyarrow allocates whatever a message declares, so this reads the declarations first."""
    size = 0
    for message in pa.ipc.MessageReader.open_stream(body):
        metadata = message.metadata.to_pybytes()
        if message.type not in ("record batch", "dictionary"):
            continue
        if b"ARROW:experimental_compression" in metadata:
            raise Invalid(f"the body is compressed as before Arrow 1.0; {_HOW}")
        # Fields go by their positions in Arrow's Message.fbs.
        batch = _field(metadata, _follow(metadata, 0), 2)
        if message.type == "dictionary":
            batch = _field(metadata, batch, 1)
        is_compressed = _field(metadata, batch, 3) != 0
        stored = 0
        for offset, length in _pairs(metadata, _field(metadata, batch, 2)):
            if is_compressed and length:
                length = max(length, *struct.unpack_from("<q", message.body, offset))
            stored += abs(length)
        count = sum(abs(length) for length, _ in _pairs(metadata, _field(metadata, batch, 1)))
        if (size := size + max(stored, count)) > MAX_BUFFER_BYTES:
            raise _too_large(f"is over {MAX_BUFFER_BYTES >> 20} MiB once uncompressed")


def _follow(flatbuffer: bytes, at: int) -> int:
    return at + int(struct.unpack_from("<I", flatbuffer, at)[0])


def _field(flatbuffer: bytes, table: int, position: int) -> int:
    """Where a table's field points; 0 if it is absent."""
    directory = table - struct.unpack_from("<i", flatbuffer, table)[0]
    if 4 + 2 * position >= struct.unpack_from("<H", flatbuffer, directory)[0]:
        return 0
    (offset,) = struct.unpack_from("<H", flatbuffer, directory + 4 + 2 * position)
    return _follow(flatbuffer, table + offset) if offset else 0


def _pairs(flatbuffer: bytes, vector: int) -> Iterator[tuple[int, int]]:
    count = struct.unpack_from("<I", flatbuffer, vector)[0] if vector else 0
    return struct.iter_unpack("<qq", flatbuffer[vector + 4 : vector + 4 + 16 * count])


def _too_large(what: str) -> TooLarge:
    return TooLarge(f"the Arrow stream {what}; send it in several requests")
