"""Parquet."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from service.tables.base import Batch, Report, Rows, TableError
from service.tables.names import choose
from service.tables.source import Source

MAGIC = b"PAR1"
BATCH_CELLS = 1 << 19


def open_parquet(
    source: Source, target: str, drop: Sequence[str], report: Report, resources: ExitStack
) -> Rows:
    stream = source.stream
    if source.gzipped or source.size is None:
        # The index is at the end of the file, so the reader has to seek.
        stream = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(source.stream, stream)
    with _decoding():
        file = pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    if len(names) < len(file.schema_arrow):
        report.note("The pandas index is taken for row names, and left out.")
    index, features = choose(names, target, drop)
    kept = [names[i] for i in features]

    def batches() -> Iterator[Batch]:
        done, size = 0, max(1, BATCH_CELLS // len(names))
        with _decoding():
            for rows in file.iter_batches(size, columns=[*kept, names[index]], use_threads=False):
                lines = np.arange(done + 1, done + len(rows) + 1)
                done += len(rows)
                bytes_read = (source.size or 0) * done // file.metadata.num_rows
                yield Batch(rows.select(kept), rows.column(names[index]), lines, bytes_read)

    return Rows(names[index], batches())


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except pa.ArrowException as error:
        raise TableError(f"The Parquet file is damaged ({error}). Export it again.") from error
